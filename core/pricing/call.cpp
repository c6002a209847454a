#include "pricing/call.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

constexpr int kDeepestCall = 32;
constexpr const char* kCountsTwice = "reads micro_factor and also emits SAVED, which counts twice";

/// An error that already names its formula, so that callers further out leave it alone.
class LocatedError : public InputError {
 public:
  using InputError::InputError;
};

const char* life_name(Life life) {
  static constexpr std::array names = {"saved",
                                       "held",
                                       "gradient",
                                       "during the passes",
                                       "between steps",
                                       "forward temp",
                                       "backward temp",
                                       "optimizer temp",
                                       "buffer",
                                       "forward buffer",
                                       "backward buffer",
                                       "new gradient",
                                       "backward buffer",
                                       "backward buffer",
                                       "until forward ends",
                                       "on the host",
                                       "FLOPs"};
  return names[index_of(life)];
}

/// Whether a term is part of the one number that its slot stands for.
bool is_in_total(const Term& term, Life natural) {
  if (natural == Life::buffer) return term.life != Life::forward_buffer;
  return term.life == natural || (natural == Life::saved && term.life == Life::during_passes);
}

}  // namespace

int Call::at(Where where) {
  if (where == Where::micro_factor) {
    if (frame_.emitted_saved) fail(kCountsTwice);
    frame_.read_micro_factor = true;
    // A recomputed part is rebuilt for one micro-batch at a time.
    if (frame_.dropped) return 1;
  }
  block_.depends_on |= bit(where);
  return block_.position[index_of(where)];
}

void Call::parameter(Parameter parameter) {
  parameter.count = checked(parameter.name, parameter.count * frame_.scale);
  parameter.local = checked(parameter.name, parameter.local * frame_.scale);
  if (parameter.count == 0 && parameter.local == 0) return;
  if (parameter.kind != Parameter::Kind::adapter && (job_.freeze() || job_.lora_rank() > 0)) {
    parameter.trainable = false;
  }
  block_.parameters.push_back(parameter);
}

void Call::postpone(std::size_t first, std::size_t point) {
  for (std::size_t index = first; index < block_.terms.size(); ++index) {
    postponed_.emplace_back(point, block_.terms[index]);
  }
  block_.terms.resize(first);
}

void Call::reach(std::size_t point) {
  for (const auto& [due, term] : postponed_) {
    if (due <= point) block_.terms.push_back(term);
  }
  std::erase_if(postponed_, [&](const auto& entry) { return entry.first <= point; });
}

void Call::count_foreign(const char* name, Life split, double count) {
  double ranks = key().role == Role::layer ? job_.number(Field::tp) : memest::vocab_ranks(job_);
  if (split == Life::replicated) ranks = 1;
  if (split == Life::routed) ranks = job_.number(Field::ep) * job_.number(Field::etp);
  parameter({name, count, count / ranks, split});
}

Life Call::life_of_foreign(std::string_view name, std::optional<Life> stated) {
  const Life natural = info(frame_.binding->slot).natural;
  const Life life = stated.value_or(natural);
  if (counts_parameters(life) != counts_parameters(natural) ||
      (life == Life::flops) != (natural == Life::flops)) {
    fail(fmt::format("{} has a class that does not belong in this slot", in_quotes(name)));
  }
  if (key().role == Role::rank && life != Life::held && life != Life::update_temp) {
    fail(fmt::format("{} must be HELD or STEP_TEMP in a rank slot", in_quotes(name)));
  }
  if (!frame_.read_micro_factor) {
    frame_.emitted_saved = frame_.emitted_saved || life == Life::saved;
    return life;
  }
  if (stated == Life::saved) fail(kCountsTwice);
  // The formula has multiplied already, so the host must not.
  const bool is_activation = life == Life::saved || (life == Life::held && natural == Life::saved);
  if (!is_activation) return life;
  return frame_.dropped ? Life::saved : Life::during_passes;
}

void Call::emit_foreign(std::string_view name, std::optional<Life> stated, double size) {
  const char* kept_name = slot_name();
  if (environment_.names != nullptr) kept_name = environment_.names->emplace(name).first->c_str();
  if (!is_size(size)) fail_size(std::string(name).c_str(), size);
  Life life = life_of_foreign(name, stated);
  if (counts_parameters(life)) return count_foreign(kept_name, life, size);
  const bool is_temp = life == Life::forward_temp || life == Life::backward_temp;
  const bool joins =
      is_temp && frame_.operation_open && !block_.terms.empty() && block_.terms.back().life == life;
  if (is_temp && info(frame_.binding->slot).natural == Life::buffer) {
    life = life == Life::forward_temp ? Life::forward_buffer : Life::backward_buffer;
  }
  emit(kept_name, life, size, frame_.category, joins);
  frame_.operation_open = is_temp && (joins || size > 0);
}

bool Call::price(Slot slot) {
  const bool answered = run(slot, (*environment_.bindings)[slot].size());
  if (!postponed_.empty()) reach(std::numeric_limits<std::size_t>::max());
  return answered;
}

double Call::call_slot(Slot slot, double scale) {
  return measure(slot, (*environment_.bindings)[slot].size(), scale);
}

double Call::call_overridden(double scale) {
  const Slot slot = frame_.binding->slot;
  return measure(slot, frame_.binding - (*environment_.bindings)[slot].data(), scale);
}

double Call::measure(Slot slot, std::size_t below, double scale) {
  if (!is_size(scale)) fail_size("the scale", scale);
  const Life natural = info(slot).natural;
  if (scale != 0 &&
      counts_parameters(natural) != counts_parameters(info(frame_.binding->slot).natural)) {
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
    if (counts_parameters(natural)) total += parameter.count;
    parameter.count = checked(parameter.name, parameter.count * scale);
    parameter.local = checked(parameter.name, parameter.local * scale);
  }
  if (scale == 0) roll_back(start);
  return total;
}

void Call::roll_back(const Mark& start) {
  block_.terms.resize(start.terms);
  block_.parameters.resize(start.parameters);
  postponed_.resize(std::min(start.postponed, postponed_.size()));
}

bool Call::run(Slot slot, std::size_t below) {
  const std::vector<Binding>& candidates = (*environment_.bindings)[slot];
  if (below == 0) return false;
  if (frame_.depth >= kDeepestCall) fail("formulas call each other without end");
  // Restored on any exit, since a hook may catch an error and go on.
  const struct Caller : Frame {
    Frame& current;
    ~Caller() { current = *this; }
  } caller{frame_, frame_};
  const Mark start = mark();
  const bool traces = environment_.tracer != nullptr && environment_.tracer->slot == slot;
  Outcome outcome = Outcome::pass;
  while (outcome == Outcome::pass && below > 0) {
    const Binding& binding = candidates[--below];
    if (!binding.scope.covers(key(), job_)) continue;
    frame_ = {.binding = &binding,
              .scale = caller.scale,
              .depth = caller.depth + 1,
              .category = info(slot).category,
              .dropped = caller.dropped,
              .offloaded = caller.offloaded};
    try {
      outcome = traces ? run_traced(binding, start) : binding.formula(*this);
    } catch (const InputError& error) {
      if (typeid(error) == typeid(InputError)) fail(error.what());
      throw;
    }
    if (outcome == Outcome::pass) roll_back(start);
  }
  return outcome == Outcome::done;
}

Outcome Call::run_traced(const Binding& binding, const Mark& start) {
  std::string reads;
  frame_.reads = &reads;
  const Outcome outcome = binding.formula(*this);
  std::string text = fmt::format("{} in {}, by {}\n  read{}", binding.target, describe_block(),
                                 binding.text.empty() ? binding.origin : binding.text,
                                 reads.empty() ? " nothing" : reads);
  const auto show = [&](const char* name, double size, const char* life) {
    text += fmt::format("\n  {:>16.0f}  {} ({})", size, printable(name), life);
  };
  for (const Term& term : std::span(block_.terms).subspan(start.terms)) {
    show(term.name, term.size, term.dropped ? "recomputed" : life_name(term.life));
  }
  for (std::size_t index = start.postponed; index < postponed_.size(); ++index) {
    const Term& term = postponed_[index].second;
    show(term.name, term.size, term.dropped ? "recomputed" : life_name(term.life));
  }
  for (const Parameter& parameter : std::span(block_.parameters).subspan(start.parameters)) {
    show(parameter.name, parameter.count, "parameters");
  }
  environment_.tracer->write(outcome == Outcome::pass ? text + "\n  passed" : text);
  return outcome;
}

void Call::note_read(std::string_view name, const Value& value) const {
  const std::string entry = fmt::format(" {}={}", name, to_text(value));
  if ((*frame_.reads + " ").find(entry + " ") == std::string::npos) *frame_.reads += entry;
}

void Call::note_field(Field field) const { note_read(info(field).name, job_.value(field)); }

void Call::note_number(const char* name, double value) const { note_read(name, value); }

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
