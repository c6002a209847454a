// The only user of Boost.DLL.

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <vector>  // Boost.DLL 1.74 needs this first.
#define BOOST_DLL_USE_STD_FS
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "hooks/plugin.hpp"
#include "job/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEntry = "memest_plugin_v1";

[[noreturn]] void broken(const std::string& path, std::string_view cause) {
  throw PluginError(fmt::format("{}: {}", path, cause));
}

template <class Header>
bool read_at(std::ifstream& file, std::uintmax_t offset, Header& header) {
  file.seekg(static_cast<std::streamoff>(offset));
  return static_cast<bool>(file.read(reinterpret_cast<char*>(&header), sizeof header));
}

/// The dynamic loader dies on a truncated file, and misreports one for another machine.
void check_elf(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) broken(path, fmt::format("cannot be read ({})", error.message()));
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) header{};
  const bool complete = read_at(file, 0, header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    broken(path, "is not a shared library; build it with -shared, or move it out of the folder");
  }
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&check_elf), &own);
  const auto& host = *static_cast<const ElfW(Ehdr)*>(own.dli_fbase);
  if (complete &&
      (header.e_ident[EI_CLASS] != host.e_ident[EI_CLASS] ||
       header.e_ident[EI_DATA] != host.e_ident[EI_DATA] || header.e_machine != host.e_machine)) {
    broken(path, "was built for another kind of machine; build it again on this one");
  }
  const auto within = [&](std::uintmax_t offset, std::uintmax_t length) {
    return offset <= size && length <= size - offset;
  };
  bool whole =
      complete && within(header.e_shoff, std::uintmax_t{header.e_shnum} * header.e_shentsize);
  for (std::size_t index = 0; whole && index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    whole = read_at(file, header.e_phoff + index * sizeof segment, segment) &&
            within(segment.p_offset, segment.p_filesz);
  }
  if (!whole) broken(path, "is truncated; copy or build it again");
}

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
  const auto library = std::make_shared<boost::dll::shared_library>();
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
  read_descriptor(library->get<const memest_plugin*()>(kEntry)(), plugin);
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
