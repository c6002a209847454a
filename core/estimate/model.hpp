#pragma once

#include <optional>

#include "estimate/hook.hpp"
#include "pricing/call.hpp"
#include "runtimes/runtime.hpp"

namespace memest {

/// A parsed input joined with its runtime, device and hooks. It never changes, so threads can
/// share it, and every strategy starts from the same job.
class Model {
 public:
  /// Throws on a bad formula, an unknown field, or two hooks that claim one slot.
  Model(Spec spec, Device device, std::vector<Hook> hooks, Extensions extensions,
        std::vector<Model> modules = {});

  /// The job as it was stated, before anything is derived.
  const Job& stated() const { return stated_; }
  /// Derives, customizes and derives again a copy of `stated()`. A plugin's Rejection is thrown
  /// only once that is done.
  Check customize(Job& job, Resolution& resolution) const;
  /// The same; then it validates the job, and describes its layers in `pattern`.
  Check resolve(Job& job, Resolution& resolution, Pattern& pattern, bool traces) const;
  /// This model as it would be if nobody had stated a field: the language model's, or else that of
  /// the module with this index.
  Model without(Field field, std::optional<std::size_t> module = {}) const;
  /// The language model alone, under another runtime, with the kernels and types of `resolved`.
  Model under(const std::string& runtime, const Job& resolved) const;
  /// Throws a problem, with the place where its field was stated.
  [[noreturn]] void raise(const Problem& problem) const;

  const Spec& spec() const { return spec_; }
  const Runtime& runtime() const { return stated_.runtime(); }
  const Device& device() const { return device_; }
  const std::vector<Hook>& hooks() const { return hooks_; }
  const Extensions& extensions() const { return extensions_; }
  const Bindings& bindings() const { return *bindings_; }
  /// The modules before the language model, each with its own fields and hooks.
  const std::vector<Model>& modules() const { return modules_; }

 private:
  Check derive(Job& job) const;
  void apply_defaults();
  void apply_plugin_settings();
  [[noreturn]] void refuse_unknown(const Setting& setting) const;
  void check_known(const Job& job, const Pattern& pattern) const;
  Check check_complete(const Job& job, const Pattern& pattern) const;
  Check check_names(const Job& job, const Pattern& pattern) const;

  Spec spec_;
  Device device_;
  std::vector<Hook> hooks_;
  Extensions extensions_;
  std::shared_ptr<const Bindings> bindings_;  ///< Shared with the copies that `without` makes.
  Job stated_;
  std::vector<Model> modules_;
};

}  // namespace memest
