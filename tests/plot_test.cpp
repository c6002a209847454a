#include "report/plot/plot.hpp"

#include "evaluator/session.hpp"
#include "report/plot/svg.hpp"
#include "report/plot/timeline.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

std::string toy_plot(const std::string& fields) {
  Evaluator evaluator = toy(fields);
  return plot_svg(evaluator);
}

int count_in_plot(const std::string& plot, const std::string& piece) {
  int count = 0;
  for (auto at = plot.find(piece); at != std::string::npos; at = plot.find(piece, at + 1)) ++count;
  return count;
}

int plot_groups(const std::string& plot, const std::string& style) {
  return count_in_plot(plot, "<g class=\"" + style + "\">");
}

}  // namespace

TEST_CASE("markup, controls and broken UTF-8 are spelled out", "[plot]") {
  CHECK(svg::escaped("<b>&\"") == "&lt;b&gt;&amp;&quot;");
  CHECK(svg::escaped("a\x1b\n") == R"(a\x1b\x0a)");
  CHECK(svg::escaped("é模😀") == "é模😀");
  CHECK(svg::escaped("\xff\x80") == R"(\xff\x80)");
  CHECK(svg::escaped("\xe6\xa8<") == R"(\xe6\xa8&lt;)");             // cut short
  CHECK(svg::escaped("\xe6\xa8") == R"(\xe6\xa8)");                  // cut at the end
  CHECK(svg::escaped("\xe0\x80\xbc") == R"(\xe0\x80\xbc)");          // overlong
  CHECK(svg::escaped("\xed\xa0\x80") == R"(\xed\xa0\x80)");          // a surrogate
  CHECK(svg::escaped("\xef\xbf\xbf") == R"(\xef\xbf\xbf)");          // not in XML
  CHECK(svg::escaped("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // past Unicode
}

TEST_CASE("a model's name stays text in a plot", "[plot]") {
  Evaluator evaluator = toy("", {.set = {{"name", "<b>&\"\x01\xff"}}});
  for (const std::string& plot : {plot_svg(evaluator), plot_html(evaluator)}) {
    CHECK_THAT(plot, Contains(R"(&lt;b&gt;&amp;&quot;\x01\xff)"));
    CHECK_THAT(plot, !Contains("<b>") && !Contains("\x01") && !Contains("\xff"));
  }
}

TEST_CASE("a plot has a bar for each stage and each layer", "[plot]") {
  const auto [fields, stages, layers] =
      GENERATE(table<std::string, int, int>({{"", 1, 2},
                                             {"layers: 8, pp: 2, vpp: 2, micro_batches: 4", 2, 8},
                                             {"layers: 64, pp: 64, micro_batches: 64", 64, 64}}));
  const std::string plot = toy_plot(fields);
  CHECK(plot_groups(plot, "stage") == stages);
  CHECK(plot_groups(plot, "layer") == layers + 2);  // the embedding and the output
  CHECK(plot_groups(plot, "timeline") == stages);
}

TEST_CASE("capacity is drawn unless it would flatten the bars", "[plot]") {
  const std::string line = R"(<path class="capacity")";
  CHECK_THAT(toy_plot("capacity: 1MiB"), Contains(line) && Contains(">1.0 MiB<"));
  CHECK_THAT(toy_plot("capacity: 80GiB"), !Contains(line) && Contains(">80.0 GiB<"));
  CHECK_THAT(toy_plot("device: H100"), Contains(": overhead "));
}

TEST_CASE("a timeline has each action in order", "[plot]") {
  Evaluator evaluator = toy("pp: 2, micro_batches: 3, schedule: gpipe");
  const auto saved = static_cast<double>(evaluator.estimate().stages[0].saved_bytes);
  const auto passes = timeline_of(session_of(evaluator).engine(), 0, 100).value().passes;
  REQUIRE(passes.size() == 6);
  // Each forward keeps one more micro-batch, and each backward releases one.
  CHECK(passes[1] - passes[0] == saved);
  CHECK(passes[2] - passes[1] == saved);
  CHECK(passes[4] - passes[5] == saved);
}

TEST_CASE("a timeline reaches its stage's peak, however few its points", "[plot]") {
  std::mt19937 random(6);
  for (int round = 0; round < 60; ++round) {
    const std::string fields = random_fields(random);
    INFO(fields);
    Evaluator evaluator = toy(fields);
    evaluator.set_strategy({{"in_flight_rule", "simulated"}});
    for (const StageEstimate& stage : evaluator.estimate().stages) {
      for (const std::size_t points : {1, 5, 1000}) {
        const Timeline timeline =
            timeline_of(session_of(evaluator).engine(), stage.stage, points).value();
        CHECK(timeline.passes.size() <= points);
        CHECK(std::max(std::ranges::max(timeline.passes), timeline.update) ==
              static_cast<double>(stage.peak_bytes));
      }
    }
  }
}

TEST_CASE("counts that the actions do not give have no timeline", "[plot]") {
  Evaluator closed = toy("pp: 2, micro_batches: 4, in_flight_rule: closed_form");
  Evaluator overridden = toy("pp: 2, micro_batches: 4");
  overridden.set_pp_micro_factor_eval_fun("", 4.0);
  for (const std::string& plot : {plot_svg(closed), plot_svg(overridden)}) {
    CHECK(plot_groups(plot, "stage") == 2);
    CHECK(plot_groups(plot, "timeline") == 0);
    CHECK_THAT(plot, Contains("Not drawn"));
  }
}

TEST_CASE("the step's chart has the phases before training", "[plot]") {
  const std::string plot = toy_plot("runtime: transformers, objective: dpo");
  CHECK(plot_groups(plot, "phase") == 1);
  CHECK_THAT(plot, Contains("the reference phase: "));
  CHECK(plot_groups(toy_plot("runtime: transformers"), "phase") == 0);
}

TEST_CASE("plots of large jobs stay small", "[plot]") {
  CHECK(toy_plot("pp: 2, micro_batches: 4096").size() < 20'000);
  const std::string plot = toy_plot("layers: 1024, pp: 128, micro_batches: 4096");
  CHECK(plot.size() < 400'000);
  CHECK(plot_groups(plot, "layer") == 206);  // 1,026 blocks in fives
}

TEST_CASE("the page holds the whole report and loads nothing", "[plot]") {
  Evaluator evaluator = toy("pp: 2, micro_batches: 4, capacity: 1MiB");
  const std::string page = plot_html(evaluator);
  CHECK_THAT(page, Contains(">Does not fit: ") && Contains("<p>toy (") && Contains(">Assumed<"));
  CHECK(count_in_plot(page, "<svg ") == 1);
  CHECK(count_in_plot(page, "</tr>") == 3);
  for (const char* load : {"<script", "<link", "src=", "href=", "url(", "@import"})
    CHECK_THAT(page, !Contains(load));
}

}  // namespace memest::test
