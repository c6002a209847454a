#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/extensions.hpp"
#include "job/job.hpp"
#include "pricing/block.hpp"
#include "pricing/rules.hpp"
#include "pricing/slots.hpp"

namespace memest {

/// `pass` leaves the slot to the formula below, and discards what this one emitted.
enum class Outcome : std::uint8_t { done, pass };
using Formula = std::function<Outcome(Call&)>;

/// The blocks that a binding applies to: what follows `@` in a slot's name.
struct Scope {
  std::optional<Recompute> recompute;
  std::optional<bool> moe;
  std::string kind;
  const NamedPart* part = nullptr;  ///< The part being priced, else one that the layer has.
  std::string schedule;

  bool covers(const BlockKey& key, const DescribedPart* priced, const Job& job) const {
    return (!recompute || *recompute == key.recompute) && (!moe || *moe == key.has_experts()) &&
           (kind.empty() || (key.kind != nullptr && kind == key.kind->name)) &&
           (part == nullptr || covers_part(key, priced)) &&
           (schedule.empty() || schedule == job.text(Field::schedule));
  }
  bool covers_part(const BlockKey& key, const DescribedPart* priced) const;
  bool names_layers() const { return !kind.empty() || part != nullptr; }
  bool overlaps(const Scope& other) const;
};

constexpr std::string_view kCensusOrigin = "census";

struct OriginalName;

struct Binding {
  Slot slot;
  Scope scope;
  Formula formula;
  std::string target;  ///< The slot as it was written, with its scope.
  std::string text;    ///< The built-in's name or the expression; empty for a callback.
  std::string origin;
  std::string plugin_id;    ///< Empty unless a hook bound it.
  std::string plugin_path;  ///< Empty unless a binary plugin did.
  bool is_builtin = false;
  bool is_bundled = false;                 ///< A plugin that came with memest bound it.
  const OriginalName* original = nullptr;  ///< Where the text is one of MemEst's names.

  /// Whether the slot has it before a user binds anything.
  bool is_own() const { return is_builtin || !plugin_path.empty() || origin == kCensusOrigin; }
  /// Whether it only runs such a formula.
  bool forwards() const { return original != nullptr && slot != Slot::micro_factor; }
};

/// What a formula in this slot could bend.
Bits doubt_of(Slot slot);

/// Reads `slot[@scope]...`. A scope is a recompute mode, dense, moe, a kind of layer, a part or
/// a schedule. Throws the cause.
Binding parse_target(std::string_view target, const Extensions& extensions);

/// The target that binds the micro-batches of one schedule, which may be a new one.
std::string micro_factor_target(std::string_view schedule, const Registry& registry);

/// Binds to a number, a built-in's name or an expression. Throws the cause.
Binding parse_binding(std::string_view target, std::string_view text, const Extensions& extensions,
                      std::span<const Builtin> builtins);

/// For each slot, its formulas from the weakest to the strongest.
class Bindings {
 public:
  void add(Binding binding) {
    const Slot slot = binding.slot;
    by_slot_[index_of(slot)].push_back(std::move(binding));
  }
  const std::vector<Binding>& operator[](Slot slot) const { return by_slot_[index_of(slot)]; }

 private:
  std::array<std::vector<Binding>, kSlotCount> by_slot_;
};

}  // namespace memest
