#pragma once

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "diagnosis/diagnosis.hpp"
#include "evaluator/log.hpp"
#include "readers/document/document.hpp"
#include "readers/document/json.hpp"
#include "report/report.hpp"

namespace memest {

/// A command line whose command is known.
struct Request : Arguments {
  bool colour = false;
  ProgressLine* progress = nullptr;

  static std::pair<std::string, std::string> assignment(const std::string& option,
                                                        const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
      refuse("--{} takes NAME=VALUE, not {}", option, in_quotes(text));
    }
    return {std::string(trim(text.substr(0, equals))), text.substr(equals + 1)};
  }

  Evaluator evaluator() const { return calibrated(Evaluator(evaluator_options())); }

  Evaluator calibrated(Evaluator loaded) const {
    if (const std::optional<std::string> trial = last("calibrate")) calibrate(loaded, *trial);
    return loaded;
  }

  EvaluatorOptions evaluator_options() const {
    EvaluatorOptions setup{.files = words,
                           .format = last("format").value_or(""),
                           .script_arguments = after_dashes,
                           .hooks_dirs = all("hooks-dir"),
                           .hooks = all("hook"),
                           .no_hooks = has("no-hooks"),
                           .trace = last("trace").value_or("")};
    for (const auto& [option, text] : options) {
      if (option == "env") setup.env.push_back(assignment(option, text));
      if (option == "formula") setup.formulas.push_back(assignment(option, text));
      if (option != "set" && !find_field(option)) continue;
      const auto [name, value] =
          option == "set" ? assignment(option, text) : std::pair(fold_key(option), text);
      try {
        setup.set.emplace_back(name, parse_option_value(value));
      } catch (const InputError& error) {
        refuse("--set {}: {}", name, error.what());
      }
    }
    return setup;
  }

  const std::string& only_word() const {
    if (words.size() != 1)
      refuse("this command takes one argument, not {}; see `memest --help`", words.size());
    return words.front();
  }

  Bytes size(std::string_view option) const {
    const std::string text = last(option).value_or("0");
    const std::optional<double> bytes = parse_size(text);
    if (!bytes) refuse("--{} takes bytes or a size like 2GB, not {}", option, in_quotes(text));
    return static_cast<Bytes>(*bytes);
  }

  std::optional<int> whole_number(std::string_view option) const {
    const std::optional<std::string> text = last(option);
    if (!text) return std::nullopt;
    const double number = parse_number(*text).value_or(-1);
    if (number < 0 || number != std::floor(number) || number > std::numeric_limits<int>::max()) {
      refuse("--{} takes a whole number from 0, not {}", option, in_quotes(*text));
    }
    return static_cast<int>(number);
  }

  template <class Document, class Text>
  std::string print(Document document, Text text) const {
    return has("json") ? to_json(document()) + "\n" : text();
  }
};

Response diagnose_command(const Request& request);
Response explain_command(const Request& request);
Response max_command(const Request& request);
Response min_command(const Request& request);
Response search_command(const Request& request);
Response balance_command(const Request& request);

}  // namespace memest
