// Rules that run after the options and for each strategy: a table's `follow`.

#include "job/quantities.hpp"
#include "readers/rules/rules.hpp"
#include "support/expression.hpp"

namespace memest {
namespace {

bool reads_job(const Value& rule) { return to_text(rule).find(kFieldPrefix) != std::string::npos; }

}  // namespace

std::function<double(const Job&)> job_reader(std::string_view name) {
  const std::size_t dot = name.find('.');
  const std::optional<Field> field = find_field(name.substr(0, dot));
  if (const Quantity* quantity = field ? nullptr : find_quantity(name)) return quantity->read;
  if (!field) refuse("{} names no field{}", in_quotes(name), suggestion(name, field_names()));
  if (dot == std::string::npos)
    return [field = *field](const Job& job) { return job.number(field); };
  const std::string_view choices = info(*field).type.choices;
  const std::optional<int> choice = find_choice(choices, name.substr(dot + 1));
  if (!choice || info(*field).type.form != FieldType::Form::choice) {
    refuse("{} is no choice of that field{}", in_quotes(name),
           suggestion(name.substr(dot + 1), choice_names(choices)));
  }
  return [field = *field, choice = *choice](const Job& job) {
    return job.number(field) == choice ? 1.0 : 0.0;
  };
}

Follower::Rule Rules::compile(Field field, const Value& rule, bool is_condition) {
  const std::string_view choices = is_condition ? "" : info(field).type.choices;
  if (!rule["if"].is_null() && !reads_job(rule["if"]))
    return compile(field, rule[is_on(test(rule["if"]).entry.value) ? "then" : "else"],
                   is_condition);
  if (!rule["if"].is_null()) {
    return [condition = compile(field, rule["if"], true),
            then = compile(field, rule["then"], is_condition),
            otherwise = compile(field, rule["else"], is_condition)](const Job& job) {
      const Follower::Rule& branch = condition(job).number() != 0 ? then : otherwise;
      return branch ? branch(job) : Value();
    };
  }
  if (rule.text().find(kFieldPrefix) != std::string::npos)
    return compile_arithmetic(field, rule.text(), is_condition);
  const Entry entry = is_condition ? test(rule).entry : evaluate(rule, choices).entry;
  if (!entry && !is_condition) return {};
  try {
    Value fixed = is_condition ? entry.value : check_value(field, entry.value);
    return [fixed = std::move(fixed)](const Job& /*job*/) { return fixed; };
  } catch (const InputError& error) {
    refuse("{}: {}", entry.place(), error.what());
  }
}

Follower::Rule Rules::compile_arithmetic(Field field, const std::string& text, bool is_condition) {
  std::vector<std::function<double(const Job&)>> inputs;
  const Expression expression(text, [&](std::string_view name) {
    if (name.starts_with(kFieldPrefix)) {
      inputs.push_back(job_reader(name.substr(kFieldPrefix.size())));
    } else {
      const Entry entry = name_value(std::string(name)).entry;
      const std::optional<bool> flag = to_flag(entry.value);
      const double number = flag ? static_cast<double>(*flag) : entry.number(0);
      inputs.emplace_back([number](const Job& /*job*/) { return number; });
    }
    return static_cast<int>(inputs.size()) - 1;
  });
  return [expression, inputs, field, is_condition](const Job& job) {
    const double number = expression.evaluate([&](int id) { return inputs[id](job); });
    if (is_condition) return Value(number);
    return check_value(
        field, info(field).type.form == FieldType::Form::flag ? Value(number != 0) : number);
  };
}

void Rules::add_followers(Spec& spec) {
  for (const auto& [name, rule] : table_["follow"].map()) {
    const std::optional<Field> field = find_field(name);
    if (!field) continue;
    if (Follower::Rule follower = compile(*field, rule, false))
      spec.follow(*field, std::move(follower), origin_);
  }
}

}  // namespace memest
