// libFuzzer's entry point, for the target that MEMEST_FUZZ_TARGET names.

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  memest::fuzz::run(memest::fuzz::MEMEST_FUZZ_TARGET, {data, size});
  return 0;
}
