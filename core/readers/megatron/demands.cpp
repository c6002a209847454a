// What single flags demand of a strategy. The rules are in configs/megatron_flags.yaml.

#include "pricing/variables.hpp"
#include "readers/catalog.hpp"
#include "readers/megatron/megatron.hpp"
#include "runtimes/megatron/megatron.hpp"
#include "support/expression.hpp"

namespace memest {
namespace {

using JobNumber = std::function<double(const Job&)>;

/// A flag's number, or the product of its numbers. Nothing if it has none.
std::optional<double> number_of_flag(const Value& words) {
  double product = 1;
  for (const Value& word : words.list()) product *= to_number(word).value_or(0);
  return words.list().empty() || product < 1 ? std::nullopt : std::optional(product);
}

/// Empty for a flag that has no number here.
JobNumber meaning_in_demand(std::string_view name, const Value& given) {
  if (name == "recomputes_fully")
    return [](const Job& job) { return recomputes_any(job, Recompute::full) ? 1 : 0; };
  if (name == "recomputes_selectively")
    return [](const Job& job) { return recomputes_any(job, Recompute::selective) ? 1 : 0; };
  if (name == "recomputes_attention") {
    return [](const Job& job) {
      const bool names_it = (job.recompute_ops() & op::core_attn) != 0;
      return names_it && recomputes_any(job, Recompute::selective) ? 1 : 0;
    };
  }
  if (const std::optional<int> id = find_builtin_variable(name))
    return [id = *id](const Job& job) { return read_variable(job, id); };
  const std::optional<double> number = number_of_flag(look_up(given, name));
  if (!number) return {};
  return [number = *number](const Job& /*job*/) { return number; };
}

void add_demand(const Value& rule, const Value& given, Spec& spec) {
  std::vector<JobNumber> numbers;
  const Expression needs(rule["needs"].text(), [&](std::string_view name) {
    numbers.push_back(meaning_in_demand(name, given));
    return static_cast<int>(numbers.size()) - 1;
  });
  if (std::ranges::any_of(numbers, std::logical_not())) return;
  const auto is_met = [needs, numbers](const Job& job) {
    return needs.evaluate([&](int id) { return numbers[id](job); }) != 0;
  };
  spec.demands.push_back({is_met, rule["refusal"].text()});
}

}  // namespace

bool has_any_flag(const Value& given, std::string_view tests) {
  return std::ranges::any_of(split(tests, " \n"), [&](const std::string& test) {
    const std::size_t equals = test.find('=');
    const Value& words = given[test.substr(0, equals)];
    if (equals == std::string::npos) return words.is_list();
    return std::ranges::count(words.list(), Value(test.substr(equals + 1))) > 0;
  });
}

void read_megatron_demands(const Value& given, Spec& spec) {
  const Value table = load_config("megatron_flags.yaml");
  for (const Value& rule : table["demands"].list()) {
    if (has_any_flag(given, rule["if"].text()) && !has_any_flag(given, rule["unless"].text()))
      add_demand(rule, given, spec);
  }
}

}  // namespace memest
