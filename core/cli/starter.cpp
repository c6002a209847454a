#include "cli/starter.hpp"

#include <unistd.h>

#include <cctype>
#include <filesystem>

#include "readers/catalog.hpp"
#include "report/files.hpp"
#include "support/text.hpp"

namespace memest {

std::string starter_file(const std::string& file, const std::string& name) {
  const std::string path = "starter/" + file + ".in";
  std::string text(std::ranges::find(embedded_files(), path, &EmbeddedFile::path)->text);
  const std::string_view mark = "@NAME@";
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) {
    text.replace(at, mark.size(), name);
  }
  return text;
}

std::vector<std::string> write_starter(const std::string& name) {
  namespace fs = std::filesystem;
  constexpr std::size_t kLongestName = 64;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongestName ||
      std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_allowed)) {
    refuse(
        "{} cannot name a plugin; start with a letter, and use up to {} letters, digits, _ and -",
        in_quotes(name), kLongestName);
  }
  std::error_code error;
  if (fs::exists(fs::symlink_status(name, error)))
    refuse("./{} exists already; choose another name, or move it away", name);
  const fs::path draft = fmt::format(".{}.{}.tmp", name, getpid());
  std::vector<std::string> written;
  try {
    fs::create_directory(draft);
    for (const std::string file : {"CMakeLists.txt", "plugin.c", "job.yaml", "README.md"}) {
      const std::string own = file == "plugin.c" ? name + ".c" : file;
      write_whole((draft / own).string(), starter_file(file, name));
      written.push_back((fs::path(name) / own).string());
    }
    fs::rename(draft, name);
  } catch (const std::exception& cause) {
    fs::remove_all(draft, error);
    refuse("cannot write ./{} ({}); run this in a folder that you can write to", name,
           cause.what());
  }
  return written;
}

}  // namespace memest
