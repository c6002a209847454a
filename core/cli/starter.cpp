#include "cli/starter.hpp"

#include <unistd.h>

#include <cctype>
#include <filesystem>

#include "readers/catalog.hpp"
#include "report/files.hpp"
#include "support/text.hpp"

namespace memest {

namespace {

void replace_all(std::string& text, std::string_view mark, const std::string& with) {
  for (std::size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at))
    text.replace(at, mark.size(), with);
}

void check_name(const std::string& name) {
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
}

}  // namespace

Starter::Starter(const std::string& kind, std::string name) : name_(std::move(name)) {
  const std::vector<std::string> kinds = {"model", "chip", "framework"};
  if (!contains(kinds, kind))
    refuse("--kind cannot be {}{}", in_quotes(kind), suggestion_and_list(kind, kinds));
  check_name(name_);
  for (const EmbeddedFile& file : embedded_files()) {
    const std::filesystem::path path = file.path;
    if (path.parent_path() != "starter" && path.parent_path() != "starter/" + kind) continue;
    auto& [own, text] = files_.emplace_back(path.stem().string(), file.text);
    if (own == "plugin.c") own = name_ + ".c";
    replace_all(text, "@NAME@", name_);
    replace_all(text, "@KEY@", fold_key(name_));
  }
}

std::string Starter::readme() const {
  return std::ranges::find(files_, "README.md", &std::pair<std::string, std::string>::first)
      ->second;
}

std::vector<std::string> Starter::write() const {
  namespace fs = std::filesystem;
  const std::string& name = name_;
  std::error_code error;
  if (fs::exists(fs::symlink_status(name, error)))
    refuse("./{} exists already; choose another name, or move it away", name);
  const fs::path draft = fmt::format(".{}.{}.tmp", name, getpid());
  std::vector<std::string> written;
  try {
    fs::create_directory(draft);
    for (const auto& [own, text] : files_) {
      write_whole((draft / own).string(), text);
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
