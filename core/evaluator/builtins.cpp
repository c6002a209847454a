#include "evaluator/builtins.hpp"

#include "readers/formats.hpp"

namespace memest {

std::shared_ptr<Registry> builtin_registry() {
  auto registry = std::make_shared<Registry>();
  add_builtin_readers(*registry);
  return registry;
}

}  // namespace memest
