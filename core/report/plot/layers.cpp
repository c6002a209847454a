// The chart of static and dynamic memory for each layer, in model order.

#include "report/plot/figure.hpp"

namespace memest {
namespace {

constexpr std::string_view kStaticColour = "#4a86c5";
constexpr std::string_view kDynamicColour = "#f29a38";
constexpr std::size_t kMostLayerBars = 256;

struct LayerBar {
  const LayerEstimate* layer;
  int stage;

  double total() const { return static_cast<double>(layer->static_bytes + layer->dynamic_bytes); }
  bool is_body() const { return memest::is_body(layer->type); }
};

std::vector<LayerBar> bars_in_model_order(const Estimate& estimate, const Engine& engine) {
  std::vector<LayerBar> bars;
  for (const Cell& cell : engine.cells()) {
    for (const LayerEstimate& layer : estimate.stages[cell.stage].layer_log) {
      if (layer.chunk == cell.chunk) bars.push_back({&layer, cell.stage});
    }
  }
  return bars;
}

std::vector<LayerBar> largest_of_each(std::size_t count, std::span<const LayerBar> bars) {
  std::vector<LayerBar> kept;
  for (std::size_t first = 0; first < bars.size(); first += count) {
    const auto neighbours = bars.subspan(first, std::min(count, bars.size() - first));
    kept.push_back(*std::ranges::max_element(neighbours, {}, &LayerBar::total));
  }
  return kept;
}

std::string stacked_layer(const LayerBar& bar, const ByteAxis& axis, const svg::Box& column) {
  const LayerEstimate& layer = *bar.layer;
  const auto static_bytes = static_cast<double>(layer.static_bytes);
  const std::string tooltip = fmt::format(
      "{}{}{}{} on stage {}: static {}, dynamic {}", layer.module, layer.module.empty() ? "" : " ",
      layer.kind, bar.is_body() ? fmt::format(" layer {}", layer.layer) : "", bar.stage,
      format_size(static_bytes), format_size(static_cast<double>(layer.dynamic_bytes)));
  const double middle = axis.y_of(static_bytes, column);
  const double top = axis.y_of(bar.total(), column);
  return svg::group(
      "layer", tooltip,
      svg::rect({column.left, middle, column.width, column.bottom() - middle}, kStaticColour) +
          svg::rect({column.left, top, column.width, middle - top}, kDynamicColour));
}

/// Labels the bars under `area`, leaving out those that would touch.
void label_layers(Figure& figure, const std::vector<LayerBar>& bars, const svg::Box& area) {
  constexpr double kLabelRoom = 28;
  const double pitch = area.width / static_cast<double>(bars.size());
  const auto label_row = [&](double y, std::string_view name, const auto& label_of) {
    figure.add(svg::text(area.left - 16, y, name, "note end"));
    double free_from = 0;
    for (std::size_t index = 0; index < bars.size(); ++index) {
      const double centre = area.left + (static_cast<double>(index) + 0.5) * pitch;
      const std::string label = label_of(index);
      if (label.empty() || centre < free_from) continue;
      figure.add(svg::text(centre, y, label, "note middle"));
      free_from = centre + kLabelRoom;
    }
  };
  label_row(area.bottom() + 15, "layer", [&](std::size_t index) -> std::string {
    const LayerBar& bar = bars[index];
    if (bar.is_body()) return std::to_string(bar.layer->layer);
    return bar.layer->type == LayerType::embedding ? "emb" : "out";
  });
  label_row(area.bottom() + 30, "stage", [&](std::size_t index) {
    const bool starts_stage = index == 0 || bars[index].stage != bars[index - 1].stage;
    return starts_stage ? std::to_string(bars[index].stage) : "";
  });
}

}  // namespace

void draw_layers(Figure& figure, const Estimate& estimate, const Engine& engine) {
  const std::vector<LayerBar> all = bars_in_model_order(estimate, engine);
  if (all.empty()) return;
  const std::size_t per_bar = (all.size() + kMostLayerBars - 1) / kMostLayerBars;
  const std::vector<LayerBar> bars = largest_of_each(per_bar, all);
  figure.add_heading(
      "Layers",
      "Static is weights, gradients and optimizer state. Dynamic is what the micro-batches in "
      "flight keep, plus buffers." +
          (per_bar > 1 ? fmt::format(" Each bar is the largest of {} layers.", per_bar) : ""));
  const svg::Box area = figure.take(170);
  const ByteAxis axis(std::ranges::max(bars, {}, &LayerBar::total).total());
  figure.add_grid(axis, area);
  const double pitch = area.width / static_cast<double>(bars.size());
  const double bar_width = std::min(0.8 * pitch, 80.0);
  double left = area.left + (pitch - bar_width) / 2;
  for (const LayerBar& bar : bars) {
    figure.add(stacked_layer(bar, axis, {left, area.top, bar_width, area.height}));
    left += pitch;
  }
  label_layers(figure, bars, area);
  figure.add_legend({{"static", kStaticColour}, {"dynamic", kDynamicColour}}, area);
  figure.take(35);
}

}  // namespace memest
