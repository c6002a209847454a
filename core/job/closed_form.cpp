#include "job/closed_form.hpp"

#include "job/quantities.hpp"

namespace memest {

int closed_form_in_flight(const Job& job, const Schedule& schedule, int stage, int chunk) {
  const auto full = static_cast<int>(std::min(job.pp(), job.micro_batches()));
  const bool is_last = chunk == job.vpp() - 1;
  const int pieces = schedule.splits_sequence ? static_cast<int>(seq_chunks(job)) : 1;
  int last = full - stage + pieces - 1;
  if (schedule.order == Schedule::Order::gpipe) return static_cast<int>(job.pp());
  if (schedule.turns_back) return std::max(1, chunk == 0 ? 2 * full - 1 - stage : stage);
  if (job.vpp() == 1 || job.vpp_less_mem()) return std::max(1, is_last ? last : full);
  int extra = full - stage - 1;
  if (last > full) {
    --last;
    ++extra;
  } else if (last < full) {
    last += std::min(1, extra);
    extra = std::max(0, extra - 1);
  }
  if (stage == 0 && !schedule.splits_sequence) --extra;
  if (is_last) return std::max(1, last);
  return std::max(1, chunk == 0 ? full + extra : full);
}

}  // namespace memest
