#include "readers/shell/assignments.hpp"

#include <algorithm>
#include <utility>

#include "readers/shell/builtins.hpp"

namespace memest::shell {

void Assignments::assign(const Assignment& assignment) {
  if (assignment.is_array) return assign_array(assignment);
  const std::string& name = assignment.name;
  Text value = expander_.whole(assignment.value);
  Doubt doubt = 0;
  const std::optional<Key> key =
      assignment.subscript ? expander_.key_of(name, expander_.whole(*assignment.subscript), doubt)
                           : Key{};
  if (!key) {  // any item may have changed
    Variable variable = state_.variables.copy(name);
    for (auto& [each, item] : variable.items) item = either(context_, item, value, doubt);
    return state_.variables.put(name, std::move(variable));
  }
  const bool is_integer = state_.variables.find(name).is_integer;
  if (assignment.appends) {
    Text before = state_.variables.get(name, *key).value_or(Text{});
    if (is_missing(before)) before.clear();
    if (is_integer) append(before, text_of("+"));
    value.insert(value.begin(), before.begin(), before.end());
  }
  if (is_integer) value = number_text(expander_.evaluate(value), context_.line);
  state_.variables.set(name, std::move(value), *key);
}

void Assignments::assign_array(const Assignment& assignment) {
  Variable variable = state_.variables.copy(assignment.name);
  if (variable.is_readonly) return;
  variable.is_array = true;
  if (!assignment.appends) variable.items.clear();
  for (const Assignment& item : assignment.items) {
    if (item.subscript) {
      Doubt doubt = 0;
      const auto key = expander_.key_of(assignment.name, expander_.whole(*item.subscript), doubt);
      if (key) {
        variable.items[*key] = expander_.whole(item.value);
      } else {
        variable.push(hole(doubt));
      }
    } else {
      for (Text& word : expander_.words({&item.value, 1})) variable.push(std::move(word));
    }
  }
  state_.variables.put(assignment.name, std::move(variable));
}

void Assignments::declare(const SyntaxNode& node, const Words& words) {
  const std::string command = letters(words[0]);
  Arguments names = Arguments(words).subspan(1);
  const std::string options = take_options(names);
  const auto has = [&](char option) { return is_among(option, options); };
  const bool is_local = !frames_.empty() && !has('g') && !is_listed(command, "export readonly");
  const auto declare_one = [&](const Assignment& assignment, bool has_value) {
    const std::string& name = assignment.name;
    context_.spend_bytes(options.size());
    Variable variable = state_.variables.copy(name);
    // A value may read the variable that it hides, as in `local size=$size`.
    if (is_local && frames_.back().try_emplace(name, variable).second &&
        (!has_value || (variable.is_array && !assignment.is_array))) {
      variable = {};
    }
    variable.is_associative |= has('A');
    variable.is_array |= has('a') || has('A');
    variable.is_integer |= has('i');
    variable.is_exported |= has('x') || command == "export";
    state_.variables.put(name, std::move(variable));
    if (has_value) assign(assignment);
    if (has('n') && command != "export") {
      state_.variables.set(name, hole(context_.unsupported("a name reference")));
    }
    variable = state_.variables.copy(name);
    variable.is_readonly |= has('r') || command == "readonly";
    state_.variables.put(name, std::move(variable));
  };
  for (const Assignment& assignment : node.assignments) declare_one(assignment, true);
  for (const Text& word : has('f') || has('p') ? Arguments() : names) {  // X, or "X=$Y"
    const auto sign = std::ranges::find(word, '=', &Symbol::c);
    Assignment assignment{.name = letters({word.begin(), sign})};
    if (sign != word.end())
      assignment.value = {{.is_quoted = true, .text = {sign + 1, word.end()}}};
    if (is_name(assignment.name)) declare_one(assignment, sign != word.end());
  }
  state_.status = {};
}

void Assignments::with_exported(std::span<const Assignment> assignments, const Action& command) {
  Saved hidden;
  for (const Assignment& assignment : assignments) {
    hidden.try_emplace(assignment.name, state_.variables.copy(assignment.name));
    assign(assignment);
    Variable variable = state_.variables.copy(assignment.name);
    variable.is_exported = true;
    state_.variables.put(assignment.name, std::move(variable));
  }
  command();
  for (auto& [name, variable] : hidden) state_.variables.put(name, std::move(variable));
}

void Assignments::with_frame(Arguments arguments, const Action& body) {
  const std::int64_t shifted = std::exchange(state_.shifted, 0);
  frames_.push_back({{"@", state_.variables.copy("@")}});
  state_.variables.set_arguments(arguments);
  body();
  for (auto& [name, variable] : frames_.back()) state_.variables.put(name, std::move(variable));
  frames_.pop_back();
  state_.shifted = shifted;
}

void Assignments::without_frames(const Action& commands) {
  std::vector<Saved> outer = std::exchange(frames_, {});
  commands();
  frames_ = std::move(outer);
}

}  // namespace memest::shell
