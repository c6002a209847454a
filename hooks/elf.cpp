#include "hooks/elf.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "hooks/plugin.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

template <class Header>
bool read_next(std::ifstream& file, Header& header) {
  return static_cast<bool>(file.read(reinterpret_cast<char*>(&header), sizeof header));
}

/// A seek empties the stream's buffer, and so costs two system calls.
template <class Header>
bool read_at(std::ifstream& file, std::uintmax_t offset, Header& header) {
  file.seekg(static_cast<std::streamoff>(offset));
  return read_next(file, header);
}

}  // namespace

void check_elf(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) broken(path, fmt::format("cannot be read ({})", error.message()));
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) header{};
  const bool complete = read_next(file, header);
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
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (std::size_t index = 0; whole && index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    whole = read_next(file, segment) && within(segment.p_offset, segment.p_filesz);
  }
  if (!whole) broken(path, "is truncated; copy or build it again");
}

std::vector<std::string> exported_symbols(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  ElfW(Ehdr) header{};
  read_at(file, 0, header);
  const auto section = [&](std::size_t index) {
    ElfW(Shdr) entry{};
    read_at(file, header.e_shoff + index * sizeof entry, entry);
    return entry;
  };
  std::vector<std::string> names;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const ElfW(Shdr) table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const std::uintmax_t strings = section(table.sh_link).sh_offset;
    ElfW(Sym) symbol{};
    for (std::size_t at = 0; at < table.sh_size && read_at(file, table.sh_offset + at, symbol);
         at += sizeof symbol) {
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      file.seekg(static_cast<std::streamoff>(strings + symbol.st_name));
      std::getline(file, names.emplace_back(), '\0');
    }
  }
  return names;
}

}  // namespace memest
