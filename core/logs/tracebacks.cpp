#include "logs/tracebacks.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostTracebacks = 16384;

/// Frames come from the outermost inwards. Backward may run a forward again and the loss calls
/// modules, so the outer one stands; but an optimizer may wrap the passes, or be called by them.
bool takes_over(std::string_view inner, std::string_view outer) {
  if (matches_any(kOutsideStep, outer)) return false;
  if (matches_any(kOutsideStep, inner) || outer.empty()) return true;
  if (inner == "optimizer" || outer == "optimizer") return true;
  constexpr std::string_view kRising = "forward loss rollout backward";
  return kRising.find(inner) > kRising.find(outer);
}

}  // namespace

/// Between two lines of one process, hundreds of others may print theirs.
bool Tracebacks::reaches(const Traceback& traceback, Printer printer, std::int64_t line) {
  return line - traceback.last_frame <= (printer == kAnyone ? 40 : 4000);
}

void Tracebacks::note(const LogRule& rule, Printer printer, std::int64_t line) {
  const auto found = latest_.find(printer);
  const bool goes_on = found != latest_.end() && reaches(found->second, printer, line);
  if (rule.kind == LogRule::Kind::phase) {
    if (goes_on && takes_over(rule.phase, found->second.phase)) found->second.phase = rule.phase;
  } else if (goes_on && rule.kind == LogRule::Kind::frame) {
    found->second.last_frame = line;
  } else {
    if (latest_.size() >= kMostTracebacks) latest_.clear();
    latest_[printer] = {line};
  }
}

std::string_view Tracebacks::phase(Printer printer, std::int64_t line) const {
  auto found = latest_.find(printer);
  if (found == latest_.end()) found = latest_.find(kAnyone);
  const bool is_near = found != latest_.end() && reaches(found->second, found->first, line);
  return is_near ? found->second.phase : std::string_view();
}

}  // namespace memest
