#include "report/plot/svg.hpp"

#include "support/text.hpp"

namespace memest::svg {
namespace {

constexpr std::string_view kSvgStyles =
    "text{font:12px Helvetica,Arial,sans-serif;fill:#24292f}"
    ".verdict{font-size:17px;font-weight:bold}.heading{font-size:14px;font-weight:bold}"
    ".note{fill:#57606a}.small{font-size:11px}.strong{font-weight:bold}.limit{fill:#cf222e}"
    ".middle{text-anchor:middle}.end{text-anchor:end}"
    ".grid{stroke:#e1e4e8}.capacity{stroke:#cf222e;stroke-width:1.5;stroke-dasharray:6 4}";

/// The length of the character that `text` starts with, or 0 unless it is UTF-8 that XML allows.
std::size_t xml_character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array kLowestByLength = {0x80U, 0x800U, 0x10000U};
  const bool is_overlong = code < kLowestByLength[length - 2];
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool is_forbidden = code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return is_overlong || is_surrogate || is_forbidden ? 0 : length;
}

std::string class_attribute(std::string_view style) {
  return style.empty() ? "" : fmt::format(R"( class="{}")", style);
}

std::string title_element(std::string_view text) {
  return text.empty() ? "" : fmt::format("<title>{}</title>", escaped(text));
}

}  // namespace

std::string escaped(std::string_view text) {
  const std::string without_controls = printable(text);
  std::string result;
  for (std::string_view rest = without_controls; !rest.empty();) {
    const std::size_t length = xml_character_length(rest);
    switch (rest[0]) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      case '"': result += "&quot;"; break;
      default:
        result += length > 0 ? std::string(rest.substr(0, length))
                             : fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[0]));
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string rect(const Box& box, std::string_view fill, std::string_view tooltip) {
  return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"{})",
                     box.left, box.top, box.width, box.height, fill,
                     tooltip.empty() ? "/>\n" : ">" + title_element(tooltip) + "</rect>\n");
}

std::string horizontal_line(double left, double right, double y, std::string_view style) {
  return fmt::format("<path{} d=\"M{:.1f} {:.1f}H{:.1f}\"/>\n", class_attribute(style), left, y,
                     right);
}

std::string text(double x, double y, std::string_view content, std::string_view style) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, class_attribute(style),
                     escaped(content));
}

std::string group(std::string_view style, std::string_view tooltip, std::string_view elements) {
  return fmt::format("<g{}>{}\n{}</g>\n", class_attribute(style), title_element(tooltip), elements);
}

std::string document(double width, double height, std::string_view title,
                     std::string_view elements) {
  // The white ground keeps the text readable on a dark page.
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {0:.0f} {1:.0f}" role="img" aria-label="{2}">)"
                     "\n<style>{3}</style>\n{4}{5}</svg>\n",
                     width, height, escaped(title), kSvgStyles, rect({0, 0, width, height}, "#fff"),
                     elements);
}

}  // namespace memest::svg
