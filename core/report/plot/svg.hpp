#pragma once

#include <string>
#include <string_view>

// Writes SVG elements. Lengths are pixels, and y grows downwards.

namespace memest::svg {

/// Users' text as the content of an XML or HTML element, or of a quoted attribute. Control
/// characters and bytes that XML cannot hold are spelled out, as `\x1b`.
std::string escaped(std::string_view text);

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

// Content and tooltips are escaped here. Styles and colours are the program's own, and are not.

std::string rect(const Box& box, std::string_view fill, std::string_view tooltip = "");
std::string horizontal_line(double left, double right, double y, std::string_view style);
/// `style` is a list of the classes that `document` defines.
std::string text(double x, double y, std::string_view content, std::string_view style = "");
std::string group(std::string_view style, std::string_view tooltip, std::string_view elements);
/// Stands as a file, or inside an HTML page.
std::string document(double width, double height, std::string_view title,
                     std::string_view elements);

}  // namespace memest::svg
