#pragma once

#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "logs/log.hpp"
#include "readers/document/json.hpp"
#include "readers/megatron/megatron.hpp"
#include "support/expression.hpp"
#include "support/text.hpp"

// What libFuzzer runs, and fuzz_test.cpp replays. A target may return or throw InputError; any
// other end is a fault.

namespace memest::fuzz {

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

inline void expression(std::string_view text) {
  const std::array<double, 4> values = {0, 1, -2.5, 4096};
  const Expression parsed(text, [](std::string_view name) { return name.back() & 3; });
  const double value = parsed.evaluate([&](int id) { return values.at(id); });
  std::array<double, 4> shares{};
  const double booked = parsed.apportion(values, shares);
  expect(value == booked || (std::isnan(value) && std::isnan(booked)), "both evaluators agree");
}

inline void repeats(std::string_view text) {
  if (text.find('[') != std::string_view::npos) {
    for (const int item : expand_list(text)) expect(item == 0 || item == 1, "items are 0 or 1");
    return;
  }
  const std::string layout = expand_layout(text);
  expect(expand_layout(layout) == layout, "an expanded layout stands for itself");
}

inline void shell(std::string_view text) {
  const ScriptInputs inputs{{{"TP", "2"}}, {"first", "8"}};
  const Launch launch =
      read_launch(decode_source("run.sh", text), inputs,
                  {[](std::string_view word) { return word.starts_with("--n"); }});
  for (const ScriptWord& word : launch.arguments)
    expect(!word.is_conditional || !word.unknown.empty(), "a doubtful word has a remedy");
}

inline void numbers(std::string_view text) {
  if (const std::optional<double> number = parse_number(text)) {
    expect(std::isfinite(*number), "a number is finite");
    expect(parse_number(to_text(*number)) == number, "a number reads back the same");
  }
  if (const std::optional<double> bytes = parse_size(text))
    expect(is_size(*bytes) && *bytes == std::floor(*bytes), "a size is whole and in range");
  to_flag(text);
  suggestion(text, {"micro_batch", "seq", ""});
  expect(std::ranges::none_of(in_quotes(text), [](unsigned char c) { return c < ' '; }),
         "a quote holds no control character");
}

inline void document(std::string_view bytes) {
  const Source source = decode_source("job", bytes);
  Warnings warnings;
  const Value tree = parse_document(source, warnings);
  const std::string json = to_json(tree);
  try {
    parse_json({"again", json}, warnings);
  } catch (const InputError& error) {
    expect(false, error.what());  // Whatever was accepted can be written and read again.
  }
}

/// From the source tree, since a fuzzer is linked without the embedded configs.
inline std::vector<LogFormat> log_formats_in_source() {
  std::vector<LogFormat> formats;
  Warnings ignored;
  for (const auto& file : std::filesystem::directory_iterator(MEMEST_SOURCE "/configs/logs"))
    formats.push_back(log_format_of(parse_yaml(read_source(file.path().string()), ignored)));
  return formats;
}

inline void training_log(std::string_view bytes) {
  static const std::vector<LogFormat> formats = log_formats_in_source();
  std::vector<const LogFormat*> all;
  all.reserve(formats.size());
  for (const LogFormat& format : formats) all.push_back(&format);
  const Log log = read_log_text("run.log", bytes, all);
  const auto check = [](const LogReading& reading) {
    for (const Fact fact : {Fact::requested, Fact::capacity, Fact::allocated, Fact::max_allocated})
      expect(is_size(reading.figures[fact].value_or(0)), "a size is in range");
  };
  std::ranges::for_each(log.readings, check);
  std::ranges::for_each(log.failures, check);
  expect(std::ranges::is_sorted(log.failures, {}, &Failure::line), "failures are in order");
  const std::string json = to_json(Value::List{log.settings, log.arguments, log.device_name});
  expect(std::ranges::none_of(json, [](unsigned char c) { return c < ' ' && c != '\n'; }),
         "what a log says stays text");
}

using Target = void (*)(std::string_view);

inline void run(Target target, std::string_view input) {
  try {
    target(input);
  } catch (const InputError& error) {
    expect(*error.what() != '\0', "a refusal gives its cause");
  }
}

}  // namespace memest::fuzz
