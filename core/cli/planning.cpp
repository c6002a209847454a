// The commands that look for a job that fits.

#include <chrono>
#include <numeric>

#include "cli/request.hpp"
#include "report/plans.hpp"

namespace memest {
namespace {

Caution caution_of(const Request& request) {
  return {static_cast<double>(request.size("margin")), request.has("strict")};
}

Exit exit_for(bool found) { return found ? Exit::done : Exit::does_not_fit; }

/// A log of the run has no status line, and so gets whole lines.
std::function<void(double)> search_progress(ProgressLine& progress) {
  if (progress.is_shown()) return [&progress](double done) { progress.set_share_done(done); };
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()](double done) mutable {
    if (Clock::now() - last < std::chrono::seconds(2)) return;
    last = Clock::now();
    log(Severity::progress, fmt::format("searched {:.0f}% of the layouts", 100 * done));
  };
}

std::vector<Field> varied_by(const Request& request, const Model& model) {
  return varied_fields(model, split(join(request.all("vary")), ", "));
}

/// Where the input counts no devices, its degrees must still have some to divide.
Evaluator evaluator_on_some_devices(const Request& request) {
  Evaluator evaluator(request.evaluator_options());
  const Job& job = session_of(evaluator).model().stated();
  if (job.is_stated(Field::devices) || job.is_stated(Field::dp)) return evaluator;
  const Count experts = job.ep() * (job.is_stated(Field::etp) ? job.etp() : job.tp());
  evaluator.set_strategy({{"devices", job.pp() * std::lcm(job.tp() * job.cp(), experts)}});
  return evaluator;
}

}  // namespace

Response explain_command(const Request& request) {
  Evaluator evaluator = request.evaluator();
  const Estimate& estimate = evaluator.estimate();
  Session& session = session_of(evaluator);
  const int stage = request.whole_number("stage").value_or(estimate.peak_stage);
  const Planned job = estimate.capacity || request.has("margin") || request.has("strict")
                          ? planned_for(evaluator, caution_of(request))
                          : Planned{session, session.model(), estimate, kLargestSize};
  return {request.print([&] { return explain_document(job, stage); },
                        [&] { return explain_text(job, stage, request.colour); })};
}

Response max_command(const Request& request) {
  Request rest = request;
  const std::string name = rest.words.empty() ? "" : rest.words.front();
  const Field field = find_field(name).value_or(Field::name);
  if (field != Field::seq && field != Field::micro_batch)
    refuse("`max` takes seq or micro_batch before the files, not {}", in_quotes(name));
  rest.words.erase(rest.words.begin());
  Evaluator evaluator = rest.evaluator();
  const Planned job = planned_for(evaluator, caution_of(request));
  const Engine& engine = session_of(evaluator).engine();
  const Largest largest = find_largest(
      engine, field, job.budget, [&](double done) { request.progress->set_share_done(done); });
  return {request.print([&] { return largest_document(job, largest); },
                        [&] { return largest_text(job, field, largest); }),
          exit_for(largest.plan.has_value())};
}

Response min_command(const Request& request) {
  Evaluator evaluator = request.calibrated(evaluator_on_some_devices(request));
  const Planned job = planned_for(evaluator, caution_of(request));
  const Fewest fewest = find_fewest_devices(
      job.session.engine(),
      {.vary = varied_by(request, job.model),
       .budget = job.budget,
       .threads = request.whole_number("threads").value_or(0),
       .progress = [&](double done) { request.progress->set_share_done(done); }});
  return {request.print([&] { return fewest_document(job, fewest); },
                        [&] { return fewest_text(job, fewest); }),
          exit_for(fewest.plan.has_value())};
}

Response search_command(const Request& request) {
  constexpr int kUsualTop = 10;
  Evaluator evaluator = request.evaluator();
  const Searched found =
      search_for(evaluator, caution_of(request), [&](const Engine& base, Budget budget) {
        return search(
            base, {.vary = varied_by(request, base.model()),
                   .budget = budget,
                   .top = static_cast<std::size_t>(request.whole_number("top").value_or(kUsualTop)),
                   .threads = request.whole_number("threads").value_or(0),
                   .progress = search_progress(*request.progress),
                   .recommends = true});
      });
  return {request.print([&] { return search_document(found.job, found.result); },
                        [&] { return search_text(found.job, found.result); }),
          exit_for(!found.result.plans.empty())};
}

Response balance_command(const Request& request) {
  Evaluator evaluator = request.evaluator();
  const Planned job = planned_for(evaluator, caution_of(request));
  const BalancedPlans plans =
      balance_both_ways(session_of(evaluator).engine(), job.budget,
                        [&](double done) { request.progress->set_share_done(done); });
  return {request.print([&] { return balance_document(job, plans); },
                        [&] { return balance_text(job, plans); }),
          exit_for(plans.best.fits)};
}

}  // namespace memest
