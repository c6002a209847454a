#pragma once

#include <initializer_list>
#include <limits>

#include "job/device.hpp"
#include "job/spec.hpp"
#include "model/pattern.hpp"
#include "pricing/bindings.hpp"

namespace memest {

/// Receives one line for each call of a slot, with what the formula read and emitted.
struct Tracer {
  Slot slot;
  std::function<void(const std::string&)> write;
};

/// What every formula of one estimate works with.
struct Environment {
  const Job* job = nullptr;
  Pattern* pattern = nullptr;
  const PricingRules* rules = nullptr;
  const Scheme* scheme = nullptr;
  const Device* device = nullptr;
  const Bindings* bindings = nullptr;
  const Extensions* extensions = nullptr;
  Record* record = nullptr;
  const Tracer* tracer = nullptr;
};

/// A formula's view of the job and of the block being priced, and the sink for its terms.
class Call : public FieldReader {
 public:
  Call(const Environment& environment, Block& block, std::span<const BlockRun> stage = {})
      : FieldReader(job_of(block.key, *environment.job), environment.record),
        environment_(environment),
        block_(block),
        stage_(stage) {}

  // Reading.

  const PricingRules& rules() const { return *environment_.rules; }
  const Scheme& scheme() const { return *environment_.scheme; }
  const Device& device() const { return *environment_.device; }
  const Extensions& extensions() const { return *environment_.extensions; }
  const BlockKey& key() const { return block_.key; }
  int at(Where where);
  bool is(Where where) { return at(where) != 0; }
  /// The parts of the layer being priced; none for another block.
  const LayerKind& kind() const;
  /// The part that these slots price: the one being priced, else the layer's, else a built-in one.
  const DescribedPart& part(Part::Slots slots);
  /// The parts that the embedding or the output has; none for another block.
  std::span<const DescribedPart> end_parts() const;
  /// The part being priced, or null.
  const DescribedPart* priced_part() const { return frame_.part; }
  /// What the block's params slot gave.
  const std::vector<Parameter>& parameters() const { return block_.parameters; }
  /// In a `rank` slot: every block of the stage.
  std::span<const BlockRun> stage() const { return stage_; }
  /// Whether this is a selective layer that recomputes any of these operations.
  bool recomputes(Bits ops) const { return (key().ops & ops) != 0; }

  // Emitting, in forward order.

  void emit(const char* name, Life life, double size) { emit(name, life, size, frame_.category); }
  void emit(const char* name, Life life, double size, Category category) {
    size = checked(name, size * frame_.scale);
    if (size == 0) return;
    const bool joins = block_.terms.size() > frame_.operation_start;
    const bool offloaded = frame_.offloaded && !frame_.dropped && life == Life::saved;
    // Built in place: a temporary, written by the byte and copied by the word, stalls the CPU.
    block_.terms.emplace_back() = {name,
                                   size,
                                   frame_.binding,
                                   life,
                                   category,
                                   joins,
                                   frame_.dropped || offloaded,
                                   offloaded,
                                   frame_.comes_last,
                                   frame_.graphed};
  }
  /// Kept for backward, unless this layer recomputes one of `unless`.
  void saved(const char* name, double bytes, Bits unless = 0) {
    dropped_if(recomputes(unless), [&] { emit(name, Life::saved, bytes); });
  }
  void held(const char* name, double bytes) { emit(name, Life::held, bytes); }
  /// The temporaries of one operation.
  void forward(std::initializer_list<Temp> temps) { temporaries(Life::forward_temp, temps); }
  void backward(std::initializer_list<Temp> temps) { temporaries(Life::backward_temp, temps); }
  void parameter(Parameter parameter);
  void work(const char* name, double flops);
  /// The tensors that an operation states itself.
  void own_tensors(const Operation& operation);

  /// What `body` emits is alive at once, during one operation.
  template <class Body>
  void together(Body body) {
    with(frame_.operation_start, std::min(frame_.operation_start, block_.terms.size()), body);
  }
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
  /// What `body` emits appears after the block's backward; a gradient, after the chunk's.
  template <class Body>
  void last_if(bool condition, Body body) {
    with(frame_.comes_last, condition, body);
  }
  /// What `body` emits is allocated inside a CUDA graph.
  template <class Body>
  void graphed_if(bool condition, Body body) {
    with(frame_.graphed, frame_.graphed || condition, body);
  }
  template <class Body>
  void scaled(double factor, Body body) {
    with(frame_.scale, frame_.scale * factor, body);
  }
  /// Runs `body`, and returns the bytes of its terms that `chosen` picks.
  template <class Chosen, class Body>
  double total_of(Chosen chosen, Body body) {
    const std::size_t first = block_.terms.size();
    body();
    double bytes = 0;
    for (const Term& term : std::span(block_.terms).subspan(first))
      bytes += chosen(term) ? term.size : 0;
    return bytes;
  }
  /// Emits `body` where the layer reaches its part of this index. It lets one slot price all of a
  /// layer's norms, though other parts lie between them.
  template <class Body>
  void at_part(std::size_t index, Body body) {
    const std::size_t first = block_.terms.size();
    body();
    if (index > 0) postpone(first, index);
  }
  void reach(std::size_t index);

  // Emitting from outside the core: an expression, a plugin, or a user's function.

  /// A term of one of the public classes; without one, of the class natural to the slot.
  /// Temporaries in a row belong to one operation until `end_operation`.
  void emit_foreign(std::string_view name, std::optional<Meaning> stated, double size);
  void end_operation() { frame_.operation_open = false; }
  void result(double size) { emit_foreign(slot_name(), std::nullopt, size); }
  /// In a params slot its weights, elsewhere what the runtime keeps for it. The terms that follow
  /// belong to it, and are recomputed and offloaded with it.
  void add_foreign(Operation operation);
  /// Says that the formula has read something that a search varies within one layout.
  void read_strategy() {
    if (!frame_.binding->is_bundled) block_.doubts |= doubt_of(frame_.binding->slot);
  }
  /// A name that outlives the call, if anyone will ask for it; else the slot's.
  const char* lasting(std::string_view name) const;
  std::size_t size() const {
    return block_.terms.size() + block_.parameters.size() + block_.work.size();
  }

  // Calling. Each emits the callee's terms times `scale`, and returns their unscaled total.

  /// Prices one of the block's own slots. Returns whether a formula answered.
  bool price(Slot slot);
  void include(Slot slot) { run(slot, (*environment_.bindings)[slot].size()); }
  void include(Slot slot, const DescribedPart& part) {
    const auto body = [&] { include(slot); };
    with(frame_.part, &part, body);
  }
  /// The same with the formulas that the slot has before a user binds any.
  void include_own(Slot slot) { run(slot, (*environment_.bindings)[slot].size(), true); }
  /// What the slot gives for this block, or for one of another type. It emits nothing.
  SlotValue value_of(Slot slot, LayerType type);
  double call_slot(Slot slot, double scale);
  double call_overridden(double scale);

  const char* slot_name() const { return info(frame_.binding->slot).name; }
  /// Throws an error that names the formula's origin, the slot and the layer.
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void reject(std::string_view reason) const;

 private:
  /// The state of the innermost formula.
  struct Frame {
    const Binding* binding = nullptr;
    const DescribedPart* part = nullptr;
    std::size_t operation_start = std::numeric_limits<std::size_t>::max();
    double scale = 1;
    int depth = 0;
    Category category = Category::layer;
    bool dropped = false;
    bool offloaded = false;
    bool comes_last = false;
    bool graphed = false;
    // Of a formula from outside the core.
    bool read_micro_factor = false;
    bool emitted_saved = false;
    bool operation_open = false;
    bool has_operation = false;
    bool operation_is_rerun = false;
    bool operation_is_offloaded = false;
  };
  struct Mark {
    std::size_t terms, parameters, work, postponed;
  };

  template <class T, class Body>
  static void with(T& setting, T value, Body& body) {
    const T before = std::exchange(setting, value);
    body();
    setting = before;
  }
  double checked(const char* name, double size) const {
    if (!is_size(size)) [[unlikely]] {
      fail_size(name, size);
    }
    // Not negative, so this rounds; std::round would be a library call on the hottest path.
    return static_cast<double>(
        static_cast<Count>(size + 0.5));  // NOLINT(bugprone-incorrect-roundings)
  }
  void temporaries(Life life, std::initializer_list<Temp> temps) {
    together([&] {
      for (const Temp& temp : temps) emit(temp.name, life, temp.bytes);
    });
  }
  /// With `joins`, it is alive together with the temporary before it.
  void emit_joining(const char* name, Life life, double size, bool joins);
  [[noreturn]] void fail_size(const char* name, double size) const;
  std::string describe_block() const;
  void count_foreign(const char* name, Split split, double count);
  Meaning meaning_of_foreign(std::string_view name, std::optional<Meaning> stated);
  void note_loose_tensor();
  void postpone(std::size_t first, std::size_t index);
  bool run(Slot slot, std::size_t below, bool only_own = false);
  SlotValue total_since(const Mark& start, Slot slot) const;
  Outcome run_recorded(const Binding& binding, const Mark& start);
  double measure(Slot slot, std::size_t below, double scale);
  Mark mark() const {
    return {block_.terms.size(), block_.parameters.size(), block_.work.size(), postponed_.size()};
  }
  void roll_back(const Mark& start);

  const Environment& environment_;
  Block& block_;
  std::span<const BlockRun> stage_;
  Frame frame_;
  std::vector<std::pair<std::size_t, Term>> postponed_;
};

}  // namespace memest
