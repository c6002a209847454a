#include "diagnosis/suspects.hpp"

#include "diagnosis/request.hpp"
#include "plan/plan.hpp"
#include "readers/catalog.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostSuspects = 3;
constexpr Count kMostDoublings = 64;

/// Nothing if the job cannot run so, or if its peak is then not the log's.
std::optional<Suspect> suspect_of(Engine& engine, Value::Map set, const Evidence& evidence) {
  try {
    if (engine.evaluate(changed_job(engine.model(), set), true)) return {};
  } catch (const InputError&) {
    return {};
  }
  const double peak = peak_of(engine, evidence.stage);
  if (peak < evidence.least || peak > evidence.most) return {};
  Suspect suspect{std::move(set), peak};
  if (evidence.failure != nullptr) suspect.tensors = tensors_like(*evidence.failure, engine);
  return suspect;
}

bool is_likelier(const Suspect& one, const Suspect& other) {
  return std::pair(one.tensors.empty(), one.peak) < std::pair(other.tensors.empty(), other.peak);
}

std::optional<Suspect> likeliest_multiple(Engine& engine, const Job& job, Field field,
                                          const Evidence& evidence) {
  // Far past the least peak, a run would have failed earlier, at some other request.
  constexpr double kFarPast = 2;
  std::optional<Suspect> best;
  for (Count times = 2; times <= kMostDoublings; times *= 2) {
    Value::Map set = {{info(field).name, job.number(field) * static_cast<double>(times)}};
    Value::Map whole = set;
    whole.emplace_back("micro_batches", job.micro_batches());
    std::optional<Suspect> found = suspect_of(engine, set, evidence);
    if (!found && field == Field::micro_batch) found = suspect_of(engine, whole, evidence);
    if (!found) continue;
    if (!best || (is_likelier(*found, *best) && found->peak < kFarPast * evidence.least))
      best = std::move(found);
  }
  return best;
}

}  // namespace

double peak_of(const Engine& engine, std::optional<int> stage) {
  if (stage && *stage < engine.job().pp()) return engine.stages()[*stage].peak();
  return std::ranges::max_element(engine.stages(), {}, &StageCost::peak)->peak();
}

std::vector<Suspect> find_suspects(const Engine& base, const Evidence& evidence,
                                   const std::vector<Difference>& differences) {
  Engine engine(base.model());
  const Value::Map logged = as_logged(differences);
  if (!logged.empty()) {
    if (const std::optional<Suspect> found = suspect_of(engine, logged, evidence)) return {*found};
  }
  std::vector<Suspect> suspects;
  const auto add = [&](std::optional<Suspect> found) {
    if (found && found->peak != peak_of(base, evidence.stage))
      suspects.push_back(std::move(*found));
  };
  for (const Field field : {Field::seq, Field::micro_batch})
    add(likeliest_multiple(engine, base.job(), field, evidence));
  const Value table = load_config("suspects.yaml");
  for (const Value& settings : table["suspects"].list()) {
    Value::Map set = settings.map();
    std::erase_if(set, [&](const auto& each) {
      return base.job().value(find_field(each.first).value_or(Field::name)) == each.second;
    });
    if (!set.empty()) add(suspect_of(engine, std::move(set), evidence));
  }
  std::ranges::stable_sort(suspects, is_likelier);
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  return suspects;
}

}  // namespace memest
