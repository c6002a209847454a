#include "report/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "support/text.hpp"

namespace memest {

void write_whole(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // A device or a pipe cannot be replaced, and a link should go on pointing where it does.
  const bool in_place = fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
  const fs::path resolved = fs::canonical(path, ignored);
  const std::string target = in_place || resolved.empty() ? path : resolved.string();
  const std::string draft = in_place ? target : fmt::format("{}.{}.tmp", target, getpid());
  std::FILE* file = std::fopen(draft.c_str(), in_place ? "we" : "wxe");
  bool done = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  done = file != nullptr && std::fclose(file) == 0 && done;
  if (done && (in_place || std::rename(draft.c_str(), target.c_str()) == 0)) return;
  const std::string cause = std::generic_category().message(errno);
  if (file != nullptr && !in_place) fs::remove(draft, ignored);
  refuse("{}: cannot write it ({}); check the folder and its free space", path, cause);
}

}  // namespace memest
