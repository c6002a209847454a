#include "pricing/network.hpp"

#include <algorithm>
#include <cmath>

namespace memest {
namespace {

/// The group's members in one node or rack.
double members_in(const Speeds::Level& level, Ranks ranks) {
  return std::clamp(std::floor(level.devices / ranks.stride), 1.0, ranks.count);
}

/// The share of a token's rows that remain when each of `places` gets the token at most once.
double distinct_share(double places, double copies) {
  return copies > 1 ? places * (1 - std::pow(1 - 1 / places, copies)) / copies : 1;
}

}  // namespace

const Speeds::Level& Network::level_of(Ranks ranks) const {
  const double reach = ranks.count * ranks.stride;
  if (reach <= speeds_.node.devices) return speeds_.node;
  return reach <= speeds_.rack.devices ? speeds_.rack : speeds_.fabric;
}

/// Past a rack, the data moves inside it, and then leaves over every member's own link.
double Network::transfer(double bytes, Ranks ranks) const {
  const Speeds::Level& level = level_of(ranks);
  const double near = &level == &speeds_.fabric ? members_in(speeds_.rack, ranks) : 1;
  return bytes * (1 - 1 / near) / speeds_.rack.bandwidth +
         bytes * (1 / near - 1 / ranks.count) / level.bandwidth;
}

double Network::gather(double bytes, Ranks ranks) const {
  if (ranks.count <= 1 || bytes == 0) return 0;
  return (ranks.count - 1) * level_of(ranks).latency + transfer(bytes, ranks);
}

double Network::gather_in_buckets(double bytes, Ranks ranks) const {
  if (ranks.count <= 1 || bytes == 0) return 0;
  return std::ceil(std::log2(ranks.count)) * level_of(ranks).latency + transfer(bytes, ranks);
}

double Network::all_to_all(double bytes, Ranks ranks, double copies) const {
  if (ranks.count <= 1 || bytes == 0) return 0;
  const Speeds::Level& level = level_of(ranks);
  const double near = members_in(speeds_.rack, ranks);
  const double inner = (&level == &speeds_.node ? level : speeds_.rack).bandwidth;
  const double inside = bytes * distinct_share(ranks.count, copies) * (near - 1) /
                        (copies > 1 ? near : ranks.count) / inner;
  const double outside = bytes * distinct_share(ranks.count / near, copies) *
                         (1 - near / ranks.count) / level.bandwidth;
  return level.latency + std::max(inside, outside);
}

double Network::send(double bytes, Ranks ranks) const {
  const Speeds::Level& level = level_of(ranks);
  return ranks.count > 1 ? level.latency + bytes / level.bandwidth : 0;
}

}  // namespace memest
