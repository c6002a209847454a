#pragma once

#include "estimate/overhead.hpp"
#include "pricing/term.hpp"

// A preference or RL step has several phases. In each, one model runs while the others wait on the
// device or on the host.

namespace memest {

class Engine;
struct StageCost;

struct Phase {
  const char* name;
  const Engine* runner;      ///< Whose passes it runs; null while an inference engine does.
  std::vector<Term> beside;  ///< What the other models hold meanwhile.
  double peak = 0;
  double outside_pool = 0;  ///< The part of it that an inference engine manages itself.
};

/// The models beside the policy, which is the one that an engine is asked about.
class Phases {
 public:
  explicit Phases(const Engine& policy);
  Phases(const Phases&) = delete;
  Phases& operator=(const Phases&) = delete;
  ~Phases();

  /// Takes the job as it was stated, once the policy is resolved.
  Check resolve(const Job& stated, bool keeps_names);
  Check price();
  /// Adds the other models, and their phases, to a stage that holds the policy's own figures.
  void add_to(int stage, const Overhead& overhead, StageCost& cost) const;

  /// How many sequences of the full length the rollout's cache holds; nothing without a rollout.
  std::optional<double> cached_sequences() const;
  /// Why the inference engine would not start; null if it would.
  const char* refusal() const;

 private:
  Job companion(const Job& stated) const;
  Check resolve_one(std::unique_ptr<Engine>& engine, const Job& job, bool keeps_names) const;
  double engine_weights() const;
  /// The engine's share of the device, or its weights alone where no capacity is known.
  double engine_share() const;
  std::vector<Term> waiting(int stage, const Engine* runner, bool is_engine_awake) const;
  std::vector<Term> policy_in_flight(int stage) const;
  void add_rollout(int stage, std::vector<Phase>& phases) const;

  const Engine& policy_;
  std::unique_ptr<Engine> reference_;
  std::unique_ptr<Engine> critic_;
  std::unique_ptr<Engine> generator_;  // the policy itself, where no inference engine generates
};

}  // namespace memest
