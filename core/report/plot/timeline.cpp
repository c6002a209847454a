// The chart of memory over the step: one panel for each stage, all on one scale.

#include "report/plot/timeline.hpp"

#include <cmath>

#include "report/plot/figure.hpp"

namespace memest {
namespace {

constexpr std::string_view kPassColour = "#f29a38";
constexpr std::string_view kUpdateColour = "#8e7cc3";
constexpr std::string_view kResidentColour = "#4a86c5";
constexpr std::string_view kPhaseColour = "#6aa84f";
constexpr double kPanelGap = 10;
constexpr double kPanelCaption = 18;

struct PanelGrid {
  int columns;
  double panel_height;
};

PanelGrid panel_grid(std::size_t stages) {
  if (stages == 1) return {1, 160};
  if (stages <= 4) return {2, 110};
  return stages <= 32 ? PanelGrid{4, 64} : PanelGrid{8, 44};
}

/// A filled staircase, with one tread for each run of points that are drawn equally high.
std::string passes_path(const std::vector<double>& passes, const ByteAxis& axis,
                        const svg::Box& area) {
  const auto level = [&](std::size_t index) {
    return std::round(10 * axis.y_of(passes[index], area)) / 10;
  };
  const double pitch = area.width / static_cast<double>(passes.size());
  std::string steps;
  for (std::size_t end = 1; end <= passes.size(); ++end) {
    if (end < passes.size() && level(end) == level(end - 1)) continue;
    steps +=
        fmt::format("V{:.1f}H{:.1f}", level(end - 1), area.left + static_cast<double>(end) * pitch);
  }
  return fmt::format("<path fill=\"{0}\" d=\"M{1:.1f} {2:.1f}{3}V{2:.1f}Z\"/>\n", kPassColour,
                     area.left, area.bottom(), steps);
}

std::string timeline_panel(const Timeline& timeline, const StageEstimate& stage,
                           const ByteAxis& axis, const svg::Box& area) {
  const auto column = [&](double left, double width, double bytes, std::string_view colour) {
    const double top = axis.y_of(bytes, area);
    return svg::rect({left, top, width, area.bottom() - top}, colour);
  };
  // One action among thousands would be too thin to see.
  const double update_width =
      area.width / static_cast<double>(std::min<std::size_t>(timeline.passes.size() + 1, 20));
  svg::Box passes = area;
  passes.width -= update_width;
  std::string phases;
  for (const auto& [name, bytes] : timeline.earlier_phases) {
    constexpr double kNarrowestLabel = 60;
    const double width = area.width / 8;
    phases += svg::group("phase", fmt::format("the {} phase: {}", name, format_size(bytes)),
                         column(passes.left, width - 1, bytes, kPhaseColour));
    if (width >= kNarrowestLabel)
      phases += svg::text(passes.left + 4, area.bottom() - 5, name, "small");
    passes.left += width;
    passes.width -= width;
  }
  const double in_passes = std::ranges::max(timeline.passes);
  const auto resident = static_cast<double>(stage.resident_bytes);
  const double floor = std::min(resident, std::ranges::min(timeline.passes));
  return svg::group("timeline",
                    fmt::format("stage {}: {} in the passes, {} in the optimizer step", stage.stage,
                                format_size(in_passes), format_size(timeline.update)),
                    svg::rect(area, "#f3f5f7") + phases +
                        passes_path(timeline.passes, axis, passes) +
                        column(passes.right(), update_width, timeline.update, kUpdateColour) +
                        column(passes.left, passes.width, floor, kResidentColour));
}

}  // namespace

std::optional<Timeline> timeline_of(const Engine& engine, int stage, std::size_t most_points) {
  const bool is_custom = static_cast<bool>(engine.job().schedule().actions);
  if (engine.job().in_flight_rule() == InFlightRule::closed_form && !is_custom) return {};
  const StageCost& cost = engine.stages()[stage];
  std::size_t actions = 0;
  // A window short of the whole step keeps the outline from stopping early.
  for (const Step& step : engine.outline(stage, kWholeStep - 1)) actions += step.times();
  if (actions == 0) return {};
  // Runs of one even length, or a steady state of forwards and backwards would show false ripples.
  std::size_t per_point = (actions + most_points - 1) / most_points;
  if (per_point > 1) per_point += per_point % 2;
  Timeline timeline{std::vector<double>((actions + per_point - 1) / per_point), cost.in_update};
  const auto window = static_cast<Count>(per_point);
  walk(engine.outline(stage, window), engine.chunk_bytes(stage),
       [&](const Moment& now, double bytes) {
         double& point = timeline.passes[now.index / window];
         point = std::max(point, cost.standing + bytes);
       });
  // A micro_factor formula has replaced the schedule's counts.
  if (std::abs(std::ranges::max(timeline.passes) - cost.in_passes) >= 1) return {};
  // The other models of the step lie under all of it.
  const double beside = cost.phases.empty() ? 0 : cost.phases.back().peak - cost.own_peak();
  for (double& point : timeline.passes) point += beside;
  timeline.update += beside;
  for (std::size_t index = 0; index + 1 < cost.phases.size(); ++index)
    timeline.earlier_phases.emplace_back(cost.phases[index].name, cost.phases[index].peak);
  return timeline;
}

void draw_timelines(Figure& figure, const Estimate& estimate, const Engine& engine) {
  constexpr std::string_view kHeading = "Memory over the step";
  const auto [columns, panel_height] = panel_grid(estimate.stages.size());
  std::vector<Timeline> timelines;
  for (const StageEstimate& stage : estimate.stages) {
    std::optional<Timeline> timeline = timeline_of(engine, stage.stage, 384 / columns);
    if (!timeline) {
      figure.add_heading(kHeading,
                         "Not drawn: the micro-batches in flight come from in_flight_rule "
                         "closed_form or a micro_factor formula, not from the schedule's actions.");
      return;
    }
    timelines.push_back(std::move(*timeline));
  }
  figure.add_heading(kHeading,
                     "The most bytes alive in each of a stage's actions, in order, then in the "
                     "optimizer step; overhead is left out. Each caption gives the stage's peak.");
  const ByteAxis axis(static_cast<double>(estimate.peak_bytes));
  svg::Box row;
  for (const StageEstimate& stage : estimate.stages) {
    const int column = stage.stage % columns;
    if (column == 0) {
      figure.take(stage.stage == 0 ? 6 : kPanelCaption + 4);
      row = figure.take(panel_height);
      figure.add(svg::text(row.left - 6, row.top + 8, axis.label(axis.top), "note end"));
      figure.add(svg::text(row.left - 6, row.bottom(), "0", "note end"));
    }
    const double pitch = (row.width + kPanelGap) / columns;
    const svg::Box area{row.left + column * pitch, row.top, pitch - kPanelGap, row.height};
    figure.add(timeline_panel(timelines[stage.stage], stage, axis, area));
    figure.add(svg::text(area.left, area.top - 4,
                         fmt::format("{}{}: {}", columns > 4 ? "" : "stage ", stage.stage,
                                     format_size(static_cast<double>(stage.peak_bytes))),
                         stage.stage == estimate.peak_stage ? "small strong" : "small"));
    if (stage.stage > 0) continue;
    std::vector<Figure::Swatch> legend = {
        {"resident", kResidentColour}, {"passes", kPassColour}, {"optimizer step", kUpdateColour}};
    if (!timelines.front().earlier_phases.empty()) legend.push_back({"other phases", kPhaseColour});
    figure.add_legend(legend, row);
  }
}

}  // namespace memest
