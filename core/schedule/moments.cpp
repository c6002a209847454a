#include "schedule/moments.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace memest {
namespace {

/// Moments cost the square of the chunks; past this the plain walk is quicker.
constexpr int kMostChunksForMoments = 16;

bool releases(Pass pass) { return pass == Pass::backward || pass == Pass::backward_weight; }

/// Calls `visit` as each action starts.
template <class Visit>
void replay(const Actions& actions, std::size_t chunks, Visit visit) {
  Moment now{.live = std::vector<int>(chunks), .has_gradients = std::vector<char>(chunks)};
  std::vector<int> released(chunks);
  for (const Action action : actions) {
    const bool is_forward = action.pass == Pass::forward;
    now.action = action;
    now.micro_batch = released[action.chunk] + (is_forward ? now.live[action.chunk] : 0);
    visit(now);
    if (is_forward) ++now.live[action.chunk];
    if (releases(action.pass)) {
      --now.live[action.chunk];
      ++released[action.chunk];
      now.has_gradients[action.chunk] = 1;
    }
  }
}

double action_peak(const Moment& moment, const ChunkBytes& chunk) {
  if (moment.action.pass == Pass::forward) return chunk.forward_peak;
  return moment.has_gradients[moment.action.chunk] != 0 ? chunk.backward_peak
                                                        : chunk.first_backward_peak;
}

/// Whether `a` holds at least what `b` does, whatever the sizes.
bool covers(const Moment& a, const Moment& b) {
  const int chunk = b.action.chunk;
  const bool is_forward = b.action.pass == Pass::forward;
  if (a.action.chunk != chunk || (a.action.pass == Pass::forward) != is_forward) return false;
  if (!is_forward && a.has_gradients[chunk] != b.has_gradients[chunk]) return false;
  return std::ranges::equal(a.live, b.live, std::greater_equal()) &&
         std::ranges::equal(a.has_gradients, b.has_gradients, std::greater_equal());
}

/// Bytes are linear in the live counts, so a moment on the line between two others is never the
/// only highest. `stride` is the step by which the line last grew.
struct Line {
  std::vector<Moment> ends;
  std::vector<int> stride;

  void extend(const Moment& next) {
    if (!ends.empty() && ends.back().has_gradients == next.has_gradients) {
      const std::vector<int>& last = ends.back().live;
      if (last == next.live) return;
      bool straight = !stride.empty();
      stride.resize(last.size());
      for (std::size_t chunk = 0; chunk < last.size(); ++chunk) {
        const int step = next.live[chunk] - last[chunk];
        straight = straight && step == stride[chunk];
        stride[chunk] = step;
      }
      if (straight) {
        ends.back() = next;
        return;
      }
    } else {
      stride.clear();
    }
    ends.push_back(next);
  }
};

}  // namespace

double bytes_at(const Moment& moment, std::span<const ChunkBytes> chunks) {
  double bytes = action_peak(moment, chunks[moment.action.chunk]);
  for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    bytes += moment.live[chunk] * chunks[chunk].saved +
             moment.has_gradients[chunk] * chunks[chunk].gradients;
  }
  return bytes;
}

StageSchedule reduce(Actions actions, int chunks) {
  StageSchedule schedule;
  schedule.chunk_in_flight.resize(chunks);
  const bool keeps_moments = chunks <= kMostChunksForMoments;
  std::vector<std::array<Line, 2>> lines(keeps_moments ? chunks : 0);
  int live = 0;
  replay(actions, chunks, [&](const Moment& now) {
    const auto [pass, chunk] = now.action;
    if (keeps_moments) lines[chunk][pass == Pass::forward ? 0 : 1].extend(now);
    if (releases(pass)) --live;
    if (pass != Pass::forward) return;
    schedule.in_flight = std::max(schedule.in_flight, ++live);
    schedule.chunk_in_flight[chunk] =
        std::max(schedule.chunk_in_flight[chunk], now.live[chunk] + 1);
  });
  for (auto& passes : lines) {
    for (Line& line : passes) {
      for (Moment& moment : line.ends) {
        const auto covers_it = [&](const Moment& kept) { return covers(kept, moment); };
        if (std::ranges::any_of(schedule.moments, covers_it)) continue;
        std::erase_if(schedule.moments, [&](const Moment& kept) { return covers(moment, kept); });
        schedule.moments.push_back(std::move(moment));
      }
    }
  }
  if (!keeps_moments) schedule.actions = std::move(actions);
  return schedule;
}

StageSchedule fixed_in_flight(std::vector<int> counts, bool accumulates) {
  StageSchedule schedule;
  schedule.in_flight = std::accumulate(counts.begin(), counts.end(), 0);
  Moment moment{.live = counts,
                .has_gradients = std::vector<char>(counts.size(), accumulates ? 1 : 0)};
  for (auto chunk = static_cast<int>(counts.size()) - 1; chunk >= 0; --chunk) {
    moment.action = {Pass::backward, chunk};
    schedule.moments.push_back(moment);
    Moment& forward = schedule.moments.emplace_back(moment);
    forward.action.pass = Pass::forward;
    --forward.live[chunk];
    moment.has_gradients[chunk] = 1;
  }
  schedule.chunk_in_flight = std::move(counts);
  return schedule;
}

void walk(const Actions& actions, std::span<const ChunkBytes> chunks,
          const std::function<void(const Moment&, double)>& visit) {
  double live = 0;
  replay(actions, chunks.size(), [&](const Moment& now) {
    const auto [pass, index] = now.action;
    const ChunkBytes& chunk = chunks[index];
    visit(now, live + action_peak(now, chunk));
    if (pass == Pass::forward) live += chunk.saved;
    if (releases(pass)) live += (now.has_gradients[index] != 0 ? 0 : chunk.gradients) - chunk.saved;
  });
}

double highest(const StageSchedule& schedule, std::span<const ChunkBytes> chunks, Moment* when) {
  double most = -1;
  const auto consider = [&](const Moment& moment, double bytes) {
    if (bytes <= most) return;
    most = bytes;
    if (when != nullptr) *when = moment;
  };
  for (const Moment& moment : schedule.moments) consider(moment, bytes_at(moment, chunks));
  if (!schedule.actions.empty()) walk(schedule.actions, chunks, consider);
  return most;
}

}  // namespace memest
