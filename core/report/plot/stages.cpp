// The chart of each stage's peak, stacked by category, against the device's capacity.

#include "report/plot/figure.hpp"

namespace memest {
namespace {

/// In the order of the categories: blues for static, warm for activations, the rest for buffers.
constexpr std::array kCategoryColours = {"#1f4e8c", "#4a86c5", "#9cc3e6", "#e8710a", "#fbb04c",
                                         "#f7e08a", "#b5651d", "#d4679f", "#f4b6d2", "#8c564b",
                                         "#2e8b57", "#8fd19e", "#17a2b8", "#8e7cc3"};
static_assert(kCategoryColours.size() == kCategoryNames.size());
constexpr std::string_view kOverheadColour = "#d0d7de";

std::string stacked_stage(const StageEstimate& stage, const ByteAxis& axis, const svg::Box& bar) {
  std::string segments;
  double stacked = 0;
  const auto stack = [&](std::string_view name, Bytes bytes, std::string_view colour) {
    const auto amount = static_cast<double>(bytes);
    stacked += amount;
    const double height = amount / axis.top * bar.height;
    if (height < 0.05) return;  // would be written as 0.0
    segments += svg::rect({bar.left, axis.y_of(stacked, bar), bar.width, height}, colour,
                          fmt::format("stage {}: {} {}", stage.stage, name, format_size(amount)));
  };
  for (std::size_t index = 0; index < stage.breakdown.size(); ++index)
    stack(stage.breakdown[index].first, stage.breakdown[index].second, kCategoryColours.at(index));
  stack("overhead", stage.required_bytes - stage.peak_bytes, kOverheadColour);
  return svg::group("stage", "", segments);
}

std::vector<Figure::Swatch> category_swatches(const Estimate& estimate) {
  std::vector<Figure::Swatch> swatches;
  for (std::size_t index = 0; index < kCategoryNames.size(); ++index) {
    const auto has_it = [&](const StageEstimate& stage) {
      return stage.breakdown[index].second > 0;
    };
    if (std::ranges::any_of(estimate.stages, has_it))
      swatches.push_back({kCategoryNames[index], kCategoryColours[index]});
  }
  if (estimate.required_bytes > estimate.peak_bytes)
    swatches.push_back({"overhead", kOverheadColour});
  return swatches;
}

}  // namespace

void draw_stages(Figure& figure, const Estimate& estimate) {
  figure.add_heading("Stages at their peak",
                     "Tensors on one device, by category. Overhead is what the stage needs on top "
                     "of its peak: the allocator's slack, the context and communicators.");
  const svg::Box area = figure.take(270);
  const auto needed = static_cast<double>(estimate.required_bytes);
  const auto capacity = static_cast<double>(estimate.capacity.value_or(0));
  // A far larger device would flatten the bars.
  const bool shows_capacity = estimate.capacity && capacity <= 10 * needed;
  const ByteAxis axis(shows_capacity ? std::max(needed, capacity) : needed);
  figure.add_grid(axis, area);

  const double pitch = area.width / static_cast<double>(estimate.stages.size());
  const double bar_width = std::min(0.8 * pitch, 160.0);
  int label_stride = 1;
  while (label_stride * pitch < 23) label_stride *= 2;
  for (const StageEstimate& stage : estimate.stages) {
    const double centre = area.left + (stage.stage + 0.5) * pitch;
    figure.add(
        stacked_stage(stage, axis, {centre - bar_width / 2, area.top, bar_width, area.height}));
    if (stage.stage % label_stride == 0)
      figure.add(svg::text(centre, area.bottom() + 15, std::to_string(stage.stage), "note middle"));
    const bool is_neediest = stage.stage == estimate.required_stage;
    if (!is_neediest && pitch < 36) continue;
    const auto required = static_cast<double>(stage.required_bytes);
    figure.add(svg::text(std::max(centre, area.left + 14), axis.y_of(required, area) - 4,
                         fmt::format("{:.1f}", required / axis.unit),
                         is_neediest ? "small middle strong" : "small middle"));
  }
  figure.add(svg::text(area.left - 16, area.bottom() + 15, "stage", "note end"));
  figure.add_legend(category_swatches(estimate), area);
  if (shows_capacity) {
    figure.add(
        svg::horizontal_line(area.left, area.right(), axis.y_of(capacity, area), "capacity"));
  }
  if (estimate.capacity) {
    // Above the legend, where no bar can hide it.
    const double left = area.right() + 14;
    if (shows_capacity) figure.add(svg::horizontal_line(left, left + 16, area.top - 8, "capacity"));
    figure.add(svg::text(left + (shows_capacity ? 20 : 0), area.top - 4,
                         shows_capacity ? "capacity" : "capacity, off scale:", "limit"));
    figure.add(
        svg::text(left + (shows_capacity ? 20 : 0), area.top + 10, format_size(capacity), "limit"));
  }
  figure.take(20);
}

}  // namespace memest
