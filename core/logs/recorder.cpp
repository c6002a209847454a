#include "logs/recorder.hpp"

#include <cmath>

#include "support/text.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostFailures = 1000;
constexpr std::size_t kMostReadings = 2000;
constexpr std::size_t kMostRanks = 16384;

Figures figures_of(const Message& message) {
  Figures figures;
  for (const Capture& capture : message.captures) {
    if (Figures::holds(capture.fact) && !figures[capture.fact])
      figures.set(capture.fact, capture.number);
  }
  figures.fill_from(message.source);
  const auto derive = [&](Fact sum, Fact one, Fact other) {
    if (!figures[sum] && figures[one] && figures[other])
      figures.set(sum, *figures[one] + *figures[other]);
  };
  derive(Fact::reserved, Fact::allocated, Fact::unallocated);
  derive(Fact::device_used, Fact::reserved, Fact::outside);
  return figures;
}

/// What readings of one rank are ordered by; 0 for a line that has no size.
double height_of(const Figures& figures) {
  for (const Fact fact :
       {Fact::max_allocated, Fact::max_reserved, Fact::reserved, Fact::allocated}) {
    if (figures[fact]) return *figures[fact];
  }
  return 0;
}

}  // namespace

void Figures::fill_from(const Figures& other) {
  for (std::size_t index = 0; index < numbers_.size(); ++index) {
    if (numbers_[index] < 0) numbers_[index] = other.numbers_[index];
  }
}

bool Figures::agrees_with(const Figures& other) const {
  return std::ranges::equal(numbers_, other.numbers_, [](double own, double its) {
    return own < 0 || its < 0 || own == its;
  });
}

void Recorder::record(const Message& message) {
  const LogRule& rule = message.rule;
  switch (rule.kind) {
    case LogRule::Kind::failure: return add_failure(message);
    case LogRule::Kind::reading: return add_reading(message);
    case LogRule::Kind::setting: return add_settings(message);
    case LogRule::Kind::note: return add_once(log_.notes, rule.note);
    case LogRule::Kind::dump_start: return dump_.open();
    case LogRule::Kind::dump_end: return dump_.close();
    case LogRule::Kind::step: has_steps_ = true; break;
    case LogRule::Kind::notice: notices_[rule.backend] = figures_of(message); break;
    case LogRule::Kind::host_kill:
      if (log_.host_kill.empty()) log_.host_kill = rule.note;
      break;
    case LogRule::Kind::peak_part:
      for (const Capture& capture : message.captures) peak_parts_[&rule] = capture.number;
      peak_line_ = message.line;
      break;
    default: break;
  }
}

/// A library and then PyTorch report one failure, and a launcher's summary repeats it.
void Recorder::add_failure(const Message& message) {
  const LogRule& rule = message.rule;
  if (log_.failures.size() >= kMostFailures) {
    ++log_.omitted;
    return;
  }
  Failure failure{{message.line, figures_of(message)},
                  rule.backend,
                  rule.phase.empty() ? std::string(message.phase) : rule.phase,
                  rule.is_outside_pool};
  if (const auto notice = notices_.extract(rule.backend))
    failure.figures.fill_from(notice.mapped());
  for (const Capture& capture : message.captures) {
    if (capture.fact == Fact::process && capture.number >= 0)
      failure.processes.push_back(capture.number);
    if (capture.fact == Fact::requested) failure.precision = capture.precision;
  }
  const auto same = std::ranges::find_if(log_.failures, [&](const Failure& earlier) {
    return earlier.is_outside_pool == failure.is_outside_pool &&
           earlier.backend == failure.backend && earlier.figures.agrees_with(failure.figures);
  });
  if (same == log_.failures.end()) return log_.failures.push_back(std::move(failure));
  same->figures.fill_from(failure.figures);
  same->precision = std::max(same->precision, failure.precision);
  if (same->phase.empty()) same->phase = failure.phase;
  if (same->processes.empty()) same->processes = failure.processes;
}

void Recorder::add_reading(const Message& message) {
  const LogReading reading{message.line, figures_of(message)};
  const double height = height_of(reading.figures);
  if (height == 0 || (message.rule.needs_steps && !has_steps_)) return;
  has_steps_ = true;
  const double percent = reading.figures[Fact::percent].value_or(0);
  if (percent >= 1 && !rough_capacity_) rough_capacity_ = std::round(100 * height / percent);
  if (log_.readings.size() < kMostReadings) return log_.readings.push_back(reading);
  ++log_.omitted;
  const double rank = reading.figures.rank().value_or(-1);
  if (highest_.size() >= kMostRanks && !highest_.contains(rank)) return;
  LogReading& highest = highest_[rank];
  if (height > height_of(highest.figures)) highest = reading;
}

/// The first word on a setting counts, as the first dump does.
void Recorder::add_setting(std::string_view name, const Value& value, std::int64_t line) {
  if (settings_.contains(name)) return;
  const auto place = std::min<std::int64_t>(line, std::numeric_limits<int>::max());
  settings_.emplace(
      name, value.located(std::make_shared<const std::string>(log_.name), static_cast<int>(place)));
}

void Recorder::add_mesh(std::string_view names, std::string_view sizes, std::int64_t line) {
  const std::vector<std::string> axes = split(names, " ,'\"");
  const std::vector<std::string> counts = split(sizes, " ,");
  // A mesh with experts has axes that other degrees share.
  const auto is_degree = [](const std::string& axis) {
    return matches_any("dp dp_shard dp_replicate tp pp cp", axis);
  };
  if (axes.size() != counts.size() || !std::ranges::all_of(axes, is_degree)) return;
  std::map<std::string, double> degrees = {{"devices", 1}, {"tp", 1}, {"pp", 1}, {"cp", 1}};
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const double count = parse_number(counts[index]).value_or(0);
    degrees["devices"] *= count;
    if (count < 1 || !is_size(degrees["devices"])) return;
    if (degrees.contains(axes[index])) degrees[axes[index]] = count;
  }
  for (const auto& [name, count] : degrees) add_setting(name, count, line);
}

void Recorder::add_settings(const Message& message) {
  std::string_view mesh_names;
  for (const Capture& capture : message.captures) {
    const bool is_stated = capture.number >= 1;
    if (capture.fact == Fact::mesh_names) mesh_names = capture.text;
    if (capture.fact == Fact::mesh_sizes) add_mesh(mesh_names, capture.text, message.line);
    if (capture.fact == Fact::device_name) log_.device_name = trim(capture.text);
    if (capture.fact == Fact::capacity && is_stated) log_.capacity = capture.number;
    if (capture.fact == Fact::allowed && is_stated) log_.allowed = capture.number;
    if (!Figures::holds(capture.fact) && is_stated)
      add_setting(name_of(capture.fact), capture.number, message.line);
  }
  for (const auto& [name, value] : message.rule.fields.map())
    add_setting(name, value, message.line);
}

Log Recorder::finish() {
  for (const auto& [rank, reading] : highest_) log_.readings.push_back(reading);
  log_.omitted -= std::ssize(highest_);
  if (!peak_parts_.empty() && peak_parts_.size() == peak_parts_.begin()->first->of_its_kind) {
    double peak = 0;
    for (const auto& [rule, bytes] : peak_parts_) peak += bytes;
    if (is_size(peak))
      log_.readings.emplace_back(LogReading{peak_line_}).figures.set(Fact::max_allocated, peak);
  }
  // A wrapped message is recorded only once it has ended.
  std::ranges::stable_sort(log_.readings, {}, &LogReading::line);
  std::ranges::stable_sort(log_.failures, {}, &Failure::line);
  if (!log_.capacity && rough_capacity_ && is_size(*rough_capacity_))
    log_.capacity = rough_capacity_;
  const auto stated = std::ranges::find_if(
      log_.failures, [](const Failure& each) { return each.figures[Fact::capacity] > 0; });
  if (stated != log_.failures.end()) {
    log_.capacity = stated->figures[Fact::capacity];
    if (stated->figures[Fact::allowed] > 0) log_.allowed = stated->figures[Fact::allowed];
  }
  log_.settings = merged(Value::Map(settings_.begin(), settings_.end()), dump_.settings());
  log_.arguments = dump_.arguments(log_.settings);
  return std::move(log_);
}

}  // namespace memest
