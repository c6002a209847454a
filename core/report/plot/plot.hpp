#pragma once

#include <string>

#include "memest/evaluator.hpp"

namespace memest {

/// One SVG: the stages by category against capacity, the layers, and each stage over the step.
std::string plot_svg(Evaluator& evaluator);

/// One page that runs and loads nothing: the verdict, those charts, the stages and the notes.
std::string plot_html(Evaluator& evaluator);

}  // namespace memest
