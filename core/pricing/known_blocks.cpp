#include "pricing/known_blocks.hpp"

#include <bit>

namespace memest {
namespace {

constexpr std::size_t kSearchedInTurn = 32;

std::size_t hash_of(const BlockKey& key, const Position& position, Bits depends_on) {
  std::size_t hash = std::hash<const LayerKind*>()(key.kind);
  const auto mix = [&](std::size_t value) { hash = hash * 1'000'003 + value; };
  mix(index_of(key.role));
  mix(key.measured);
  mix(key.rebuilt_before);
  mix(key.ops);
  for (Bits left = depends_on; left != 0; left &= left - 1) mix(position[std::countr_zero(left)]);
  return hash;
}

}  // namespace

bool holds_at(const Block& block, const Position& position) {
  for (Bits left = block.depends_on; left != 0; left &= left - 1) {
    const auto where = static_cast<std::size_t>(std::countr_zero(left));
    if (block.position[where] != position[where]) return false;
  }
  return true;
}

void KnownBlocks::add(const Block& block) {
  blocks_.push_back(&block);
  if (blocks_.size() <= kSearchedInTurn) return;
  hashed_.emplace(hash_of(block.key, block.position, block.depends_on), &block);
  if (std::ranges::count(dependences_, block.depends_on) == 0)
    dependences_.push_back(block.depends_on);
}

const Block* KnownBlocks::find(const BlockKey& key, const Position& position) const {
  const auto holds = [&](const Block* block) {
    return block->key == key && holds_at(*block, position);
  };
  for (std::size_t index = std::min(blocks_.size(), kSearchedInTurn); index > 0; --index) {
    if (holds(blocks_[index - 1])) return blocks_[index - 1];
  }
  for (const Bits depends_on : dependences_) {
    const auto [first, last] = hashed_.equal_range(hash_of(key, position, depends_on));
    for (auto entry = first; entry != last; ++entry) {
      if (holds(entry->second)) return entry->second;
    }
  }
  return nullptr;
}

void KnownBlocks::clear() {
  blocks_.clear();
  if (hashed_.empty()) return;
  hashed_.clear();
  dependences_.clear();
}

void KnownBlocks::drop_readers_of_carried_field() {
  std::erase_if(blocks_, [](const Block* block) { return block->read_carried_field; });
  if (hashed_.empty()) return;
  const std::vector<const Block*> kept = blocks_;
  clear();
  for (const Block* block : kept) add(*block);
}

}  // namespace memest
