#pragma once

#include <deque>

#include "plan/pulse.hpp"
#include "plan/space.hpp"

namespace memest {

struct SearchOptions {
  std::vector<Field> vary;  ///< Of `kSearchFields`.
  Budget budget;
  std::size_t top = 0;  ///< 0 for all.
  int threads = 1;      ///< 0 for one on each core.
  ProgressCallback progress;
  bool recommends = false;  ///< Also finds the fastest that is not tight, or else the least need.
  bool prunes = true;       ///< Else every strategy is priced in full, with the same plans.
  Cluster cluster = {};
};

/// Plans, packed, since a search may find millions. Each is unpacked as it
/// is read.
class FoundPlans {
 public:
  class Iterator {
   public:
    Iterator(const FoundPlans& plans, std::size_t index) : plans_(&plans), index_(index) {}
    Plan& operator*() { return current_ = (*plans_)[index_]; }
    void operator++() { ++index_; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }

   private:
    const FoundPlans* plans_;
    std::size_t index_;
    Plan current_;
  };

  /// `changes` are what the plan's `set` states.
  void add(const Plan& plan, const FieldChanges& changes);

  Plan operator[](std::size_t index) const;
  Plan front() const { return (*this)[0]; }
  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

 private:
  struct Entry {
    Plan figures;  // with an empty `set`
    std::size_t end_of_changes;
  };

  std::deque<Entry> entries_;
  std::deque<Field> fields_;
  std::deque<double> values_;
};

struct SearchResult {
  Count evaluated = 0;  ///< Priced, as far as the stage that decided.
  Count pruned = 0;     ///< Shown by a bound to be too slow or too large, and not priced.
  /// Where no strategy could be generated, it has the rules that stood in the way, with 0.
  std::map<std::string, Count> rejected;
  FoundPlans plans;  ///< Fastest first.
  // Only where the options ask for a recommendation.
  std::optional<Plan> recommended;
  double least_required = 0;  ///< Where nothing fits.
};

/// The fields of these names; without names, all that no option sets.
std::vector<Field> varied_fields(const Model& model, const std::vector<std::string>& names);

/// The fastest strategies for the devices and the global batch of the job that `base` holds. Each
/// is listed once, with its fastest tuning, unless nothing but tuning varies. The whole result is
/// the same on any number of threads.
SearchResult search(const Engine& base, const SearchOptions& options);

}  // namespace memest
