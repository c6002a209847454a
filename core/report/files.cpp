#include "report/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

/// Every release has labelled its figure so, in a plot and in a page.
constexpr std::string_view kFigureLabel =
    R"(role="img" aria-label="Memory by stage, by layer and over the step">)";
constexpr std::array kFileKindNames = {"plot", "page", "census", "file"};

/// A job file that holds a census beside settings of the user's is not one.
bool is_census_file(std::string_view text) {
  Value file;
  try {
    Warnings ignored;
    file = parse_json(decode_source("", text), ignored);
  } catch (const InputError&) {
    return false;
  }
  const std::vector<std::string> keys = split("memest census unmodelled attention unknown_family");
  const auto is_written = [&](const auto& entry) { return contains(keys, entry.first); };
  const auto is_measured = [](const auto& kind) { return kind.second["taken_with"].is_map(); };
  return !file["census"].map().empty() && std::ranges::all_of(file.map(), is_written) &&
         std::ranges::all_of(file["census"].map(), is_measured);
}

FileKind file_kind_of(std::string_view text) {
  text = trim(text);
  if (text.starts_with('{')) return is_census_file(text) ? FileKind::census : FileKind::other;
  const std::size_t label = text.find(kFigureLabel);
  if (label == std::string_view::npos) return FileKind::other;
  if (text.starts_with("<svg ") && label < text.find('>') && text.ends_with("</svg>"))
    return FileKind::plot;
  if (text.starts_with("<!DOCTYPE html>") && text.find("<title>memest: ") < label &&
      text.ends_with("</html>"))
    return FileKind::page;
  return FileKind::other;
}

[[noreturn]] void refuse_to_write(const std::string& path, int error) {
  refuse("{}: cannot write it ({}); {}", path, std::generic_category().message(error),
         error == ENOSPC || error == EDQUOT ? "free some space" : "name another file");
}

/// Where a path leads, once its links are followed.
struct Destination {
  fs::path file;  ///< It need not exist.
  /// For a name such as /dev/stdout. To open that again would lose the descriptor's position.
  std::optional<int> descriptor;
  std::optional<struct stat> status;

  bool is_stream() const { return descriptor || (status && !S_ISREG(status->st_mode)); }
};

Destination destination_of(const std::string& path) {
  if (path.empty()) refuse("the name of an output is empty; name a file");
  if (path.find('\0') != std::string::npos)
    refuse("the path {} holds a NUL character; remove it", in_quotes(path));
  Destination found{fs::absolute(path)};
  if (struct stat status{}; stat(path.c_str(), &status) == 0) {
    found.status = status;
  } else if (errno != ENOENT) {
    refuse_to_write(path, errno);  // a loop of links ends here
  }
  while (true) {
    std::error_code error;
    const fs::path folder = fs::canonical(found.file.parent_path(), error);
    if (error) refuse_to_write(path, error.value());
    const fs::path name = found.file.filename();
    found.file = folder / name;
    if (found.status && fs::equivalent(folder, "/proc/self/fd", error))
      found.descriptor = parse_number(name.string());
    const fs::path next = fs::read_symlink(found.file, error);
    if (found.descriptor || error) return found;
    found.file = folder / next;
  }
}

void check_extension(const std::string& path, FileKind kind) {
  if (kind != FileKind::plot && kind != FileKind::page) return;
  const std::string extension = fold_key(fs::path(path).extension().string());
  if (!contains(split(".png .jpg .jpeg .gif .webp .bmp .tif .tiff .pdf .eps .ps"), extension))
    return;
  const bool is_plot = kind == FileKind::plot;
  refuse("{}: memest writes {}, not {}; name the file {}", path,
         is_plot ? "a plot as SVG" : "a page as HTML", extension,
         fs::path(path).replace_extension(is_plot ? ".svg" : ".html").string());
}

void check_replaceable(const std::string& path, off_t size, FileKind kind) {
  constexpr off_t kLargestOutput = off_t{64} << 20;
  if (access(path.c_str(), R_OK | W_OK) != 0) refuse_to_write(path, errno);
  if (size == 0) return;
  std::string text(size <= kLargestOutput ? size : 0, '\0');
  std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text));
  if (kind != FileKind::other && file_kind_of(text) == kind) return;
  refuse(
      "{}: memest will not overwrite this file, which is not a {} that it wrote; name another "
      "file, or remove this one",
      path, kFileKindNames[static_cast<std::size_t>(kind)]);
}

Destination checked_destination(const std::string& path, FileKind kind) {
  Destination to = destination_of(path);
  if (to.status && S_ISDIR(to.status->st_mode)) refuse_to_write(path, EISDIR);
  if (to.descriptor && (fcntl(*to.descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
    refuse("{}: this is open only for reading; name another file", path);
  if (to.is_stream()) return to;
  check_extension(path, kind);
  if (to.status) check_replaceable(path, to.status->st_size, kind);
  if (access(to.file.parent_path().c_str(), W_OK | X_OK) != 0) refuse_to_write(path, errno);
  return to;
}

/// Closes the descriptor, which is -1 if it could not be opened. Returns an errno, or 0.
int write_and_close(int descriptor, std::string_view text) {
  std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
  if (file == nullptr) return errno;
  const int error = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  return std::fclose(file) == 0 ? error : errno;
}

int replace_file(const Destination& to, std::string_view text) {
  static std::atomic<int> drafts;
  const fs::path draft =
      to.file.parent_path() / fmt::format(".memest-{}-{}.tmp", getpid(), ++drafts);
  const mode_t mode = to.status ? to.status->st_mode & ALLPERMS : DEFFILEMODE;
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return errno;
  if (to.status) {
    // Only some users may give a file away, and only some file systems have modes.
    std::ignore = fchown(descriptor, to.status->st_uid, to.status->st_gid);
    fchmod(descriptor, mode);
  }
  int error = write_and_close(descriptor, text);
  if (error == 0 && std::rename(draft.c_str(), to.file.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

}  // namespace

void check_output(const std::string& path, FileKind kind) { checked_destination(path, kind); }

bool is_same_output(const std::string& one, const std::string& other) {
  const Destination first = destination_of(one);
  return !first.is_stream() && first.file == destination_of(other).file;
}

void write_whole(const std::string& path, std::string_view text) {
  const Destination to = checked_destination(path, file_kind_of(text));
  const auto open_stream = [&] {
    return to.descriptor ? dup(*to.descriptor) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
  };
  const int error = to.is_stream() ? write_and_close(open_stream(), text) : replace_file(to, text);
  if (error != 0) refuse_to_write(path, error);
}

}  // namespace memest
