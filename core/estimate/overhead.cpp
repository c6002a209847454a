#include "estimate/overhead.hpp"

namespace memest {

void add_overhead(const Model& model, const Job& /*job*/, StageCost& cost) {
  for (std::size_t bound = 0; bound < cost.required.size(); ++bound) {
    cost.required[bound] = std::ceil(cost.peak() * (1 + model.runtime().allocator_slack[bound]));
  }
  cost.reserved = cost.required[1];
}

}  // namespace memest
