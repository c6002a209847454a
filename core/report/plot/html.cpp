// The page of `memest run --html`.

#include "report/plot/figure.hpp"
#include "report/plot/plot.hpp"
#include "report/report.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

constexpr std::string_view kPageStyles =
    "body{font:14px/1.45 Helvetica,Arial,sans-serif;color:#24292f;background:#fff;"
    "max-width:960px;margin:24px auto;overflow-wrap:anywhere}"
    "h1{font-size:20px}h2{font-size:14px;margin-top:24px}h1,h2,p,table{margin-left:16px}"
    "svg{max-width:100%;height:auto}table{border-collapse:collapse}"
    "th,td{padding:2px 12px;text-align:right;border-bottom:1px solid #e1e4e8}"
    ".neediest{font-weight:bold}.fits{color:#1a7f37}.tight{color:#9a6700}.exceeds{color:#cf222e}";

std::string html_element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, svg::escaped(text));
}

std::string html_cells(std::string_view tag, const Row& cells) {
  std::string html;
  for (const std::string& cell : cells) html += html_element(tag, cell);
  return html;
}

std::string html_stage_table(const Estimate& estimate) {
  const auto sized = [](Bytes bytes) { return format_size(static_cast<double>(bytes)); };
  std::string rows = fmt::format(
      "<tr>{}</tr>\n", html_cells("th", {"stage", "layers", "full recompute", "selective",
                                         "in flight", "static", "dynamic", "peak", "needs"}));
  for (const StageEstimate& stage : estimate.stages) {
    const Row cells = {
        std::to_string(stage.stage),          layers_text(stage.layers, stage.mtp_layers),
        std::to_string(stage.full_recompute), std::to_string(stage.selective_recompute),
        std::to_string(stage.in_flight),      sized(stage.static_bytes),
        sized(stage.dynamic_bytes),           sized(stage.peak_bytes),
        sized(stage.required_bytes)};
    rows += fmt::format("<tr{}>{}</tr>\n",
                        stage.stage == estimate.required_stage ? R"( class="neediest")" : "",
                        html_cells("td", cells));
  }
  std::string html = "<h2>Stages</h2>\n<table>\n" + rows + "</table>\n";
  if (estimate.host_bytes > 0) {
    html +=
        fmt::format("<p>The host holds {} more for each device.</p>\n", sized(estimate.host_bytes));
  }
  return html;
}

std::string html_list(std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  return fmt::format("{}\n<ul>{}</ul>\n", html_element("h2", heading), html_cells("li", items));
}

std::string html_notes(const Estimate& estimate) {
  std::vector<std::string> hooks;
  hooks.reserve(estimate.hooks.size());
  for (const AppliedHook& hook : estimate.hooks) {
    hooks.push_back(hook.id + (hook.version.empty() ? "" : " " + hook.version) +
                    (hook.module.empty() ? "" : " on " + hook.module));
  }
  return html_list("Warnings", estimate.warnings) + html_list("Hooks", hooks) +
         html_list("Assumed", estimate.assumptions) + html_list("Left out", estimate.unmodelled) +
         html_list("Accuracy", {estimate.job["runtime"].text() + ": " + estimate.validation});
}

/// Undoes the wrapping for a terminal.
std::string html_line(std::string_view lines) {
  return svg::escaped(join(split(lines, "\n"), " "));
}

}  // namespace

std::string plot_html(Evaluator& evaluator) {
  static constexpr std::array kVerdictStyles = {"unknown", "fits", "tight", "exceeds"};
  const Estimate& estimate = evaluator.estimate();
  Figure figure;
  draw_charts(figure, evaluator);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>memest: {0}</title>
<style>{1}</style>
</head>
<body>
<h1 class="{2}">{3}</h1>
<p>{0}</p>
{4}{5}{6}</body>
</html>
)",
                     html_line(job_line(estimate)), kPageStyles,
                     kVerdictStyles[index_of(estimate.verdict)],
                     html_line(verdict_line(estimate, false)), figure.finish(),
                     html_stage_table(estimate), html_notes(estimate));
}

}  // namespace memest
