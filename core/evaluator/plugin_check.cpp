#include "evaluator/plugin_check.hpp"

#include <filesystem>
#include <future>
#include <random>

#include "estimate/engine.hpp"
#include "evaluator/builtins.hpp"
#include "hooks/elf.hpp"
#include "readers/catalog.hpp"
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

/// One model for each runtime, so that one instance of the plugin sees many jobs, as in a search.
std::deque<Model> sample_models(const Plugin& plugin, const Value& base) {
  std::deque<Model> models;
  for (const std::string& runtime : choice_names(kRuntimes)) {
    Spec spec(builtin_registry());
    read_document(merged(base, Value::Map{{"runtime", runtime},
                                          {"name", plugin.models.empty() ? plugin.id
                                                                         : plugin.models.front()}}),
                  "a sample job", {}, spec);
    Extensions extensions{.schedules = schedule_names()};
    std::vector<Hook> hooks = {instantiate(plugin, extensions, spec.documents)};
    models.emplace_back(spec, load_runtime(spec.job().runtime()), load_device(spec),
                        std::move(hooks), std::move(extensions));
  }
  return models;
}

void add_samples(const Model& model, const Value& data, std::vector<Sample>& samples) {
  std::vector<std::string> schedules = model.extensions().schedules;
  schedules.erase(schedules.begin() + 1, schedules.begin() + std::ssize(schedule_names()));
  for (const Value& shape : data["models"].list()) {
    for (const Value& strategy : data["strategies"].list()) {
      const Value fields = merged(shape, strategy);
      Job job = model.stated();
      for (const auto& [name, value] : fields.map())
        job.assign(*find_field(name), value, level::first_file);
      for (const std::string& schedule : schedules) {
        job.assign(Field::schedule, schedule, level::first_file);
        // A plugin's own schedule may not serve several chunks or a single micro-batch.
        if (schedule == schedules.front() || (job.pp() > 1 && job.vpp() == 1))
          samples.push_back({&model, job});
      }
    }
  }
}

}  // namespace

PluginCheck check_plugin(const std::string& path) {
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
  if (plugin.models.empty())
    check.warnings.emplace_back("it lists no model, so only --hook applies it");

  const Value data = load_config("sample_jobs.yaml");
  const std::deque<Model> models = sample_models(plugin, data["base"]);
  std::vector<Sample> samples;
  for (const Model& model : models) add_samples(model, data, samples);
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
