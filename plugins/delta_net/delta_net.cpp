// Linear attention, whose memory and time grow in step with the sequence. It serves any model that
// lists these parts.

#include "mixer.hpp"

namespace {

void setup(delta_net::Registry& registry) {
  const delta_net::Fields fields(registry);
  delta_net::add_delta_net(registry, fields);
  delta_net::add_kda(registry, fields);
  delta_net::add_lightning_attention(registry, fields);
  delta_net::add_ngram_embedding(registry, fields);
}

}  // namespace

MEMEST_PLUGIN("delta_net", "1.0", setup, nullptr)
