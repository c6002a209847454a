#pragma once

#include "plan/balance.hpp"
#include "plan/largest.hpp"
#include "plan/search.hpp"
#include "report/report.hpp"

// What `explain`, `max`, `search` and `balance` print.

namespace memest {

/// The job that was planned for.
struct Planned {
  const Model& model;
  const Estimate& estimate;
  double budget;
};

/// Throws if the job has no capacity.
Planned planned_for(Evaluator& evaluator, double margin);

struct Searched {
  Planned job;
  SearchResult result;
  std::unique_ptr<Estimate> stand_in =
      {};  ///< The best plan's, where a plugin rejects the job's own.
};
/// `run` searches around the job that the engine holds, within the budget.
Searched search_for(Evaluator& evaluator, double margin,
                    const std::function<SearchResult(const Engine&, double budget)>& run);

/// A plan's `set` and its figures.
Value::Map plan_entries(const Planned& job, const Plan& plan);
/// The bytes that it needs, and whether that is tight.
std::string needs_text(const Planned& job, const Plan& plan);

std::string explain_text(const Planned& job, int stage, const std::vector<Plan>& remedies,
                         bool colour);
Value explain_document(const Planned& job, int stage, const std::vector<Plan>& remedies);

std::string largest_text(const Planned& job, Field field, const Largest& largest);
Value largest_document(const Planned& job, const Largest& largest);

std::string search_text(const Planned& job, const SearchResult& result);
Value search_document(const Planned& job, const SearchResult& result);

std::string balance_text(const Planned& job, const BalancedPlans& plans);
Value balance_document(const Planned& job, const BalancedPlans& plans);

}  // namespace memest
