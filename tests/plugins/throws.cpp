// Lets an exception escape, which the C++ wrapper would have caught.

#include <memest/plugin.h>

#include <stdexcept>

namespace {

memest_status create_and_throw(const memest_host* /*host*/, memest_registry* /*registry*/,
                               void** /*state*/) {
  throw std::runtime_error("from the plugin");
}

}  // namespace

extern "C" const memest_plugin* memest_plugin_v1(void) {
  static const memest_plugin plugin = {
      MEMEST_PLUGIN_SIZE, MEMEST_ABI_MINOR, "throws", "1.0", nullptr, 0, create_and_throw, nullptr};
  return &plugin;
}
