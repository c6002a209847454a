// The only user of Boost.DLL.

#include <dlfcn.h>
#include <link.h>

#include <vector>  // Boost.DLL 1.74 needs this first.
#define BOOST_DLL_USE_STD_FS
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <filesystem>

#include "hooks/elf.hpp"
#include "hooks/guard.hpp"
#include "hooks/plugin.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

void read_descriptor(const memest_plugin* descriptor, Plugin& plugin) {
  const std::string& path = plugin.path;
  if (descriptor == nullptr) broken(path, fmt::format("{} returned NULL", kEntry));
  if (descriptor->size < MEMEST_PLUGIN_SIZE) {
    broken(path, "its descriptor's size is too small; set it to MEMEST_PLUGIN_SIZE");
  }
  if (descriptor->minor > MEMEST_ABI_MINOR) {
    broken(path, fmt::format("needs ABI version 1.{}, and this memest has 1.{}; upgrade memest",
                             descriptor->minor, MEMEST_ABI_MINOR));
  }
  if (descriptor->id == nullptr || *descriptor->id == 0 || descriptor->create == nullptr) {
    broken(path, "its descriptor needs an id and a create function");
  }
  plugin.descriptor = *descriptor;
  plugin.id = descriptor->id;
  plugin.version = descriptor->version != nullptr ? descriptor->version : "";
  for (const char* const* model = descriptor->models; model != nullptr && *model != nullptr;
       ++model) {
    plugin.models.emplace_back(*model);
  }
  if ((descriptor->flags & MEMEST_SERIAL) != 0) {
    // One lock for all, since the same library can be loaded by several evaluators.
    static const auto lock = std::make_shared<std::recursive_mutex>();
    plugin.serial_lock = lock;
  }
}

}  // namespace

Plugin load_plugin(const std::string& path) {
  Plugin plugin{.path = fs::absolute(path).lexically_normal().string()};
  check_elf(plugin.path);
  const std::shared_ptr<boost::dll::shared_library> library(
      new boost::dll::shared_library, [file = plugin.path](auto* loaded) {
        const InPlugin guard(file, "its unloading");
        delete loaded;
      });
  const InPlugin guard(plugin.path, "its loading");
  std::error_code error;
  library->load(plugin.path, boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local,
                error);
  if (error) {
    const char* cause = dlerror();  // NOLINT(concurrency-mt-unsafe): the message is per thread
    broken(plugin.path,
           fmt::format("cannot be loaded ({})", cause != nullptr ? cause : "no reason given"));
  }
  if (!library->has(kEntry)) {
    broken(plugin.path,
           fmt::format("does not export {}; define it as plugin.h declares it", kEntry));
  }
  plugin.library = library;
  const memest_plugin* descriptor = nullptr;
  try {
    descriptor = library->get<const memest_plugin*()>(kEntry)();
  } catch (...) {
    broken(plugin.path, fmt::format("{} threw an exception", kEntry));
  }
  read_descriptor(descriptor, plugin);
  return plugin;
}

std::string bundled_plugin_folder() {
  std::error_code error;
  const auto* code = reinterpret_cast<const void*>(&bundled_plugin_folder);
  Dl_info own{};
  link_map* object = nullptr;
  dladdr1(code, &own, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // The program itself has no name in the link map.
  const bool in_program = object == nullptr || *object->l_name == 0;
  const fs::path file =
      fs::canonical(in_program ? boost::dll::program_location(error) : object->l_name, error);
  return (file.parent_path().parent_path() / "lib" / "memest" / "plugins").string();
}

}  // namespace memest
