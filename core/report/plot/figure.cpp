#include "report/plot/figure.hpp"

#include <cmath>

#include "support/text.hpp"

namespace memest {
namespace {

constexpr double kFigureWidth = 960;
constexpr double kAxisMargin = 76;
constexpr double kLegendMargin = 124;
constexpr double kTextIndent = 16;
constexpr double kTextLineHeight = 17;

}  // namespace

ByteAxis::ByteAxis(double highest) {
  for (const char* name : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (highest < 2048 * unit) break;
    unit *= 1024;
    unit_name = name;
  }
  constexpr double kMostTicks = 6;
  const double units = std::max(highest / unit, 1.0);
  const double decade = std::pow(10, std::floor(std::log10(units / kMostTicks)));
  for (const double multiple : {1, 2, 5, 10}) {
    ticks = static_cast<int>(std::ceil(units / (multiple * decade)));
    top = ticks * multiple * decade * unit;
    if (ticks <= kMostTicks) break;
  }
}

double ByteAxis::y_of(double bytes, const svg::Box& area) const {
  return area.bottom() - bytes / top * area.height;
}

std::string ByteAxis::label(double bytes) const {
  return bytes == 0 ? "0" : fmt::format("{:.4g} {}", bytes / unit, unit_name);
}

svg::Box Figure::take(double height) {
  const svg::Box area{kAxisMargin, height_, kFigureWidth - kAxisMargin - kLegendMargin, height};
  height_ += height;
  return area;
}

void Figure::add_paragraph(std::string_view text, std::string_view style) {
  for (const std::string& line : split(text, "\n"))
    add(svg::text(kTextIndent, take(kTextLineHeight).bottom(), line, style));
}

void Figure::add_heading(std::string_view heading, std::string_view note) {
  take(16);
  add_paragraph(heading, "heading");
  add_paragraph(note, "note");
  take(20);
}

void Figure::add_grid(const ByteAxis& axis, const svg::Box& area) {
  for (int tick = 0; tick <= axis.ticks; ++tick) {
    const double bytes = axis.top * tick / axis.ticks;
    const double y = axis.y_of(bytes, area);
    add(svg::horizontal_line(area.left, area.right(), y, "grid"));
    add(svg::text(area.left - 6, y + 4, axis.label(bytes), "note end"));
  }
}

void Figure::add_legend(const std::vector<Swatch>& swatches, const svg::Box& area) {
  double baseline = area.bottom();
  for (const auto& [name, colour] : swatches) {
    add(svg::rect({area.right() + 14, baseline - 10, 11, 11}, colour));
    add(svg::text(area.right() + 30, baseline, name));
    baseline -= kTextLineHeight;
  }
}

std::string Figure::finish() const {
  return svg::document(kFigureWidth, height_ + 16, "Memory by stage, by layer and over the step",
                       elements_);
}

}  // namespace memest
