#include "diagnosis/logged_job.hpp"

#include "plan/plan.hpp"
#include "readers/data/device_names.hpp"
#include "readers/logs.hpp"

namespace memest {
namespace {

/// The Trainer prints no count of devices, but its total batch implies one.
Value::Map settings_of(const Log& log) {
  Value::Map settings = log.settings.map();
  const double each = log.settings["micro_batch"].number() * log.settings["micro_batches"].number();
  const double whole = log.settings["global_batch"].number();
  if (log.settings["devices"].is_null() && each > 0 && whole > 0 && std::fmod(whole, each) == 0)
    settings.emplace_back("dp", whole / each);
  return settings;
}

bool is_left_open(const Job& job, Field field) {
  const auto is_open = [&](Field each) { return job.level_of(each) < level::first_file; };
  if (field == Field::devices || field == Field::dp)
    return is_open(Field::devices) && is_open(Field::dp);
  if (field == Field::vocab) return !job.is_set(field) && !job.is_set(Field::padded_vocab);
  // The first two follow from the rest, and the others from the model.
  return is_open(field) && field != Field::global_batch && field != Field::micro_batches &&
         field != Field::layers && field != Field::padded_vocab;
}

Value::Map limits_of(const Log& log, const Job& job) {
  // A cap on the pool binds only if it leaves the context its room.
  constexpr double kUsualContext = kGiB;
  if (job.level_of(Field::capacity) >= level::first_option) return {};
  if (log.allowed && *log.allowed + kUsualContext <= log.capacity.value_or(kLargestSize))
    return {{"capacity", *log.allowed}, {"capacity_caps_pool", true}};
  const bool has_own_cap = job.capacity_caps_pool() && job.is_set(Field::capacity) &&
                           job.level_of(Field::capacity) >= job.level_of(Field::device);
  if (!log.capacity || has_own_cap) return {};
  if (!job.capacity_caps_pool()) return {{"capacity", *log.capacity}};
  return {{"capacity", *log.capacity}, {"capacity_caps_pool", false}};
}

void raise_to(std::optional<double>& most, std::optional<double> figure) {
  if (figure) most = std::max(most.value_or(0), *figure);
}

void add_reading(const Figures& figures, Comparison& comparison) {
  raise_to(comparison.measured_peak, figures[Fact::max_allocated]);
  raise_to(comparison.measured_pool, figures[Fact::max_reserved]);
  raise_to(comparison.measured_pool, figures[Fact::reserved]);
  if (figures[Fact::reserved] && figures[Fact::device_used] > figures[Fact::reserved]) {
    raise_to(comparison.measured_outside, *figures[Fact::device_used] - *figures[Fact::reserved]);
  }
}

bool is_within_error(const Comparison& comparison, const Overhead& overhead) {
  const double error = agreed_error(comparison.peak);
  const double most = comparison.measured_peak ? comparison.peak * (1 + overhead.imbalance.high)
                                               : comparison.pool.high;
  const double measured = comparison.measured_peak.value_or(comparison.measured_pool.value_or(0));
  return measured >= comparison.peak - error && measured <= most + error;
}

/// `bare` is the stage without the optimizer's moments, which the first update creates.
std::optional<Comparison> compare_stage(const Log& log, const Engine& engine, int stage,
                                        const StageCost& bare) {
  const StageCost& cost = engine.stages()[stage];
  Comparison steady{.stage = stage, .peak = cost.peak()};
  Comparison early{.stage = stage, .lacks_moments = true, .peak = bare.in_passes};
  for (const LogReading& reading : log.readings) {
    const Figures& figures = reading.figures;
    if (figures[Fact::stage] != stage) continue;
    // In fp16 the first updates are skipped, until the loss scale has fallen far enough.
    const bool has_skipped =
        engine.job().precision() == Precision::mixed_fp16 &&
        figures[Fact::allocated].value_or(kLargestSize) < (cost.resident + bare.resident) / 2;
    const bool is_first = figures[Fact::iteration] == 1;
    if (is_first && !has_skipped) early.peak = std::max(bare.peak(), cost.in_update);
    add_reading(figures,
                (is_first || has_skipped) && bare.resident < cost.resident ? early : steady);
  }
  Comparison& found = steady.measured_peak || steady.measured_pool ? steady : early;
  if (!found.measured_peak && !found.measured_pool) return {};
  found.pool = Spread::of([&](double pool) { return pool + cost.graph_pool; },
                          engine.overhead().reserved(found.peak, cost.churn));
  found.agrees = is_within_error(found, engine.overhead());
  return found;
}

}  // namespace

double agreed_error(double peak) {
  constexpr double kShare = 0.05;
  constexpr double kWorkspaces = 64 * kMiB;
  return std::max(kShare * peak, kWorkspaces);
}

Log read_log_for(Session& session, const std::string& path) {
  if (path == "-" && contains(session.inputs().options.files, "-"))
    refuse("standard input cannot be both the log and a config; give one of them by its path");
  if (path.find('\0') != std::string::npos)
    refuse("the path {} holds a NUL character; remove it", in_quotes(path));
  return read_log(path, log_formats(session.inputs().spec.registry()));
}

Observed observed_in(const Log& log, const Spec& spec) {
  const Job& job = spec.job();
  Observed observed{.source = log.name, .limits = limits_of(log, job)};
  for (const auto& [name, value] : settings_of(log)) {
    const std::optional<Field> field = find_field(name);
    if (field && is_left_open(job, *field) && job.value(*field) != value)
      observed.implied.emplace_back(name, value);
  }
  if (!log.device_name.empty() && !job.is_set(Field::device)) {
    const std::vector<const Device*> named =
        devices_called(spec.registry().devices, log.device_name);
    if (named.size() == 1) observed.implied.emplace_back("device", named.front()->name);
  }
  return observed;
}

void observe_or_fall_back(Session& session, Observed observed, const Value& document) {
  if (!observed.implied.empty()) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : observed.implied)
      settings.push_back(fmt::format("{} {}", name, to_text(value)));
    Observed noted = observed;
    noted.notes.assumptions.push_back(
        fmt::format("what the log states and the job does not: {}", join(settings)));
    try {
      return session.observe(std::move(noted), document);
    } catch (const InputError&) {
      observed.implied.clear();  // they show up as differences
    }
  }
  session.observe(std::move(observed), document);
}

void assign_stages(Log& log, const Job* job) {
  const auto count = [&](Field field) {
    const Value& logged = log.settings[info(field).name];
    return logged.is_null() && job != nullptr ? job->number(field) : logged.number();
  };
  const double stages = count(Field::pp);
  const double devices = count(Field::devices);
  // Stages are the outermost axis of the ranks, unless Megatron is told to put dp there.
  const double stride = to_flag(log.arguments["use_tp_pp_dp_mapping"]).value_or(false)
                            ? std::max(1.0, count(Field::tp)) * std::max(1.0, count(Field::cp))
                            : std::floor(devices / std::max(1.0, stages));
  const auto assign = [&](Figures& figures) {
    const std::optional<double> rank = figures[Fact::rank];
    if (figures[Fact::stage] || stages < 1) return;
    if (stages == 1) figures.set(Fact::stage, 0);
    if (rank && *rank < devices && stride >= 1)
      figures.set(Fact::stage, std::fmod(std::floor(*rank / stride), stages));
  };
  for (LogReading& reading : log.readings) assign(reading.figures);
  for (Failure& failure : log.failures) assign(failure.figures);
}

std::vector<Difference> differences_of(const Log& log, const Job& job, const Estimate& estimate) {
  constexpr double kPadding = 0.01;
  std::vector<Difference> differences;
  for (const auto& [name, value] : settings_of(log)) {
    if (const std::optional<Field> field = find_field(name)) {
      // A model's table is often larger than its tokenizer.
      if (field != Field::vocab && field != Field::padded_vocab && job.value(*field) != value)
        differences.push_back({name, value, job.value(*field)});
    } else if (name.ends_with("parameters")) {
      const Bytes own = name == "parameters" ? estimate.parameters : estimate.trainable_parameters;
      if (std::abs(static_cast<double>(own) - value.number()) > kPadding * value.number())
        differences.push_back(
            {name, format_count(value.number()), format_count(static_cast<double>(own))});
    }
  }
  return differences;
}

Value::Map as_logged(const std::vector<Difference>& differences) {
  Value::Map fields;
  for (const Difference& difference : differences) {
    if (find_field(difference.name)) fields.emplace_back(difference.name, difference.in_log);
  }
  return fields;
}

std::string differences_text(const std::vector<Difference>& differences) {
  std::vector<std::string> parts;
  parts.reserve(differences.size());
  for (const auto& [name, in_log, in_job] : differences)
    parts.push_back(fmt::format("{} {} (the job has {})", name, to_text(in_log), to_text(in_job)));
  return join(parts);
}

std::vector<Comparison> compare_stages(const Log& log, const Engine& engine) {
  if (log.readings.empty()) return {};
  Engine bare(engine.model());
  const Engine& without_moments = try_plan(bare, {{"moment_bytes", 0}}) ? bare : engine;
  std::vector<Comparison> comparisons;
  for (int stage = 0; stage < engine.job().pp(); ++stage) {
    if (const auto found = compare_stage(log, engine, stage, without_moments.stages()[stage]))
      comparisons.push_back(*found);
  }
  return comparisons;
}

}  // namespace memest
