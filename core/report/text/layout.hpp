#pragma once

#include <string>
#include <string_view>
#include <vector>

// Lays text out for a terminal.

namespace memest {

constexpr std::size_t kColumns = 100;

using Row = std::vector<std::string>;

/// Pads cells into columns. `align` has an `l` or an `r` for each; a last column that is too long
/// wraps under itself.
std::string columns(const std::vector<Row>& rows, std::string_view align);

/// Wraps a paragraph after `lead`, indenting its further lines as far. Users' text is made safe.
std::string wrapped(std::string_view lead, std::string_view text);

std::string format_seconds(double seconds);

/// "2+1" for two decoder layers and one MTP layer.
std::string layers_text(int layers, int mtp_layers);

enum class Colour : char { plain = 0, red = '1', green = '2', yellow = '3' };
std::string coloured(std::string_view text, Colour colour);

}  // namespace memest
