// The commands that look for a job that fits.

#include <chrono>
#include <thread>

#include "cli/request.hpp"
#include "evaluator/log.hpp"
#include "plan/remedies.hpp"
#include "report/plans.hpp"

namespace memest {
namespace {

Planned planned(const Request& request, Evaluator& evaluator) {
  const Estimate& estimate = evaluator.estimate();
  const Engine& engine = session_of(evaluator).engine();
  return {engine.model(), estimate,
          budget_of(engine.job(), static_cast<double>(request.size("margin")))};
}

/// For the commands that keep the job's degrees as they are.
void warn_if_refused(const Engine& engine) {
  if (const char* refusal = framework_refusal(engine))
    log(Severity::warning, fmt::format("the framework cannot run this strategy: {}", refusal));
}

Exit exit_for(bool found) { return found ? Exit::done : Exit::does_not_fit; }

/// The fields that a search varies: those of --vary, else all that no option sets.
std::vector<Field> varied_fields(const Request& request, const Model& model) {
  std::vector<Field> fields;
  std::vector<std::string> names;
  for (const Field field : kSearchFields) {
    names.emplace_back(info(field).name);
    if (!request.has("vary") && !is_set_by_option(model, field)) fields.push_back(field);
  }
  for (const std::string& name : split(join(request.all("vary")), ", ")) {
    const std::optional<Field> field = find_field(name);
    if (!field || std::ranges::count(kSearchFields, *field) == 0)
      refuse("--vary cannot take {}{}", in_quotes(name), suggestion_and_list(name, names));
    if (is_set_by_option(model, *field))
      refuse("{} is set by an option and named by --vary; leave one out", info(*field).name);
    fields.push_back(*field);
  }
  return fields;
}

std::function<void(double)> progress_lines() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()](double done) mutable {
    if (Clock::now() - last < std::chrono::seconds(2)) return;
    last = Clock::now();
    log(Severity::progress, fmt::format("searched {:.0f}% of the layouts", 100 * done));
  };
}

}  // namespace

Response explain_command(const Request& request) {
  Evaluator evaluator = request.evaluator();
  const Estimate& estimate = evaluator.estimate();
  const Engine& engine = session_of(evaluator).engine();
  const int stage = request.whole_number("stage").value_or(estimate.peak_stage);
  const Planned job = estimate.capacity || request.has("margin")
                          ? planned(request, evaluator)
                          : Planned{engine.model(), estimate, kLargestSize};
  std::vector<Plan> remedies;
  if (static_cast<double>(estimate.required_bytes) > job.budget)
    remedies = find_remedies(engine, job.budget);
  return {request.print([&] { return explain_document(job, stage, remedies); },
                        [&] { return explain_text(job, stage, remedies, request.colour); })};
}

Response max_command(const Request& request) {
  Request rest = request;
  const std::string name = rest.words.empty() ? "" : rest.words.front();
  const Field field = find_field(name).value_or(Field::name);
  if (field != Field::seq && field != Field::micro_batch)
    refuse("`max` takes seq or micro_batch before the files, not {}", in_quotes(name));
  rest.words.erase(rest.words.begin());
  Evaluator evaluator = rest.evaluator();
  const Planned job = planned(request, evaluator);
  const Engine& engine = session_of(evaluator).engine();
  warn_if_refused(engine);
  const Largest largest = find_largest(engine, field, job.budget);
  return {request.print([&] { return largest_document(job, largest); },
                        [&] { return largest_text(job, field, largest); }),
          exit_for(largest.plan.has_value())};
}

Response search_command(const Request& request) {
  constexpr int kUsualTop = 10;
  constexpr int kMostThreads = 256;
  Evaluator evaluator = request.evaluator();
  const Planned job = planned(request, evaluator);
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  const int threads = request.whole_number("threads").value_or(0);
  const SearchResult result =
      search(session_of(evaluator).engine(),
             {.vary = varied_fields(request, job.model),
              .budget = job.budget,
              .top = static_cast<std::size_t>(request.whole_number("top").value_or(kUsualTop)),
              .threads = std::min(threads > 0 ? threads : cores, kMostThreads),
              .progress = progress_lines()});
  return {request.print([&] { return search_document(job, result); },
                        [&] { return search_text(job, result); }),
          exit_for(!result.plans.empty())};
}

Response balance_command(const Request& request) {
  Evaluator evaluator = request.evaluator();
  const Planned job = planned(request, evaluator);
  const Engine& engine = session_of(evaluator).engine();
  warn_if_refused(engine);
  const Balance best = balance(engine, job.budget);
  std::optional<Balance> expressible;
  if (best.fits && !can_express(engine.job(), best.cells))
    expressible = balance_expressibly(engine, job.budget);
  return {request.print([&] { return balance_document(job, best, expressible); },
                        [&] { return balance_text(job, best, expressible); }),
          exit_for(best.fits)};
}

}  // namespace memest
