#pragma once

#include "job/device.hpp"

namespace memest {

/// Devices that communicate: so many, each this many ranks after the one before. Ranks lie in the
/// order tp, cp, dp, pp, and for the experts etp, ep.
struct Ranks {
  double count = 1;
  double stride = 1;
};

/// Seconds that collectives take on a cluster of nodes, which may be joined in racks. `bytes` is
/// the whole tensor on one device.
class Network {
 public:
  explicit Network(const Speeds& speeds) : speeds_(speeds) {}

  /// An all-gather or a reduce-scatter, on rings.
  double gather(double bytes, Ranks ranks) const;
  /// The same for weights or gradients, which go in large buckets and over trees. An all-reduce is
  /// two of them.
  double gather_in_buckets(double bytes, Ranks ranks) const;
  /// With `copies` above 1, so many rows come from each token, and a dispatcher sends a token only
  /// once to each device or domain that wants it.
  double all_to_all(double bytes, Ranks ranks, double copies = 1) const;
  /// From each member to the next, all at once.
  double send(double bytes, Ranks ranks) const;

 private:
  /// The widest level of the network that a group spans.
  const Speeds::Level& level_of(Ranks ranks) const;
  double transfer(double bytes, Ranks ranks) const;

  const Speeds& speeds_;
};

}  // namespace memest
