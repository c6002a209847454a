#pragma once

#include <deque>

#include "pricing/call.hpp"
#include "pricing/churn.hpp"
#include "pricing/known_blocks.hpp"
#include "pricing/passes.hpp"
#include "pricing/timing.hpp"
#include "support/expression.hpp"

namespace memest {

/// A block with its terms folded.
struct PricedBlock : Block {
  double held = 0;
  double during_passes = 0;
  double between_steps = 0;
  double update_temp = 0;
  double gradients = 0;  ///< Those that appear in the first backward.
  double on_host = 0;
  double outside_pool = 0;
  double offloaded = 0;  ///< On the host, per micro-batch.
  double saved = 0;      ///< On the device, per micro-batch.
  BlockTime time;
  Churn churn;
  Profile forward;
  Profile first_backward;
  Profile backward;
};

/// Runs the formulas of one job, once for each distinct block.
class Pricer {
 public:
  /// `comm_place` is where `comm_expr` was stated.
  explicit Pricer(std::string comm_place) : comm_place_(std::move(comm_place)) {}

  /// Forgets the blocks that do not hold for the environment's job. All that it points to must
  /// outlive the calls that follow.
  void start(const Environment& environment);

  const PricedBlock& price(const BlockKey& key, const Position& position);
  /// The `rank` slots of a stage that holds these blocks.
  const PricedBlock& price_rank(const Position& position, std::span<const BlockRun> stage);
  /// Frees the latest blocks that no later call can be given again.
  void release_unshared();
  /// What a formula bound to schedule.micro_factor gives, if one answers.
  std::optional<int> micro_factor(const Position& position);
  /// What a slot gives for the first block of a type, with one micro-batch in flight.
  SlotValue value_of(Slot slot, LayerType type) const {
    Block outside{.key = {.role = Role::inputs}, .position = {0, 0, 0, 1}};
    return Call(environment_, outside).value_of(slot, type);
  }

 private:
  void keep_what_holds(const Job& job, bool may_carry_over);
  PricedBlock& fresh(const BlockKey& key, const Position& position);
  void price_state_and_activations(PricedBlock& block, Call& call);
  void combine_buffers(PricedBlock& block, const std::array<std::size_t, 5>& bounds);
  double apportion(const std::array<double, 4>& sizes, std::array<double, 4>& shares) const;
  [[noreturn]] void fail_comm_expr(const InputError& error) const;
  void fold(PricedBlock& block) const;

  std::string comm_place_;
  Environment environment_;
  std::optional<Job> priced_for_;  // empty where its blocks may not be carried over
  bool preallocates_gradients_ = false;
  Value comm_text_;
  std::optional<Expression> comm_expr_;
  std::deque<PricedBlock> blocks_;  // kept between jobs for their capacity
  std::size_t used_ = 0;
  KnownBlocks reusable_;
};

constexpr std::string_view kDefaultCommExpr = "max(dp, tp, cp) + ep";
Expression parse_comm_expr(std::string_view text);

}  // namespace memest
