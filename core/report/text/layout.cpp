#include "report/text/layout.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace memest {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

}  // namespace

std::string wrapped(std::string_view lead, std::string_view text) {
  constexpr std::size_t kNarrowest = 20;
  const std::size_t indent = width_of(lead);
  const std::size_t room = std::max(kNarrowest, kColumns - std::min(indent, kColumns));
  const std::string safe = printable(text);
  std::string result(lead);
  std::string_view rest = safe;
  while (rest.size() > room) {
    std::size_t cut = rest.rfind(' ', room);
    if (cut == std::string_view::npos || cut == 0) cut = room;
    while (cut > 1 && !starts_character(rest[cut])) --cut;
    result += fmt::format("{}\n{:{}}", trim(rest.substr(0, cut)), "", indent);
    rest = trim(rest.substr(cut));
  }
  result += rest;
  return result.substr(0, result.find_last_not_of(' ') + 1) + "\n";
}

std::string columns(const std::vector<Row>& rows, std::string_view align) {
  std::vector<std::size_t> widths(align.size());
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(printable(row[column])));
    }
  }
  std::string result;
  for (const Row& row : rows) {
    std::string lead;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - width_of(cell), ' ');
      if (align[column] == 'r') lead += padding;
      if (column + 1 < row.size()) lead += cell + (align[column] == 'l' ? padding : "") + "  ";
    }
    result += wrapped(lead, row.empty() ? "" : row.back());
  }
  return result;
}

std::string format_seconds(double seconds) {
  return seconds < 100 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.0f} s", seconds);
}

std::string layers_text(int layers, int mtp_layers) {
  return mtp_layers > 0 ? fmt::format("{}+{}", layers, mtp_layers) : std::to_string(layers);
}

std::string coloured(std::string_view text, Colour colour) {
  if (colour == Colour::plain) return std::string(text);
  return fmt::format("\x1b[1;3{}m{}\x1b[0m", static_cast<char>(colour), text);
}

}  // namespace memest
