#pragma once

#include <optional>

#include "estimate/hook.hpp"
#include "job/device.hpp"
#include "job/runtime.hpp"
#include "pricing/call.hpp"
#include "support/expression.hpp"

namespace memest {

/// The fields that each hook changed, by the hook's index.
using HookChanges = std::vector<std::bitset<kFieldCount>>;

/// A parsed input joined with its runtime, device and hooks. It never changes, so threads can
/// share it, and every strategy starts from the same job.
class Model {
 public:
  /// Throws on a bad formula, an unknown field, or two hooks that claim one slot.
  Model(Spec spec, RuntimeProfile runtime, Device device, std::vector<Hook> hooks,
        Extensions extensions, std::vector<Model> modules = {});

  /// The job as it was stated, before anything is derived.
  const Job& stated() const { return stated_; }
  /// Derives, customizes, derives again and validates a copy of `stated()`.
  Check resolve(Job& job, HookChanges& changes) const;
  /// Throws a problem, with the place where its field was stated.
  [[noreturn]] void raise(const Problem& problem) const;

  const Spec& spec() const { return spec_; }
  const RuntimeProfile& runtime() const { return runtime_; }
  const Device& device() const { return device_; }
  const std::vector<Hook>& hooks() const { return hooks_; }
  const Extensions& extensions() const { return extensions_; }
  const Bindings& bindings() const { return bindings_; }
  /// The modules before the language model, each with its own fields and hooks.
  const std::vector<Model>& modules() const { return modules_; }
  const CustomSchedule* custom_schedule(std::string_view name) const;

 private:
  void apply_defaults();
  void apply_plugin_settings();
  void bind_slots();
  void bind_hooks(bool beats_input);
  void bind_formulas(bool from_options);
  void check_known(const Job& job) const;
  Check check_complete(const Job& job) const;
  Check check_names(const Job& job) const;

  Spec spec_;
  RuntimeProfile runtime_;
  Device device_;
  std::vector<Hook> hooks_;
  Extensions extensions_;
  Bindings bindings_;
  Job stated_;
  std::vector<Model> modules_;
};

/// Parses `comm_expr`, whose names are dp, tp, cp and ep. Throws the cause.
Expression parse_comm_expr(std::string_view text);
constexpr std::string_view kDefaultCommExpr = "max(dp, tp, cp) + ep";

}  // namespace memest
