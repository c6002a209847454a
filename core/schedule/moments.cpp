#include "schedule/moments.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

namespace memest {
namespace {

/// Moments cost the square of the chunks; past this a walk of the outline is quicker.
constexpr int kMostChunksForMoments = 16;

/// Calls `visit` as each step starts.
template <class Visit>
void replay(const Outline& outline, std::size_t chunks, Visit visit) {
  Moment now{.live = std::vector<int>(chunks), .has_gradients = std::vector<char>(chunks)};
  std::vector<int> released(chunks);
  for (const Step& step : outline) {
    const auto [pass, chunk] = step.action;
    now.action = step.action;
    now.micro_batch = released[chunk] + (pass == Pass::forward ? now.live[chunk] : 0);
    visit(step, now);
    if (pass == Pass::forward) now.live[chunk] += step.times();
    if (releases(pass)) {
      now.live[chunk] -= step.times();
      released[chunk] += step.times();
      now.has_gradients[chunk] = 1;
    }
    now.index += step.times();
  }
}

double action_peak(const Moment& moment, const ChunkBytes& chunk) {
  if (moment.action.pass == Pass::forward) return chunk.forward_peak;
  return moment.has_gradients[moment.action.chunk] != 0 ? chunk.backward_peak
                                                        : chunk.first_backward_peak;
}

/// Of two forwards or two backwards of one chunk: whether `a` holds at least what `b` does,
/// whatever the sizes.
bool covers(const Moment& a, const Moment& b) {
  const auto [pass, chunk] = b.action;
  if (pass != Pass::forward && a.has_gradients[chunk] != b.has_gradients[chunk]) return false;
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

  /// Moves out the ends that no other covers.
  void add_highest_to(std::vector<Moment>& moments) {
    std::vector<Moment*> highest;
    for (Moment& end : ends) {
      if (std::ranges::any_of(highest, [&](const Moment* kept) { return covers(*kept, end); }))
        continue;
      std::erase_if(highest, [&](const Moment* kept) { return covers(end, *kept); });
      highest.push_back(&end);
    }
    for (Moment* end : highest) moments.push_back(std::move(*end));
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

StageSchedule keep_outline(Outline outline, int chunks) {
  StageSchedule schedule;
  schedule.chunk_in_flight.resize(chunks);
  std::vector<int> live(chunks);
  Count in_all = 0;
  for (const Step& step : outline) {
    const auto [pass, chunk] = step.action;
    if (pass == Pass::backward_input) continue;
    const int change = pass == Pass::forward ? step.times() : -step.times();
    live[chunk] += change;
    in_all += change;
    if (pass != Pass::forward || step.skipped > 0) continue;
    schedule.in_flight =
        static_cast<int>(std::clamp<Count>(in_all, schedule.in_flight, kTooManyInFlight));
    schedule.chunk_in_flight[chunk] = std::max(schedule.chunk_in_flight[chunk], live[chunk]);
  }
  schedule.outline = std::move(outline);
  return schedule;
}

StageSchedule reduce(Outline outline, int chunks) {
  StageSchedule schedule = keep_outline(std::move(outline), chunks);
  if (chunks > kMostChunksForMoments) return schedule;
  std::vector<std::array<Line, 2>> lines(chunks);
  replay(std::exchange(schedule.outline, {}), chunks, [&](const Step& step, const Moment& now) {
    const auto [pass, chunk] = now.action;
    if (step.skipped == 0) lines[chunk][pass == Pass::forward ? 0 : 1].extend(now);
  });
  for (auto& passes : lines) {
    for (Line& line : passes) line.add_highest_to(schedule.moments);
  }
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

void walk(const Outline& outline, std::span<const ChunkBytes> chunks,
          const std::function<void(const Moment&, double)>& visit) {
  double live = 0;
  replay(outline, chunks.size(), [&](const Step& step, const Moment& now) {
    const auto [pass, index] = now.action;
    const ChunkBytes& chunk = chunks[index];
    if (step.skipped == 0) visit(now, live + action_peak(now, chunk));
    const double saved = step.times() * chunk.saved;
    if (pass == Pass::forward) live += saved;
    if (releases(pass)) live += (now.has_gradients[index] != 0 ? 0 : chunk.gradients) - saved;
  });
}

double highest(const StageSchedule& schedule, std::span<const ChunkBytes> chunks, Moment* when) {
  double most = -1;
  for (const Moment& moment : schedule.moments) {
    const double bytes = bytes_at(moment, chunks);
    if (bytes <= most) continue;
    most = bytes;
    if (when != nullptr) *when = moment;
  }
  if (schedule.outline.empty()) return most;
  // A moment is as long as the chunks are many, so it is copied once, in a second walk.
  Count index = 0;
  walk(schedule.outline, chunks, [&](const Moment& now, double bytes) {
    if (bytes > most) index = now.index;
    most = std::max(most, bytes);
  });
  if (when == nullptr) return most;
  walk(schedule.outline, chunks, [&](const Moment& now, double) {
    if (now.index == index) *when = now;
  });
  return most;
}

}  // namespace memest
