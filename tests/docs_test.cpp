// The output that the manual shows is what memest prints. In a ```console block, each line
// `$ memest ...` is run in the checkout's root, and a line `...` stands for any lines of its
// output. With MEMEST_REFRESH_DOCS=1, the test writes today's output into the pages instead.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/support.hpp"

namespace memest::test {
namespace {

using PageLines = std::vector<std::string>;
constexpr std::string_view kSkippedLines = "...";
constexpr std::string_view kShellPrompt = "$ ";

PageLines page_lines(const std::string& text) {
  PageLines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string page_text(const PageLines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

std::string without_figures(std::string line) {
  std::erase_if(line, [](char letter) { return letter < 'a' || letter > 'z'; });
  return line;
}

/// The first place, from `first` on, where the output is most like the excerpt. A line whose
/// figures have changed counts for half.
std::size_t place_of_excerpt(const PageLines& excerpt, const PageLines& output, std::size_t first) {
  std::size_t place = first;
  int best = 0;
  for (std::size_t start = first; start + excerpt.size() <= output.size(); ++start) {
    int likeness = 0;
    for (std::size_t index = 0; index < excerpt.size(); ++index) {
      const std::string& line = output[start + index];
      likeness += line == excerpt[index] ? 1 : 0;
      likeness += without_figures(line) == without_figures(excerpt[index]) ? 1 : 0;
    }
    if (likeness <= best) continue;
    best = likeness;
    place = start;
  }
  return place;
}

/// The output, with the gaps that `shown` has. It equals `shown` exactly if that is current.
PageLines abridged_like(const PageLines& shown, const PageLines& output) {
  std::vector<PageLines> excerpts(1);
  for (const std::string& line : shown) {
    if (line == kSkippedLines) {
      excerpts.emplace_back();
    } else {
      excerpts.back().push_back(line);
    }
  }
  if (excerpts.size() == 1) return output;
  PageLines result;
  std::size_t next = 0;
  for (const PageLines& excerpt : excerpts) {
    const std::size_t count = std::min(excerpt.size(), output.size() - next);
    if (&excerpt != &excerpts.front()) {
      result.emplace_back(kSkippedLines);
      next = &excerpt == &excerpts.back() ? output.size() - count
                                          : place_of_excerpt(excerpt, output, next);
    }
    for (std::size_t index = 0; index < count; ++index) result.push_back(output[next++]);
  }
  return result;
}

struct ShownCommand {
  PageLines typed;  ///< Several, where they end in a backslash.
  PageLines output;
};

std::vector<ShownCommand> commands_shown_in(const PageLines& block) {
  std::vector<ShownCommand> commands;
  for (const std::string& line : block) {
    if (line.starts_with(kShellPrompt)) commands.emplace_back();
    REQUIRE(!commands.empty());
    auto& [typed, output] = commands.back();
    (typed.empty() || typed.back().ends_with('\\') ? typed : output).push_back(line);
  }
  return commands;
}

/// Standard output, or the error where the page shows one. Standard error is otherwise left out,
/// since it holds progress on a slow machine.
PageLines output_of_shown(const ShownCommand& command) {
  const std::string typed = page_text(command.typed).substr(kShellPrompt.size());
  REQUIRE_THAT(typed, Catch::StartsWith("memest "));
  // A hub id must come from the catalogue, whatever this machine has downloaded.
  const Folder empty_cache;
  const Finished finished =
      run_program({"env", "HF_HUB_CACHE=" + empty_cache.path(), "bash", "-c",
                   "PATH=" + shell_word(build_path("bin")) + ":$PATH; " + typed},
                  source_path(""));
  if (!command.output.empty() && command.output.front().starts_with("memest: error"))
    return page_lines(finished.err);
  INFO(finished.err);
  REQUIRE((finished.status == 0 || finished.status == 1));
  return page_lines(finished.out);
}

std::string current_block(const PageLines& block, bool is_checked) {
  std::string text;
  for (const ShownCommand& command : commands_shown_in(block)) {
    INFO(page_text(command.typed));
    const std::string current = page_text(abridged_like(command.output, output_of_shown(command)));
    if (is_checked) CHECK(page_text(command.output) == current);
    text += page_text(command.typed) + current;
  }
  return text;
}

std::string current_page(const std::string& page, bool is_checked) {
  const PageLines lines = page_lines(page);
  std::string text;
  for (auto line = lines.begin(); line != lines.end();) {
    text += *line + "\n";
    if (*line++ != "```console") continue;
    const auto fence = std::find(line, lines.end(), "```");
    REQUIRE((fence != lines.end()));
    text += current_block(PageLines(line, fence), is_checked);
    line = fence;
  }
  return text;
}

Words manual_pages() {
  Words pages = {source_path("README.md")};
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path().string());
  }
  return pages;
}

}  // namespace

TEST_CASE("the manual shows what memest prints", "[docs]") {
  const bool refreshes = std::getenv("MEMEST_REFRESH_DOCS") != nullptr;
  INFO("To refresh the pages, run: MEMEST_REFRESH_DOCS=1 ./dev test -R docs");
  for (const std::string& path : manual_pages()) {
    INFO(path);
    const std::string page = read_text(path);
    const std::string current = current_page(page, !refreshes);
    if (refreshes && current != page) std::ofstream(path, std::ios::binary) << current;
  }
}

TEST_CASE("docs/lists.md has each list whole", "[docs]") {
  const std::string page = read_text(source_path("docs/lists.md"));
  for (const std::string what : {"formats", "devices", "models"}) {
    INFO(what);
    const std::string block =
        fmt::format("$ memest list {}\n{}```", what, run_memest({"list", what}).out);
    CHECK(page.find(block) != std::string::npos);
  }
}

TEST_CASE("shown output is current only if its excerpts are there, in order", "[docs]") {
  const PageLines output = {"title", "weights 2", "norm 3", "end"};
  const auto current = [&](const std::string& shown) {
    return join(abridged_like(split(shown, "|"), output), "|");
  };
  for (const std::string shown :
       {"...", "title|...", "...|end", "...|norm 3|...", "title|...|weights 2|norm 3|...|end"})
    CHECK(current(shown) == shown);
  for (const std::string shown : {"title", "weights 2|...", "...|norm 3", "...|absent|...",
                                  "...|norm 3|...|weights 2|...", "...|end|...|end"})
    CHECK(current(shown) != shown);
  CHECK(current("title|...|norm 40|...") == "title|...|norm 3|...");
}

}  // namespace memest::test
