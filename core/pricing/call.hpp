#pragma once

#include <cmath>
#include <initializer_list>
#include <optional>
#include <set>

#include "job/device.hpp"
#include "job/quantities.hpp"
#include "pricing/bindings.hpp"
#include "support/text.hpp"

namespace memest {

/// A formula's word that it cannot price this strategy. A search goes on to the next one.
class Rejection : public InputError {
 public:
  using InputError::InputError;
};

/// Receives one line for each call of a slot, with what the formula read and emitted.
struct Tracer {
  Slot slot;
  std::function<void(const std::string&)> write;
};

/// What every formula of one estimate works with.
struct Environment {
  const Job* job = nullptr;
  const Device* device = nullptr;
  const Bindings* bindings = nullptr;
  const Extensions* extensions = nullptr;
  const Tracer* tracer = nullptr;
  /// Keeps the names that hooks give their terms; null when nobody will ask for them.
  std::set<std::string, std::less<>>* names = nullptr;
};

/// A tensor that lives for one operation.
struct Temp {
  const char* name;
  double bytes;
};

/// A formula's view of the job and of the block being priced, and the sink for its terms.
class Call {
 public:
  Call(const Environment& environment, Block& block, std::span<const BlockRun> stage = {})
      : environment_(environment), job_(*environment.job), block_(block), stage_(stage) {}

  // Reading. Counts come as doubles, so that products cannot wrap.

  [[gnu::always_inline]] double read(Field field) {
    mark_read(field);
    if (is_traced()) [[unlikely]] {
      note_field(field);
    }
    return job_.number(field);
  }
  /// For a field that is read through `job()`.
  void mark_read(Field field) {
    if (field == Field::vpp) block_.reads_vpp = true;
  }
#define MEMEST_ACCESSOR(name, Type, ...)                                          \
  auto name() {                                                                   \
    using Result = std::conditional_t<std::is_same_v<Type, Count>, double, Type>; \
    return static_cast<Result>(read(Field::name));                                \
  }
  MEMEST_NUMBER_FIELDS(MEMEST_ACCESSOR)
#undef MEMEST_ACCESSOR

#define MEMEST_QUANTITY(name) \
  double name() { return noted(#name, memest::name(job_)); }
  MEMEST_QUANTITY(tokens)
  MEMEST_QUANTITY(stream_tokens)
  MEMEST_QUANTITY(seq_chunks)
  MEMEST_QUANTITY(sp)
  MEMEST_QUANTITY(vocab_rows)
  MEMEST_QUANTITY(vocab_ranks)
  MEMEST_QUANTITY(expert_rows)
  MEMEST_QUANTITY(balanced_expert_rows)
  MEMEST_QUANTITY(dense_shard)
  MEMEST_QUANTITY(expert_shard)
#undef MEMEST_QUANTITY

  const Job& job() const { return job_; }
  const Device& device() const { return *environment_.device; }
  const Extensions& extensions() const { return *environment_.extensions; }
  const BlockKey& key() const { return block_.key; }
  int at(Where where);
  bool is(Where where) { return at(where) != 0; }
  /// What the block's params slot gave.
  const std::vector<Parameter>& parameters() const { return block_.parameters; }
  /// In a `rank` slot: every block of the stage.
  std::span<const BlockRun> stage() const { return stage_; }
  /// Whether this is a selective layer that recomputes any of these operations.
  bool recomputes(Bits ops) const { return (key().ops & ops) != 0; }

  // Emitting, in forward order.

  void emit(const char* name, Life life, double size) { emit(name, life, size, frame_.category); }
  void emit(const char* name, Life life, double size, Category category, bool joins = false) {
    size = checked(name, size * frame_.scale);
    if (size == 0) return;
    const bool offloaded = frame_.offloaded && !frame_.dropped && life == Life::saved;
    // Built in place: a temporary, written by the byte and copied by the word, stalls the CPU.
    block_.terms.emplace_back() = {
        name, size, frame_.binding, life, category, joins, frame_.dropped || offloaded, offloaded};
  }
  /// Kept for backward, unless this layer recomputes one of `unless`.
  void saved(const char* name, double bytes, Bits unless = 0) {
    dropped_if(recomputes(unless), [&] { emit(name, Life::saved, bytes); });
  }
  void held(const char* name, double bytes) { emit(name, Life::held, bytes); }
  /// The temporaries of one operation.
  void forward(std::initializer_list<Temp> temps) { operation(Life::forward_temp, temps); }
  void backward(std::initializer_list<Temp> temps) { operation(Life::backward_temp, temps); }
  void parameter(Parameter parameter);

  /// What `body` saves is rebuilt in backward instead of being kept.
  template <class Body>
  void dropped_if(bool condition, Body body) {
    with(frame_.dropped, frame_.dropped || condition, body);
  }
  /// What `body` saves, and does not recompute, waits on the host.
  template <class Body>
  void offloaded_if(bool condition, Body body) {
    with(frame_.offloaded, frame_.offloaded || condition, body);
  }
  template <class Body>
  void scaled(double factor, Body body) {
    with(frame_.scale, frame_.scale * factor, body);
  }
  /// Emits `body` at a later point of the layer, where `reach(point)` is called. It lets one slot
  /// price all of a layer's norms, though attention and the MLP lie between them.
  template <class Body>
  void at_point(std::size_t point, Body body) {
    const std::size_t first = block_.terms.size();
    body();
    postpone(first, point);
  }
  void reach(std::size_t point);
  /// For the formulas that rework what others emitted.
  std::vector<Term>& terms() { return block_.terms; }

  // Emitting from outside the core: an expression, a plugin, or a user's function.

  /// A term with one of the public lifetimes; without one, with the lifetime natural to the slot.
  /// Temporaries in a row belong to one operation until `end_operation`.
  void emit_foreign(std::string_view name, std::optional<Life> stated, double size);
  void end_operation() { frame_.operation_open = false; }
  void result(double size) { emit_foreign(slot_name(), std::nullopt, size); }

  // Calling. Each emits the callee's terms times `scale`, and returns their unscaled total.

  /// Prices one of the block's own slots. Returns whether a formula answered.
  bool price(Slot slot);
  void include(Slot slot) { run(slot, (*environment_.bindings)[slot].size()); }
  double call_slot(Slot slot, double scale);
  double call_overridden(double scale);

  const char* slot_name() const { return info(frame_.binding->slot).name; }
  bool is_traced() const { return frame_.reads != nullptr; }
  void note_read(std::string_view name, const Value& value) const;
  /// Throws an error that names the formula's origin, the slot and the layer.
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void reject(std::string_view reason) const;

 private:
  /// The state of the innermost formula.
  struct Frame {
    const Binding* binding = nullptr;
    std::string* reads = nullptr;
    double scale = 1;
    int depth = 0;
    Category category = Category::layer;
    bool dropped = false;
    bool offloaded = false;
    bool read_micro_factor = false;
    bool emitted_saved = false;
    bool operation_open = false;
  };
  struct Mark {
    std::size_t terms, parameters, postponed;
  };

  template <class T, class Body>
  static void with(T& setting, T value, Body& body) {
    const T before = std::exchange(setting, value);
    body();
    setting = before;
  }
  // Out of line, so that the readers that call them stay small enough to be inlined.
  [[gnu::cold]] void note_field(Field field) const;
  [[gnu::cold]] void note_number(const char* name, double value) const;
  double noted(const char* name, double value) const {
    if (is_traced()) [[unlikely]] {
      note_number(name, value);
    }
    return value;
  }
  double checked(const char* name, double size) const {
    if (!is_size(size)) [[unlikely]] {
      fail_size(name, size);
    }
    // Not negative, so this rounds; std::round would be a library call on the hottest path.
    return static_cast<double>(
        static_cast<Count>(size + 0.5));  // NOLINT(bugprone-incorrect-roundings)
  }
  void operation(Life life, std::initializer_list<Temp> temps) {
    const std::size_t first = block_.terms.size();
    for (const Temp& temp : temps) {
      emit(temp.name, life, temp.bytes, frame_.category, block_.terms.size() > first);
    }
  }
  [[noreturn]] void fail_size(const char* name, double size) const;
  std::string describe_block() const;
  void count_foreign(const char* name, Life split, double count);
  Life life_of_foreign(std::string_view name, std::optional<Life> stated);
  void postpone(std::size_t first, std::size_t point);
  bool run(Slot slot, std::size_t below);
  Outcome run_traced(const Binding& binding, const Mark& start);
  double measure(Slot slot, std::size_t below, double scale);
  Mark mark() const { return {block_.terms.size(), block_.parameters.size(), postponed_.size()}; }
  void roll_back(const Mark& start);

  const Environment& environment_;
  const Job& job_;
  Block& block_;
  std::span<const BlockRun> stage_;
  Frame frame_;
  std::vector<std::pair<std::size_t, Term>> postponed_;
};

}  // namespace memest
