// What `search` and `min devices` print.

#include "estimate/summary.hpp"
#include "report/plans.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

/// The time model cannot tell plans apart that lie this close; docs/planning.md has its error.
constexpr double kTieShare = 0.10;

/// Gives plans, fastest first, their places. One that ties with a place's first plan shares it.
class Ranking {
 public:
  Count rank(const Plan& plan) {
    ++seen_;
    if (plan.seconds > leader_seconds_ * (1 + kTieShare)) {
      leader_seconds_ = plan.seconds;
      place_ = seen_;
    }
    return place_;
  }

 private:
  Count seen_ = 0;
  Count place_ = 1;
  double leader_seconds_ = 0;
};

struct Column {
  Field field;
  const char* heading;
};
constexpr std::array kStrategyColumns = {Column{Field::tp, "tp"},
                                         Column{Field::pp, "pp"},
                                         Column{Field::vpp, "vpp"},
                                         Column{Field::cp, "cp"},
                                         Column{Field::ep, "ep"},
                                         Column{Field::etp, "etp"},
                                         Column{Field::micro_batch, "batch"},
                                         Column{Field::sequence_parallel, "sp"},
                                         Column{Field::sharding, "sharding"},
                                         Column{Field::recompute, "recompute"}};

/// The rest of a plan's strategy, in words.
std::vector<std::string> tunings_of(const Job& job, const Value& set) {
  const auto is_on = [&](Field field) {
    const Value& planned = set[info(field).name];
    return (planned.is_null() ? job.value(field) : planned) == Value(true);
  };
  std::vector<std::string> words;
  if (is_on(Field::overlap_ep)) words.emplace_back("the experts' exchange overlaps other work");
  const Value& stages = set["pp"];
  const bool has_pipeline = (stages.is_null() ? job.number(Field::pp) : stages.number()) > 1;
  if (has_pipeline && is_on(Field::embedding_takes_slot))
    words.emplace_back("a layer less beside the embedding");
  if (has_pipeline && is_on(Field::output_takes_slot))
    words.emplace_back("a layer less beside the output");
  if (const Value& ops = set[info(Field::recompute_ops).name]; !ops.is_null())
    words.push_back("recomputes " + to_text(ops));
  return words;
}

/// Plans, each after its mark. Their tunings are letters, which a legend explains.
std::string plan_rows(const Planned& job, const std::vector<std::pair<std::string, Plan>>& plans) {
  std::vector<Field> shown;
  std::vector<Row> rows = {{"", "step", "needs"}};
  for (const auto& [field, heading] : kStrategyColumns) {
    if (Value(plans.front().second.set)[info(field).name].is_null()) continue;
    if (field == Field::ep && job.estimate.job["experts"].number() <= 1) continue;
    shown.push_back(field);
    rows[0].emplace_back(heading);
  }
  std::vector<std::string> tunings;
  const auto letter = [](auto index) { return std::string(1, static_cast<char>('a' + index)); };
  for (const auto& [mark, plan] : plans) {
    Row row = {mark, seconds_text(job, plan), needs_text(job, plan)};
    const Value set = plan.set;
    for (const Field field : shown) row.push_back(to_text(set[info(field).name]));
    row.emplace_back();
    for (const std::string& tuning : tunings_of(job.model.stated(), set)) {
      add_once(tunings, tuning);
      row.back() += letter(std::ranges::find(tunings, tuning) - tunings.begin());
    }
    rows.push_back(std::move(row));
  }
  rows[0].emplace_back(tunings.empty() ? "" : "with");
  std::string text = columns(rows, "l" + std::string(rows[0].size() - 2, 'r') + "l");
  for (std::size_t index = 0; index < tunings.size(); ++index)
    text += (index == 0 ? "\n" : "") + wrapped(letter(index) + ": ", tunings[index]);
  return text;
}

std::string ranked_rows(const Planned& job, const SearchResult& result) {
  std::vector<std::pair<std::string, Plan>> plans;
  Ranking ranking;
  bool is_marked = !result.recommended;
  for (const Plan& plan : result.plans) {
    const bool is_recommended = !is_marked && plan.set == result.recommended->set;
    is_marked = is_marked || is_recommended;
    plans.emplace_back(fmt::format("{}{}", ranking.rank(plan), is_recommended ? "*" : ""), plan);
  }
  if (!is_marked) plans.emplace_back("*", *result.recommended);
  return plan_rows(job, plans);
}

std::string recommendation_text(const Planned& job, const SearchResult& result) {
  if (!result.recommended) return "Every plan that fits is tight. The lines below are the first's.";
  if (!is_tight(job, result.plans.front())) return "* is recommended.";
  if (!job.estimate.step_seconds) return "* is recommended: the fastest plan that is not tight.";
  return fmt::format(
      "* is recommended: the fastest plan that is not tight, {:.1f}% behind the first.",
      100 * (result.recommended->seconds / result.plans.front().seconds - 1));
}

std::string rejection_rows(const SearchResult& result) {
  std::vector<std::pair<std::string, Count>> reasons(result.rejected.begin(),
                                                     result.rejected.end());
  std::ranges::stable_sort(reasons, std::greater(), &std::pair<std::string, Count>::second);
  std::vector<Row> rows;
  rows.reserve(reasons.size());
  for (const auto& [reason, count] : reasons)
    rows.push_back({"", count > 0 ? std::to_string(count) : "", reason});
  return rows.empty() ? "" : "\nRejected:\n" + columns(rows, "lrl");
}

/// For a job that cannot be priced as it is stated. Says whether it still gives a search its
/// devices and its batch.
bool resolve_stand_in(Engine& engine) {
  const Model& model = engine.model();
  try {
    if (!engine.resolve(model.stated())) {
      engine.price();
      return false;
    }
    // Unless it is stated, etp follows tp, and may so leave too few devices for ep.
    return model.runtime().tunes(Field::etp) && !model.stated().is_stated(Field::etp) &&
           !engine.resolve(changed_job(model, {{"etp", 1}}));
  } catch (const Rejection&) {
    return true;  // Both are known by the time that a plugin rejects it.
  }
}

std::string nodes_text(const Fewest& fewest) {
  if (fewest.in_whole_nodes == 0 || fewest.in_whole_nodes == fewest.devices) return "";
  return wrapped("", fmt::format("The fewest that fill whole nodes are {0}, and `memest search "
                                 "--devices {0}` plans for those.",
                                 fewest.in_whole_nodes));
}

}  // namespace

Searched search_for(Evaluator& evaluator, Caution caution,
                    const std::function<SearchResult(const Engine&, Budget budget)>& run) {
  Session& session = session_of(evaluator);
  std::optional<Planned> own;
  try {
    own.emplace(planned_for(evaluator, caution));
  } catch (const InputError& error) {
    Engine engine(session.model());
    if (!resolve_stand_in(engine)) throw;
    const Budget budget = budget_of(engine.job(), caution);
    SearchResult result = run(engine, budget);
    if (result.plans.empty() ||
        engine.evaluate(changed_job(engine.model(), result.plans.front().set), true))
      throw;
    if (dynamic_cast<const Rejection*>(&error) != nullptr) session.warn(error.what());
    auto best = std::make_unique<Estimate>(summarize(engine));
    const Planned job{session, session.model(), *best, budget, true};
    return {job, std::move(result), std::move(best)};
  }
  return {*own, run(session.engine(), own->budget)};
}

std::string search_text(const Planned& job, const SearchResult& result) {
  const Count strategies = result.evaluated + result.pruned;
  if (result.evaluated == 0) return "No strategy can run.\n" + rejection_rows(result);
  if (result.plans.empty()) {
    return wrapped("",
                   fmt::format("None of {} strategies fits in {}; the smallest needs {}.",
                               strategies, budget_text(job), format_size(result.least_required))) +
           rejection_rows(result) + other_remedies(job);
  }
  const Plan chosen = result.recommended.value_or(result.plans.front());
  const std::string heading =
      strategies == 1
          ? fmt::format("There is one strategy, and it fits in {}.\n", budget_text(job))
          : wrapped(
                "",
                fmt::format(
                    "Of {} strategies, these are the fastest that fit in {}. Plans within {:.0f}% "
                    "share a rank, since the estimate of time cannot tell them apart.",
                    strategies, budget_text(job), 100 * kTieShare));
  return heading + "\n" + ranked_rows(job, result) + "\n" +
         wrapped("", recommendation_text(job, result)) + paste_text(job, chosen) +
         notes_of(job, chosen.set);
}

Value search_document(const Planned& job, const SearchResult& result) {
  Value::List results;
  Ranking ranking;
  for (const Plan& plan : result.plans) {
    Value::Map entries = plan_entries(job, plan);
    entries.emplace_back("rank", ranking.rank(plan));
    results.emplace_back(std::move(entries));
  }
  Value recommended;
  if (result.recommended) {
    Value::Map entries = plan_entries(job, *result.recommended);
    entries.emplace_back("paste", plan_paste(job, *result.recommended));
    recommended = std::move(entries);
  }
  return Value::Map{
      {"schema", kSchema},
      {"evaluated", result.evaluated},
      {"pruned", result.pruned},
      {"rejected", Value::Map(result.rejected.begin(), result.rejected.end())},
      {"results", std::move(results)},
      {"paste", result.plans.empty() ? Value() : plan_paste(job, result.plans.front())},
      {"recommended", recommended}};
}

std::string fewest_text(const Planned& job, const Fewest& fewest) {
  if (!fewest.plan) {
    return wrapped("", fmt::format("No strategy fits in {} on up to {} devices. `memest explain` "
                                   "says what takes the room.",
                                   budget_text(job), kMostDevicesTried)) +
           other_remedies(job);
  }
  const Plan& plan = *fewest.plan;
  const char* caution = is_tight(job, plan) ? " Every plan on so few is tight; --strict gives the "
                                              "fewest with room to spare."
                                            : "";
  return wrapped("", fmt::format("It takes {} {} of {}.{}", fewest.devices,
                                 fewest.devices == 1 ? "device" : "devices",
                                 format_size(job.budget.bytes), caution)) +
         nodes_text(fewest) + "\n" + plan_rows(job, {{"", plan}}) +
         fmt::format("\nHave your launcher start {} {} in all.\n", fewest.devices,
                     fewest.devices == 1 ? "process" : "processes") +
         paste_text(job, plan) + notes_of(job, plan.set);
}

Value fewest_document(const Planned& job, const Fewest& fewest) {
  Value::Map entries = fewest.plan ? plan_entries(job, *fewest.plan) : Value::Map{{"set", Value()}};
  entries.insert(entries.begin(), {"schema", kSchema});
  entries.emplace_back("step", fewest.plan ? 1 : 0);
  entries.emplace_back("paste", fewest.plan ? plan_paste(job, *fewest.plan) : Value());
  return entries;
}

}  // namespace memest
