// A step of the build: memest_embed FOLDER OUTPUT writes a C++ file that holds every file under
// FOLDER. YAML is parsed here and packed, so a run parses none and a mistake in it stops the build.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "readers/document/document.hpp"
#include "readers/document/packed.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

std::string embedded_bytes(const fs::path& folder, const std::string& path) {
  std::ifstream file(folder / path, std::ios::binary);
  if (!file) refuse("{}: cannot be read", (folder / path).string());
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (!path.ends_with(".yaml")) return text;
  Warnings ignored;
  return pack(parse_yaml({"configs/" + path, text}, ignored));
}

/// An `sv` literal, since the bytes hold zeros.
std::string literal_of(std::string_view bytes) {
  std::string literal = "\"";
  for (const char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    literal +=
        is_plain ? std::string(1, byte) : fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return literal + "\"sv";
}

void embed(const fs::path& folder, const std::string& output) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path().lexically_relative(folder).string());
  }
  std::ranges::sort(paths);
  std::string entries;
  for (const std::string& path : paths) {
    entries += fmt::format("      {{{}, {}}},\n", literal_of(path),
                           literal_of(embedded_bytes(folder, path)));
  }
  std::ofstream file(output);
  file << "// NOLINTBEGIN\n#include \"readers/catalog.hpp\"\n\n"
          "std::span<const memest::EmbeddedFile> memest::embedded_files() {\n"
          "  using namespace std::string_view_literals;\n"
          "  static constexpr EmbeddedFile files[] = {\n"
       << entries << "  };\n  return files;\n}\n// NOLINTEND\n";
  if (!file.flush()) refuse("{}: cannot be written", output);
}

}  // namespace
}  // namespace memest

int main(int argc, char** argv) {
  try {
    if (argc != 3) memest::refuse("usage: memest_embed FOLDER OUTPUT");
    memest::embed(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
