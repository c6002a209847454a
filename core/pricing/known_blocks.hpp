#pragma once

#include <unordered_map>

#include "pricing/block.hpp"

namespace memest {

/// Whether a block priced at its own position also holds at this one.
bool holds_at(const Block& block, const Position& position);

/// Finds a priced block that holds for a key and a position. A job has a few, which are searched in
/// turn, unless formulas ask for the stage or the micro-batches in flight: the rest are hashed.
class KnownBlocks {
 public:
  void add(const Block& block);
  /// Null if there is none.
  const Block* find(const BlockKey& key, const Position& position) const;
  const Block* latest() const { return blocks_.empty() ? nullptr : blocks_.back(); }
  void clear();
  void drop_readers_of_carried_field();

 private:
  std::vector<const Block*> blocks_;
  std::unordered_multimap<std::size_t, const Block*> hashed_;
  std::vector<Bits> dependences_;  // each `depends_on` among the hashed
};

}  // namespace memest
