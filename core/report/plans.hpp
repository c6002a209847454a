#pragma once

#include "plan/balance.hpp"
#include "plan/largest.hpp"
#include "plan/remedies.hpp"
#include "plan/search.hpp"
#include "report/report.hpp"

// What `explain`, `max`, `search` and `balance` print.

namespace memest {

class Session;

/// The job that was planned for.
struct Planned {
  Session& session;
  const Model& model;
  const Estimate& estimate;
  Budget budget;
  /// A plugin rejects the job as it is stated, so the estimate is that of a plan.
  bool has_stand_in = false;

  bool fits() const {
    const Bytes need = budget.is_strict ? estimate.required_range[1] : estimate.required_bytes;
    return static_cast<double>(need) <= budget.bytes;
  }
};

/// Throws if the job has no capacity.
Planned planned_for(Evaluator& evaluator, Caution caution);

struct Searched {
  Planned job;
  SearchResult result;
  std::unique_ptr<Estimate> stand_in =
      {};  ///< The best plan's, where a plugin rejects the job's own.
};
/// `run` searches around the job that the engine holds, within the budget.
Searched search_for(Evaluator& evaluator, Caution caution,
                    const std::function<SearchResult(const Engine&, Budget budget)>& run);

/// A plan's `set` and its figures.
Value::Map plan_entries(const Planned& job, const Plan& plan);
/// The bytes that it needs, and whether that is tight.
std::string needs_text(const Planned& job, const Plan& plan);

Value paste_document(const Paste& paste);

/// None for a job that fits.
std::vector<Remedy> remedies_for(const Planned& job);
std::string remedies_text(const Planned& job, const std::vector<Remedy>& remedies);
Value remedies_document(const Planned& job, const std::vector<Remedy>& remedies);

std::string explain_text(const Planned& job, int stage, bool colour);
Value explain_document(const Planned& job, int stage);

std::string largest_text(const Planned& job, Field field, const Largest& largest);
Value largest_document(const Planned& job, const Largest& largest);

std::string search_text(const Planned& job, const SearchResult& result);
Value search_document(const Planned& job, const SearchResult& result);

std::string balance_text(const Planned& job, const BalancedPlans& plans);
Value balance_document(const Planned& job, const BalancedPlans& plans);

}  // namespace memest
