#include "job/text.hpp"
#include "readers/formats.hpp"

namespace memest {

void read_torchtitan(const Input& input, Spec& /*spec*/) {
  refuse("{}: memest cannot read this format yet", input.path);
}

}  // namespace memest
