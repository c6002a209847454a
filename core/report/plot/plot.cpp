#include "report/plot/plot.hpp"

#include "report/plot/figure.hpp"
#include "report/report.hpp"

namespace memest {

void draw_charts(Figure& figure, Evaluator& evaluator) {
  const Estimate& estimate = evaluator.estimate();
  const Engine& engine = session_of(evaluator).engine();
  draw_stages(figure, estimate);
  draw_layers(figure, estimate, engine);
  draw_timelines(figure, estimate, engine);
}

std::string plot_svg(Evaluator& evaluator) {
  const Estimate& estimate = evaluator.estimate();
  Figure figure;
  figure.add_paragraph(verdict_line(estimate, false), "verdict");
  figure.take(4);
  figure.add_paragraph(job_line(estimate), "");
  draw_charts(figure, evaluator);
  return figure.finish();
}

}  // namespace memest
