#include "pricing/census.hpp"

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

constexpr const char* kKept = "measured: kept for backward";
constexpr const char* kCopies = "measured: copies of the weights";
constexpr const char* kWorking = "measured: working set of backward";

/// A census may name an optimizer by an alias.
bool is_same_value(const Job& job, const Value& actual, const Value& measured) {
  const auto* optimizer = job.registry().optimizers.entry(measured.text());
  return actual == measured || (optimizer != nullptr && optimizer->name == actual.text());
}

std::string first_mismatch(const Job& job, const Value& figures) {
  for (const auto& [name, measured] : figures["taken_with"].map()) {
    const Value actual = variable_value(job, variable_named(name, {}));
    if (!actual.is_null() && !is_same_value(job, actual, measured))
      return fmt::format("was taken with {} = {}, not {}", name, to_text(measured),
                         to_text(actual));
  }
  return "";
}

/// The entry or the first of its variants that holds for this job; null if none does.
const Value* figures_for(const Job& job, const Value& entry) {
  if (entry.is_null()) return nullptr;
  if (first_mismatch(job, entry).empty()) return &entry;
  for (const Value& variant : entry["variants"].list()) {
    if (first_mismatch(job, variant).empty()) return &variant;
  }
  return nullptr;
}

/// One micro-batch's bytes on one device.
struct Measured {
  double kept;
  double working;
  double working_scores;  ///< The part that grows with the square of the sequence.
  double working_states;  ///< The part that each sequence has, whatever its length.
  double forward;         ///< The most that forward holds.
  double weight_copies;
  double checkpoint;  ///< The part of `kept` and `working` that a checkpoint holds already.
};

/// PyTorch makes a block's gradients while it frees what the block kept. Each step is the share
/// of the gradients that exist, and the shares of the parts of the working set beside them.
void backward_in_steps(Call& c, const Value::List& steps, const Measured& bytes) {
  const double kept = std::max(0.0, bytes.kept - bytes.checkpoint);
  double held = 0;
  for (std::size_t index = steps.size(); index-- > 0;) {
    const Value::List& shares = steps[index].list();
    const double made = shares[0].number() - (index > 0 ? steps[index - 1].list()[0].number() : 0);
    const double states = bytes.working_states * (shares.size() > 3 ? shares[3].number() : 1);
    const double alive = bytes.working * shares[1].number() +
                         bytes.working_scores * shares[2].number() + states - bytes.checkpoint;
    const double more = std::clamp(index == 0 ? kept : std::round(alive), held, kept) - held;
    held += more;
    c.saved(kKept, more);
    c.saved(kCopies, made * bytes.weight_copies);
    c.rules().make_gradients(c, made, {kWorking, std::max(0.0, alive - held)});
  }
}

Measured measured_bytes(Call& c, const Value& figures, const std::string& kept) {
  const double ranks = c.key().role == Role::layer ? c.tp() : c.vocab_ranks();
  const auto each = [&](const std::string& name, double whole_over) {
    return figures[name].number() / whole_over + figures[name + "_tp"].number() / ranks;
  };
  const auto per_token = [&](const std::string& name) {
    return std::round(c.tokens() * each(name, c.sp()));
  };
  const auto per_key = [&](const std::string& name) {
    return std::round(c.tokens() * c.seq() * each(name + "_per_key", 1));
  };
  const auto per_sequence = [&](const std::string& name) {
    return std::round(c.job().number(Field::micro_batch) * each(name + "_per_sequence", 1));
  };
  const bool is_rebuilt = c.key().recompute == Recompute::full;
  return {.kept = per_token(kept) + per_key("saved") + per_sequence("saved"),
          .working = per_token("working"),
          .working_scores = per_key("working"),
          .working_states = per_sequence("working"),
          .forward = per_token("forward") + per_key("forward") + per_sequence("forward"),
          .weight_copies = figures["saved_per_parameter"].number() * multiplied_weights(c),
          .checkpoint = is_rebuilt ? per_token("saved_input") : 0};
}

void measured_activations(Call& c, const Value& figures) {
  const Recompute mode = c.key().recompute;
  const bool selective = mode == Recompute::selective && !figures["selective"].is_null();
  const Measured bytes = measured_bytes(c, figures, selective ? "selective" : "saved");
  c.emit("measured: buffers", Life::held, figures["buffers"].number(), Category::weights);
  if (c.key().role == Role::embedding) return c.saved(kKept, bytes.kept);
  if (autocasts(c) && mode == Recompute::full)
    c.emit("autocast's cache of cast weights", Life::until_forward_end, bytes.weight_copies);
  if (c.rules().is_eager() && !selective && figures["backward"].is_list()) {
    backward_in_steps(c, figures["backward"].list(), bytes);
  } else {
    const double working = bytes.working + bytes.working_scores + bytes.working_states;
    c.saved(kCopies, bytes.weight_copies);
    c.saved(kKept, mode == Recompute::full ? working : bytes.kept);
    if (mode == Recompute::full) return;
    c.backward({{kWorking, std::max(0.0, working - bytes.kept)}});
  }
  c.forward({{"measured: temporaries of forward", std::max(0.0, bytes.forward - bytes.kept)}});
}

}  // namespace

void assign_measured_kinds(Job& job) {
  job.measured_kinds.clear();
  int kind = 0;
  for (const auto& [name, entry] : job.census().map()) {
    ++kind;
    for (const Value& layer : entry["layers"].list()) {
      const auto index = static_cast<std::size_t>(layer.number());
      if (job.measured_kinds.size() <= index) job.measured_kinds.resize(index + 1);
      job.measured_kinds[index] = static_cast<std::uint8_t>(kind);
    }
  }
}

std::string census_mismatch(const Job& job, const Value& entry) {
  return figures_for(job, entry) != nullptr ? "" : first_mismatch(job, entry);
}

const Value& census_entry(const Job& job, const BlockKey& key) {
  const Value& census = job.census();
  if (census.is_null()) return census;
  if (key.role != Role::layer) return census[key.role == Role::output ? "output" : "embedding"];
  if (key.measured != 0) return census.map()[key.measured - 1].second;
  if (const Value& own = census[key.kind->name]; !own.is_null()) return own;
  const Value& by_ffn = census[key.kind->find(Part::Slots::experts) != nullptr ? "moe" : "dense"];
  // Where several kinds list their layers, a name does not tell which of them another layer is.
  const auto lists = [](const auto& kind) { return kind.second["layers"].is_list(); };
  const bool is_ambiguous =
      by_ffn["layers"].is_list() && std::ranges::count_if(census.map(), lists) > 1;
  return by_ffn.is_null() || is_ambiguous ? census["layer"] : by_ffn;
}

Outcome census_activations(Call& c) {
  const Value* figures = figures_for(c.job(), census_entry(c.job(), c.key()));
  if (figures == nullptr) return Outcome::pass;
  const auto parts = [&] { measured_activations(c, *figures); };
  if (c.key().role == Role::layer) {
    as_whole_layer(c, parts);
  } else if (c.key().role == Role::output) {
    c.scaled(1 + c.mtp_layers(), parts);
  } else {
    // The formula still places the table's gradient.
    c.call_overridden(1);
    parts();
  }
  return Outcome::done;
}

double measured_parameters(const Value& entry) {
  return entry["parameters"].number() + entry["parameters_tp"].number() +
         entry["parameters_routed"].number();
}

Outcome census_parameters(Call& c) {
  const Value& entry = census_entry(c.job(), c.key());
  if (figures_for(c.job(), entry) == nullptr) return Outcome::pass;
  const double measured = measured_parameters(entry);
  // Where the counts agree the formula stands, since it also knows each tensor's shape.
  if (measured == 0 || c.key().mtp || c.call_overridden(0) == measured) return Outcome::pass;
  c.emit_foreign(kMeasuredParameters, meaning::replicated, entry["parameters"].number());
  c.emit_foreign(kMeasuredParameters, meaning::dense, entry["parameters_tp"].number());
  c.emit_foreign(kMeasuredParameters, meaning::routed, entry["parameters_routed"].number());
  return Outcome::done;
}

}  // namespace memest
