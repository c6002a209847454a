#include "evaluator/plugin_check.hpp"

#include <filesystem>
#include <future>
#include <random>

#include "evaluator/session.hpp"
#include "hooks/elf.hpp"
#include "pricing/variables.hpp"
#include "readers/catalog.hpp"
#include "readers/document/document.hpp"
#include "readers/family.hpp"
#include "readers/formats.hpp"

namespace memest {
namespace {

constexpr int kCheckThreads = 4;
constexpr int kShuffledRounds = 20;

/// Every term that one evaluation emitted, with its slot.
using Answer = std::vector<std::pair<std::string_view, double>>;

struct Sample {
  const Model* model;
  Job job;
  Answer answer = {};
};

Answer answer_of(const Sample& sample) {
  Engine engine(*sample.model);
  Answer answer;
  try {
    if (engine.evaluate(sample.job)) return answer;
  } catch (const Rejection&) {
    return answer;
  }
  const auto add = [&](const Block& block) {
    for (const Parameter& parameter : block.parameters)
      answer.emplace_back("a params slot", parameter.count);
    for (const Work& work : block.work) answer.emplace_back(work.source->target, work.size);
    for (const Term& term : block.terms) {
      const bool is_own = term.source != nullptr && !term.source->is_builtin;
      answer.emplace_back(is_own ? std::string_view(term.source->target) : "its fields or formulas",
                          term.size);
    }
  };
  for (const Cell& cell : engine.cells()) {
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) add(*run.block);
  }
  for (const StageCost& stage : engine.stages()) {
    add(*stage.rank);
    answer.emplace_back("its schedule", stage.peak());
  }
  return answer;
}

void check_again(const Plugin& plugin, const Sample& sample, const char* how) {
  const Answer again = answer_of(sample);
  if (again == sample.answer) return;
  const auto differs = std::ranges::mismatch(again, sample.answer).in1;
  broken(plugin.path, fmt::format("{} gave another answer for the same job in {} calls; a callback "
                                  "must depend only on what it reads",
                                  differs == again.end() ? "it" : differs->first, how));
}

void check_shuffled(const Plugin& plugin, std::vector<Sample> samples, unsigned seed,
                    const char* how) {
  std::mt19937 random(seed);
  for (int round = 0; round < kShuffledRounds; ++round) {
    std::ranges::shuffle(samples, random);
    for (const Sample& sample : samples) check_again(plugin, sample, how);
  }
}

/// The entries that a plugin added. Building each finds the faults in its data.
template <class T>
std::vector<std::string> added_by(const Plugin& plugin, const Shelf<T>& shelf) {
  std::vector<std::string> names;
  for (const auto* entry : shelf.entries()) {
    if (!entry->origin.empty()) entry->get();
    if (entry->plugin_path == plugin.path) names.push_back(entry->name);
  }
  return names;
}

/// Fields that try each thing that the plugin added; the first try none.
std::vector<Value::Map> uses_of(const Plugin& plugin, const Registry& registry) {
  added_by(plugin, registry.families);
  added_by(plugin, registry.formats);
  added_by(plugin, registry.logs);
  std::vector<Value::Map> uses = {{}};
  for (const std::string& part : added_by(plugin, registry.parts))
    uses.push_back({{"layer_pattern", Value::List{part, "dense"}}});
  for (const std::string& name : added_by(plugin, registry.optimizers))
    uses.push_back({{"optimizer", name}});
  for (const std::string& name : added_by(plugin, registry.schedules))
    uses.push_back({{"schedule", name}});
  return uses;
}

void add_samples(const Plugin& plugin, const Model& model, const Value& data,
                 std::vector<Sample>& samples) {
  const std::vector<Value::Map> uses = uses_of(plugin, model.spec().registry());
  for (const Value& shape : data["models"].list()) {
    for (const Value& strategy : data["strategies"].list()) {
      for (const Value::Map& use : uses) {
        const Value fields = merged(merged(shape, strategy), use);
        Job job = model.stated();
        for (const auto& [name, value] : fields.map())
          job.assign(*find_field(name), value, level::first_file);
        // A plugin's own schedule may not serve several chunks or a single micro-batch.
        if (!job.schedule().actions || (job.pp() > 1 && job.vpp() == 1))
          samples.push_back({&model, job});
      }
    }
  }
}

/// Compares a job's result with the figures in the file beside it, if there is one.
int check_expected(const Plugin& plugin, const std::string& job, const Value& result) {
  const std::filesystem::path path = std::filesystem::path(job).replace_extension(".expected.yaml");
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return 0;
  Warnings ignored;
  const Value expected = parse_yaml(read_source(path.string()), ignored);
  if (!expected.is_map())
    refuse("{}: must map keys of the result to figures, as `parameters: 1000`", path.string());
  for (const auto& [key, figure] : expected.map()) {
    std::vector<std::string> keys;
    for (const auto& entry : result.map()) keys.push_back(entry.first);
    if (!contains(keys, key))
      refuse("{}: unknown key {}{}", figure.place(), in_quotes(key),
             suggestion_and_list(key, keys));
    const Value::List ends =
        figure.list().size() == 2 ? figure.list() : Value::List{figure, figure};
    const std::optional<double> low = parse_size(ends[0].text());
    const std::optional<double> high = parse_size(ends[1].text());
    if (!low || !high) refuse("{}: {} must be a figure, or [low, high]", figure.place(), key);
    const double actual = result[key].number();
    if (actual < *low || actual > *high)
      broken(plugin.path, fmt::format("{} of {} is {}, but {} expects {}", key, job,
                                      to_text(actual), figure.place(), to_text(figure)));
  }
  return static_cast<int>(expected.map().size());
}

/// A name in a table is otherwise looked up only when a file is read through it.
void check_table_names(const Plugin& plugin, const Value& table, const Extensions& extensions) {
  for (const char* list : {"fields", "read", "choices", "needs"}) {
    for (const auto& [name, value] : table[list].map()) {
      const std::string field = name.substr(name.find('.') + 1);
      if (find_variable(field, extensions)) continue;
      broken(plugin.path, fmt::format("{}: unknown field {}{}", value.place(), in_quotes(name),
                                      suggestion(field, variable_names(extensions))));
    }
  }
  for (const auto& [name, section] : table["sections"].map())
    check_table_names(plugin, section, extensions);
}

void check_tables(const Plugin& plugin, const Registry& registry, const Extensions& extensions) {
  for (const std::string& name : added_by(plugin, registry.families))
    check_table_names(plugin, registry.families.find(name)->data, extensions);
  for (const std::string& name : added_by(plugin, registry.formats))
    check_table_names(plugin, registry.formats.find(name)->data, extensions);
}

CheckedJob check_job(const Plugin& plugin, const std::string& file, Session& session) {
  const Estimate& estimate = session.estimate();
  const StageEstimate& highest = estimate.stages[estimate.peak_stage];
  const Value figures = Value::Map{{"parameters", estimate.parameters},
                                   {"trainable_parameters", estimate.trainable_parameters},
                                   {"peak_bytes", estimate.peak_bytes},
                                   {"required_bytes", estimate.required_bytes},
                                   {"resident_bytes", highest.resident_bytes},
                                   {"saved_bytes", highest.saved_bytes}};
  return {file, estimate.parameters, estimate.peak_bytes, check_expected(plugin, file, figures)};
}

}  // namespace

PluginCheck check_plugin(const std::string& path, const std::vector<std::string>& jobs,
                         EvaluatorOptions options) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored))
    refuse("{}: there is no such file; check the path", path);
  PluginCheck check{load_plugin(path), exported_symbols(path)};
  const Plugin& plugin = check.plugin;
  if (check.exports.size() > 1) {
    check.warnings.push_back(fmt::format(
        "it exports {} symbols besides {}; make them static, or build with memest_add_hook()",
        check.exports.size() - 1, kEntry));
    check.exports.resize(std::min<std::size_t>(check.exports.size(), 8));
  }

  options.hooks_dirs.push_back(path);
  std::deque<Session> sessions;
  std::vector<Sample> samples;
  for (const std::string& file : jobs) {
    options.files = {file};
    Session& session = sessions.emplace_back(options, Value());
    check.jobs.push_back(check_job(plugin, file, session));
    samples.push_back({&session.model(), session.model().stated()});
  }

  // One model for each runtime, so that one instance of the plugin sees many jobs, as in a search.
  const EvaluatorOptions forced{
      .hooks_dirs = options.hooks_dirs, .hooks = {plugin.id}, .no_hooks = true, .log_level = 0};
  const Value data = load_config("sample_jobs.yaml");
  const std::shared_ptr<const Registry> registry =
      sessions.emplace_back(forced, Value()).plugins().registry();
  check_tables(plugin, *registry, sessions.back().plugins().extensions_with({}));
  const std::vector<std::string> devices = added_by(plugin, registry->devices);
  for (const std::string& runtime : registry->runtimes.names()) {
    Value::Map own = {{"runtime", runtime},
                      {"name", plugin.models.empty() ? plugin.id : plugin.models.front()}};
    if (!devices.empty()) own.emplace_back("device", devices.front());
    add_samples(plugin, sessions.emplace_back(forced, merged(data["base"], own)).model(), data,
                samples);
  }
  if (plugin.models.empty() && !plugin.may_add_entries())
    check.warnings.emplace_back("it lists no model, so only --hook applies it");
  for (Sample& sample : samples) {
    sample.answer = answer_of(sample);
    check.priced += sample.answer.empty() ? 0 : 1;
    check_again(plugin, sample, "repeated");
  }
  if (check.priced == 0)
    check.warnings.emplace_back("it rejects every sample job, so its formulas were not tried");
  check_shuffled(plugin, samples, 0, "shuffled");
  std::vector<std::future<void>> threads;
  for (unsigned seed = 1; seed <= kCheckThreads; ++seed) {
    threads.push_back(std::async(std::launch::async, check_shuffled, std::cref(plugin), samples,
                                 seed, "threaded"));
  }
  for (std::future<void>& thread : threads) thread.get();
  return check;
}

}  // namespace memest
