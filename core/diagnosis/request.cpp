// From the size of a failed request to the tensor that was being made.

#include "diagnosis/request.hpp"

namespace memest {
namespace {

/// PyTorch asks the driver for whole multiples of this. Any tensor up to 1 MiB takes one such
/// segment, and any below 10 MiB takes ten.
constexpr double kSegment = 2 * kMiB;
/// MindSpore rounds a tensor up to this, after it adds a guard.
constexpr double kAlignment = 512;

class Matcher {
 public:
  Matcher(const Failure& failure, double requested)
      : phase_(failure.phase), requested_(requested), error_(failure.precision / 2) {}

  void add_block(const Block& block, const Job& job) {
    const bool is_output = block.key.role == Role::output;
    for (const Term& term : block.terms) {
      if (has_size(term.size)) add_term(term, is_output);
    }
    for (const Parameter& weight : block.parameters) {
      if (!weight.trainable || weight.kind == Parameter::Kind::count) continue;
      if (allows("backward") && has_size(weight.local * job.gradient_bytes()))
        add_once(possible_, fmt::format("gradient of {}", weight.name));
      if (allows("optimizer") && has_size(weight.local * job.moment_bytes()))
        add_once(likely_, fmt::format("optimizer state of {}", weight.name));
    }
  }

  std::vector<std::string> names() const { return likely_.empty() ? possible_ : likely_; }

 private:
  bool allows(std::string_view phase) const { return phase_.empty() || phase_ == phase; }

  bool has_size(double bytes) const {
    if (bytes <= 0) return false;
    const double segments = std::ceil(bytes / kSegment) * kSegment;
    return std::abs(bytes - requested_) <= std::max(error_, 2 * kAlignment) ||
           std::abs(segments - requested_) <= error_;
  }

  void add_term(const Term& term, bool is_output) {
    const Life life = term.life;
    const bool in_both = life == Life::buffer || life == Life::during_passes;
    const bool in_forward = life == Life::saved || life == Life::forward_temp ||
                            life == Life::forward_buffer || life == Life::until_forward_end;
    const bool in_backward = is_made_in_backward(life) || life == Life::backward_buffer;
    const bool in_update = life == Life::update_temp || life == Life::between_steps;
    const bool is_made_now = ((in_forward || in_both) && allows(is_output ? "loss" : "forward")) ||
                             ((in_backward || in_both || term.dropped) && allows("backward")) ||
                             (in_update && allows("optimizer"));
    if (is_made_now) {
      add_once(likely_, term.name);
    } else if (in_forward && phase_ == "backward") {
      add_once(possible_, fmt::format("gradient of {}", term.name));
    } else if (in_forward && is_output && phase_ == "forward") {
      add_once(possible_, term.name);  // a model may compute its loss in a line that names none
    }
  }

  std::string_view phase_;
  double requested_;
  double error_;
  std::vector<std::string> likely_;
  std::vector<std::string> possible_;
};

}  // namespace

std::optional<int> failed_stage(const Failure& failure, const Engine& engine) {
  const std::optional<double> stage = failure.figures[Fact::stage];
  if (!stage || *stage >= engine.job().number(Field::pp)) return {};
  return static_cast<int>(*stage);
}

std::vector<std::string> tensors_like(const Failure& failure, const Engine& engine) {
  const double requested = failure.figures[Fact::requested].value_or(0);
  const bool tells_nothing = requested <= kSegment || requested == 10 * kSegment;
  if (failure.is_outside_pool || tells_nothing) return {};
  Matcher matcher(failure, requested);
  const std::optional<int> known = failed_stage(failure, engine);
  const int end = known ? *known + 1 : static_cast<int>(engine.job().pp());
  for (int stage = known.value_or(0); stage < end; ++stage) {
    for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
      for (const PlacedRun& run : engine.runs(stage, chunk))
        matcher.add_block(*run.block, run.module->job());
    }
    matcher.add_block(*engine.stages()[stage].rank, engine.job());
  }
  return matcher.names();
}

}  // namespace memest
