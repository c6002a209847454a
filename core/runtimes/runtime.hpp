#pragma once

#include "job/device.hpp"
#include "job/placement.hpp"
#include "job/spec.hpp"
#include "job/strategy.hpp"
#include "pricing/rules.hpp"

namespace memest {

/// What the allocator's pool holds beyond the peak, by cause. Each is a multiple of the size in
/// `Churn` that has its name; configs/runtimes/common.yaml gives the reasons.
struct PoolSlack {
  Spread peak;
  Spread uneven_rows;  ///< Of the peak too, where the experts' rows change from pass to pass.
  Spread largest_tensor;
  Spread state_buffers;
  Spread update;
  Spread tp;
  Spread cp;
  Spread ep;
  Spread small_blocks;                    ///< In bytes.
  std::optional<Spread> expandable = {};  ///< The most with expandable segments, of the peak.
};

enum class Preallocation : std::uint8_t { never, when_accumulating, always };
constexpr std::string_view kPreallocations = "never when_accumulating always";

/// How finely a framework's settings say which layers are recomputed.
enum class RecomputeCounts : std::uint8_t { all_or_none, same_in_each_chunk, any };
constexpr std::string_view kRecomputeCounts = "all_or_none same_in_each_chunk any";

/// What a runtime's file says; docs/data-files.md has its keys.
struct RuntimeData {
  std::string name;
  Value file;  ///< Merged over its base's.
  std::string validation;
  /// Gradients that are not preallocated appear in the first backward.
  Preallocation gradient_preallocation = Preallocation::never;
  bool even_rounds = false;  ///< How interleaving groups the micro-batches.
  double all_reduce_bucket = 0;
  PoolSlack slack{};
  Spread expert_imbalance{};  ///< What uneven routing adds to the peak, as a part of it.
  Value defaults;             ///< Field to value.
  Value unpriced;             ///< Field to what is left out when it is set.
  /// Fields of which it is known that, where no formula reads them, they cost nothing.
  std::vector<Field> costless;
  Value slots;  ///< Slot to formula.
  std::vector<std::string> hooks;

  std::vector<Field> degrees;  ///< Which of tp, pp, cp and ep it has.
  std::vector<Field> tuning;   ///< Which of `kTuningFields` a search may vary.
  Count most_chunks = 1;       ///< For each stage, in a search.
  std::vector<Recompute> recompute_modes;
  std::vector<Bits> recompute_sets;  ///< The `recompute_ops` that a search tries.
  RecomputeCounts recompute_counts = RecomputeCounts::all_or_none;
  /// A search moves within the group that holds the job's own sharding.
  std::vector<std::vector<Sharding>> sharding_groups;
  bool ends_need_layers = false;  ///< The embedding and the output cannot have a chunk alone.
  Value remedies;                 ///< Field to a value that saves memory.
  /// Steps that save memory by training less, each of fields and values.
  Value::List lighter_training;
  Value paste;  ///< The keys of its own file, each with the field that it states.
};

/// A plan in a framework's own terms.
struct Paste {
  std::string format;               ///< A framework's name, or options for memest itself.
  std::vector<std::string> remove;  ///< Flags to take out first, with their values.
  std::string text;
  std::vector<std::string> stated;  ///< The fields that the text states.
  Value::Map assumes;               ///< Fields that it needs beside those.
};

/// The degrees, the batch, the placement and the recompute counts.
std::vector<std::string> strategy_fields();

/// A plan to be written.
struct PasteInput {
  Dialect dialect;
  const Job& stated;  ///< Before the plan.
  const Job& job;
  const std::vector<Cell>& cells;
  const Spec& input;
};

/// A training framework. The core asks it what it does, and never which one it is.
class Runtime : public PricingRules {
 public:
  explicit Runtime(RuntimeData data) : data_(std::move(data)) {}

  const RuntimeData& data() const { return data_; }
  bool preallocates_gradients(const Job& job) const override;

  /// Fills every field that follows from others. It may run again after more fields are set.
  Check derive(Job& job) const;

  /// Why the framework would not run a valid job; null if it would. `run` warns of this, and the
  /// planning commands leave such plans out.
  virtual const char* refusal(const Job& job) const;
  /// The part of `refusal` that is decided once this of `kSearchFields` and those before it have
  /// their values, so that a search need not generate what it rules out. Such a rule reads nothing
  /// that follows from other fields, and from `micro_batch` on no degree but pp.
  virtual const char* refusal_at(Field axis, const Job& job) const;
  /// What a user must know before turning `before` into `after`; null if there is nothing.
  virtual const char* caveat(const Job& /*before*/, const Job& /*after*/) const { return nullptr; }

  // What a search may do.

  bool has_degree(Field degree) const;
  bool tunes(Field field) const { return std::ranges::count(data_.tuning, field) > 0; }
  bool has_mode(Recompute mode) const;
  std::vector<Sharding> shardings(const Job& job) const;
  /// Adds the other fields of `base` that must change with a new strategy.
  virtual void adapt(const Job& base, const Strategy& next, FieldChanges& changes) const;

  // Writing a plan.

  /// Whether the framework has settings for these recompute counts.
  bool can_express(const std::vector<Cell>& cells) const;
  /// Nothing where the input is not the framework's own file, or that cannot state the plan.
  std::optional<Paste> paste(const PasteInput& plan) const;

 private:
  /// Whether several tensor-parallel ranks can work with one key-value head.
  virtual bool shares_kv_heads() const { return false; }
  virtual void derive_types(Job& job) const { derive_widths(job, {}); }
  virtual std::optional<Paste> own_paste(const PasteInput& /*plan*/) const { return {}; }

  RuntimeData data_;
};

/// The runtimes that are written in C++, by the name that a runtime's file gives under `rules`.
struct RuntimeClass {
  std::string_view name;
  std::shared_ptr<const Runtime> (*make)(RuntimeData);
};
std::span<const RuntimeClass> runtime_classes();

template <class Class>
std::shared_ptr<const Runtime> make_runtime(RuntimeData data) {
  return std::make_shared<Class>(std::move(data));
}

/// The formulas that runtimes bind to slots by name.
const std::vector<Builtin>& all_builtins();

}  // namespace memest
