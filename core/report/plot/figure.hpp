#pragma once

#include <vector>

#include "estimate/engine.hpp"
#include "memest/evaluator.hpp"
#include "report/plot/svg.hpp"

namespace memest {

/// A scale of bytes from zero to a round figure.
struct ByteAxis {
  explicit ByteAxis(double highest);
  double y_of(double bytes, const svg::Box& area) const;
  std::string label(double bytes) const;

  double unit = 1;
  const char* unit_name = "B";
  int ticks = 1;
  double top = 1;
};

/// Draws charts, each under the one before.
class Figure {
 public:
  struct Swatch {
    std::string name;
    std::string_view colour;
  };

  void add(std::string_view elements) { elements_ += elements; }
  /// Takes the next `height` pixels, and returns the part of them between the margins.
  svg::Box take(double height);
  void add_paragraph(std::string_view text, std::string_view style);
  void add_heading(std::string_view heading, std::string_view note);
  void add_grid(const ByteAxis& axis, const svg::Box& area);
  /// Lists the swatches in the right margin, last first, as a stack shows them.
  void add_legend(const std::vector<Swatch>& swatches, const svg::Box& area);
  std::string finish() const;

 private:
  std::string elements_;
  double height_ = 12;
};

void draw_stages(Figure& figure, const Estimate& estimate);
void draw_layers(Figure& figure, const Estimate& estimate, const Engine& engine);
void draw_timelines(Figure& figure, const Estimate& estimate, const Engine& engine);
void draw_charts(Figure& figure, Evaluator& evaluator);

}  // namespace memest
