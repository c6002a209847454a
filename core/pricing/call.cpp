#include "pricing/call.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

constexpr int kDeepestCall = 32;

/// An error that already names its formula, so that callers further out leave it alone.
class LocatedError : public InputError {
 public:
  using InputError::InputError;
};

const char* life_name(const Term& term) {
  if (term.dropped) return term.offloaded ? "offloaded" : "recomputed";
  switch (term.life) {
    case Life::saved: return "saved";
    case Life::held: return "held";
    case Life::gradient: return "gradient";
    case Life::during_passes: return "during the passes";
    case Life::between_steps: return "between steps";
    case Life::forward_temp: return "forward temp";
    case Life::backward_temp: return "backward temp";
    case Life::update_temp: return "optimizer temp";
    case Life::buffer: return "buffer";
    case Life::forward_buffer: return "forward buffer";
    case Life::new_gradient: return "new gradient";
    case Life::until_forward_end: return "until forward ends";
    case Life::on_host: return "on the host";
    case Life::outside_pool: return "outside the pool";
    case Life::backward_buffer:
    case Life::until_block_end:
    case Life::until_chunk_end: break;
  }
  return "backward buffer";
}

/// A plugin's part counts as attention if it mixes tokens, and else as an MLP.
Category category_of(Slot slot, const DescribedPart* part, Role role) {
  if (slot != Slot::part_activations || part == nullptr) return info(slot).category;
  if (role != Role::layer) return role == Role::output ? Category::output : Category::embedding;
  const bool mixes = part->find(Operation::Type::attention) != nullptr ||
                     part->find(Operation::Type::kernel) != nullptr;
  return mixes ? Category::attention : Category::ffn;
}

/// Whether a term is part of the one number that its slot stands for.
bool is_in_total(const Term& term, const Meaning& natural) {
  if (natural.is(Life::buffer))
    return term.life != Life::forward_buffer && term.life != Life::on_host;
  return natural.is(term.life) || (natural.is(Life::saved) && term.life == Life::during_passes);
}

}  // namespace

const LayerKind& Call::kind() const {
  static const LayerKind none;
  return key().kind != nullptr ? *key().kind : none;
}

std::span<const DescribedPart> Call::end_parts() const {
  if (key().role == Role::output) return environment_.pattern->before_output().parts;
  if (key().role != Role::embedding || key().mtp) return {};
  return environment_.pattern->after_embedding().parts;
}

const DescribedPart& Call::part(Part::Slots slots) {
  const DescribedPart* found = frame_.part;
  if (found == nullptr || found->part->slots != slots) found = kind().find(slots);
  if (found == nullptr) found = &environment_.pattern->spare(slots, job_, record_);
  if (is_traced() && record_->trace->find(found->trace) == std::string::npos)
    *record_->trace += found->trace;
  return *found;
}

void Call::work(const char* name, double flops) {
  block_.work.push_back({name, checked(name, flops * frame_.scale), frame_.binding});
}

void Call::emit_joining(const char* name, Life life, double size, bool joins) {
  const auto body = [&] { emit(name, life, size); };
  with(frame_.operation_start, joins ? 0 : frame_.operation_start, body);
}

void Call::own_tensors(const Operation& operation) {
  for (const OwnTensor& tensor : operation.tensors)
    emit_joining(tensor.name, tensor.life, tensor.bytes, tensor.joins);
  if (operation.type != Operation::Type::kernel || !operation.tensors.empty() || record_ == nullptr)
    return;
  add_once(record_->notes.unmodelled,
           fmt::format("what {} keeps: it states no tensor, and the runtime has no rule for it",
                       in_quotes(operation.name)));
}

void Call::parameter(Parameter parameter) {
  parameter.count = checked(parameter.name, parameter.count * frame_.scale);
  parameter.local = checked(parameter.name, parameter.local * frame_.scale);
  if (parameter.count == 0 && parameter.local == 0) return;
  if (parameter.kind == Parameter::Kind::adapter ? job_.only_infers : !job_.trains_all_weights()) {
    parameter.trainable = parameter.lacks_gradient = false;
  }
  if (parameter.lacks_gradient) parameter.trainable = false;
  block_.parameters.push_back(parameter);
}

void Call::postpone(std::size_t first, std::size_t index) {
  for (const Term& term : std::span(block_.terms).subspan(first))
    postponed_.emplace_back(index, term);
  block_.terms.resize(first);
}

void Call::reach(std::size_t index) {
  for (const auto& [due, term] : postponed_) {
    if (due <= index) block_.terms.push_back(term);
  }
  std::erase_if(postponed_, [&](const auto& entry) { return entry.first <= index; });
}

bool Call::price(Slot slot) {
  const bool answered = run(slot, (*environment_.bindings)[slot].size());
  if (!postponed_.empty()) reach(std::numeric_limits<std::size_t>::max());
  return answered;
}

double Call::call_slot(Slot slot, double scale) {
  read_strategy();  // The answer may follow any of it.
  return measure(slot, (*environment_.bindings)[slot].size(), scale);
}

double Call::call_overridden(double scale) {
  const Slot slot = frame_.binding->slot;
  if (!info(slot).natural.counts_parameters() && !is_static(info(slot).category)) read_strategy();
  return measure(slot, frame_.binding - (*environment_.bindings)[slot].data(), scale);
}

double Call::measure(Slot slot, std::size_t below, double scale) {
  if (!is_size(scale)) fail_size("the scale", scale);
  const Meaning natural = info(slot).natural;
  if (scale != 0 &&
      natural.counts_parameters() != info(frame_.binding->slot).natural.counts_parameters()) {
    fail(
        fmt::format("{} gives another kind of result; call it with a scale of 0", info(slot).name));
  }
  const Mark start = mark();
  run(slot, below);
  end_operation();
  double total = 0;
  const auto count_and_scale = [&](Term& term) {
    if (is_in_total(term, natural)) total += term.size;
    term.size = checked(term.name, term.size * scale);
  };
  for (Term& term : std::span(block_.terms).subspan(start.terms)) count_and_scale(term);
  for (std::size_t index = start.postponed; index < postponed_.size(); ++index) {
    count_and_scale(postponed_[index].second);
  }
  for (Parameter& parameter : std::span(block_.parameters).subspan(start.parameters)) {
    if (natural.counts_parameters()) total += parameter.count;
    parameter.count = checked(parameter.name, parameter.count * scale);
    parameter.local = checked(parameter.name, parameter.local * scale);
  }
  for (Work& done : std::span(block_.work).subspan(start.work)) {
    if (natural.unit == Meaning::Unit::count) total += done.size;
    done.size = checked(done.name, done.size * scale);
  }
  if (scale == 0) roll_back(start);
  return total;
}

SlotValue Call::total_since(const Mark& start, Slot slot) const {
  const Meaning natural = info(slot).natural;
  SlotValue value;
  const auto count = [&](const Term& term) {
    if (!is_in_total(term, natural) || (term.dropped && !frame_.dropped)) return;
    const bool is_for_all = natural.is(Life::saved) && term.life == Life::during_passes;
    (is_for_all ? value.all_in_flight : value.each) += term.size;
  };
  for (const Term& term : std::span(block_.terms).subspan(start.terms)) count(term);
  for (const auto& [due, term] : std::span(postponed_).subspan(start.postponed)) count(term);
  for (const Parameter& parameter : std::span(block_.parameters).subspan(start.parameters))
    value.each += natural.counts_parameters() ? parameter.count : 0;
  for (const Work& done : std::span(block_.work).subspan(start.work))
    value.each += natural.unit == Meaning::Unit::count ? done.size : 0;
  return value;
}

void Call::roll_back(const Mark& start) {
  block_.terms.resize(start.terms);
  block_.parameters.resize(start.parameters);
  block_.work.resize(start.work);
  postponed_.resize(std::min(start.postponed, postponed_.size()));
}

bool Call::run(Slot slot, std::size_t below, bool only_own) {
  const std::vector<Binding>& candidates = (*environment_.bindings)[slot];
  if (below == 0) return false;
  if (frame_.depth >= kDeepestCall) fail("formulas call each other without end");
  // Restored on any exit, since a hook may catch an error and go on.
  const struct Caller : Frame {
    Frame& current;
    ~Caller() { current = *this; }
  } caller{frame_, frame_};
  const Mark start = mark();
  Outcome outcome = Outcome::pass;
  while (outcome == Outcome::pass && below > 0) {
    const Binding& binding = candidates[--below];
    if (!binding.scope.covers(key(), caller.part, job_) || (only_own && !binding.is_own()))
      continue;
    frame_ = {.binding = &binding,
              .part = caller.part,
              .scale = caller.scale,
              .depth = caller.depth + 1,
              .category = category_of(slot, caller.part, key().role),
              .dropped = caller.dropped,
              .offloaded = caller.offloaded};
    try {
      outcome = record_ != nullptr ? run_recorded(binding, start) : binding.formula(*this);
    } catch (const InputError& error) {
      if (typeid(error) == typeid(InputError)) fail(error.what());
      throw;
    }
    if (outcome == Outcome::pass) roll_back(start);
  }
  return outcome == Outcome::done;
}

Outcome Call::run_recorded(const Binding& binding, const Mark& start) {
  const Tracer* tracer = environment_.tracer;
  const bool traces = tracer != nullptr && tracer->slot == binding.slot && !binding.forwards();
  std::string reads;
  const struct Outer {
    Record& current;
    std::string* trace;
    ~Outer() { current.trace = trace; }
  } outer{*record_, std::exchange(record_->trace, traces ? &reads : nullptr)};
  const Outcome outcome = binding.formula(*this);
  if (!traces) return outcome;
  std::string text = fmt::format("{} in {}, by {}\n  read{}", binding.target, describe_block(),
                                 binding.text.empty() ? binding.origin : binding.text,
                                 reads.empty() ? " nothing" : reads);
  const auto show = [&](const char* name, double size, const char* life) {
    text += fmt::format("\n  {:>16.0f}  {} ({})", size, printable(name), life);
  };
  for (const Term& term : std::span(block_.terms).subspan(start.terms)) {
    show(term.name, term.size, life_name(term));
  }
  for (std::size_t index = start.postponed; index < postponed_.size(); ++index) {
    const Term& term = postponed_[index].second;
    show(term.name, term.size, life_name(term));
  }
  for (const Parameter& parameter : std::span(block_.parameters).subspan(start.parameters)) {
    show(parameter.name, parameter.count, "parameters");
  }
  for (const Work& done : std::span(block_.work).subspan(start.work))
    show(done.name, done.size, "FLOPs");
  tracer->write(outcome == Outcome::pass ? text + "\n  passed" : text);
  return outcome;
}

std::string Call::describe_block() const {
  const int stage = block_.position[index_of(Where::stage)];
  switch (key().role) {
    case Role::embedding: return "the embedding";
    case Role::output: return "the output layer";
    case Role::layer: return fmt::format("layer {}", block_.position[index_of(Where::layer)]);
    default: return fmt::format("stage {}", stage);
  }
}

void Call::fail(std::string_view cause) const {
  const Binding& binding = *frame_.binding;
  const std::string message = fmt::format("{} in {}: {}", binding.target, describe_block(), cause);
  if (!binding.plugin_path.empty()) throw PluginError(binding.plugin_path + ": " + message);
  throw LocatedError(binding.is_builtin ? message : binding.origin + ": " + message);
}

void Call::reject(std::string_view reason) const {
  throw Rejection(fmt::format("{} cannot price this strategy ({} in {}): {}",
                              frame_.binding->origin, frame_.binding->target, describe_block(),
                              reason));
}

void Call::fail_size(const char* name, double size) const {
  if (size >= kLargestSize && std::isfinite(size)) {
    fail(fmt::format("{} overflows: {:.3g} is past the limit of 2^53; check the sizes",
                     in_quotes(name), size));
  }
  fail(fmt::format("{} is {}, but a size must be finite and not negative", in_quotes(name),
                   std::isnan(size) ? "NaN" : fmt::format("{}", size)));
}

}  // namespace memest
