#pragma once

#include "plan/balance.hpp"
#include "plan/fewest.hpp"
#include "plan/largest.hpp"
#include "plan/remedies.hpp"
#include "plan/search.hpp"
#include "report/report.hpp"

// What `explain`, `max`, `min`, `search` and `balance` print.

namespace memest {

class Session;

/// The job that was planned for.
struct Planned {
  Session& session;
  const Model& model;
  const Estimate& estimate;
  Budget budget;
  /// The job cannot be priced as it is stated, so the estimate is that of a plan.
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
  std::unique_ptr<Estimate> stand_in = {};  ///< The best plan's, where the job has none.
};
/// `run` searches around the job that the engine holds, within the budget.
Searched search_for(Evaluator& evaluator, Caution caution,
                    const std::function<SearchResult(const Engine&, Budget budget)>& run);

/// A plan's `set` and its figures.
Value::Map plan_entries(const Planned& job, const Plan& plan);
/// The bytes that it needs, and whether that is tight.
std::string needs_text(const Planned& job, const Plan& plan);

bool is_tight(const Planned& job, const Plan& plan);
std::string budget_text(const Planned& job);
std::string seconds_text(const Planned& job, const Plan& plan);
/// The notes of the planned job, which need not be those of the job as it was stated.
std::string notes_of(const Planned& job, const Value::Map& set);

Value paste_document(const Paste& paste);
/// What to change in the user's files to get the plan.
std::string paste_text(const Planned& job, const Plan& plan);
Value plan_paste(const Planned& job, const Plan& plan);

/// None for a job that fits.
std::vector<Remedy> remedies_for(const Planned& job);
std::string remedies_text(const Planned& job, const std::vector<Remedy>& remedies);
Value remedies_document(const Planned& job, const std::vector<Remedy>& remedies);
/// For a command that found nothing within its own fields.
std::string other_remedies(const Planned& job);

std::string explain_text(const Planned& job, int stage, bool colour);
Value explain_document(const Planned& job, int stage);

std::string largest_text(const Planned& job, Field field, const Largest& largest);
Value largest_document(const Planned& job, const Largest& largest);

std::string search_text(const Planned& job, const SearchResult& result);
Value search_document(const Planned& job, const SearchResult& result);

std::string fewest_text(const Planned& job, const Fewest& fewest);
Value fewest_document(const Planned& job, const Fewest& fewest);

std::string balance_text(const Planned& job, const BalancedPlans& plans);
Value balance_document(const Planned& job, const BalancedPlans& plans);

}  // namespace memest
