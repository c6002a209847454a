#include "readers/shell/assignments.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace memest::shell {
namespace {

Word as_word(Text text) { return {{.is_quoted = true, .text = std::move(text)}}; }

/// What a new local is before its assignment, if it has one.
Variable local_over(Variable hidden, const Assignment& assignment) {
  Variable local{.is_exported = hidden.is_exported, .is_temporary = hidden.is_temporary};
  // It inherits the value of `A=1 function`. And its items may read the array that they hide, as in
  // `local sizes=("${sizes[@]}")`.
  if (hidden.is_temporary || (assignment.is_array && !assignment.appends))
    local.items = std::move(hidden.items);
  return local;
}

}  // namespace

/// The command and options of one declaration.
struct Assignments::Declaration {
  std::string command;
  std::string added;    // the letters after -
  std::string removed;  // the letters after +

  bool has(char option) const { return is_among(option, added); }
  bool is_reference() const { return has('n') && !is_listed(command, "export readonly"); }
  void apply(Variable& variable) const {
    const auto updated = [&](bool before, char option) {
      return (before || has(option)) && !is_among(option, removed);
    };
    variable.is_kept |= command == "export" && !has('n');
    variable.is_associative |= has('A');
    variable.is_array |= has('a') || has('A');
    variable.is_integer = updated(variable.is_integer, 'i');
    variable.is_exported = command == "export" ? !has('n') : updated(variable.is_exported, 'x');
    if (has('u') || has('l')) variable.letter_case = has('u') ? 'u' : 'l';
    if (is_among(variable.letter_case, removed)) variable.letter_case = 0;
  }
};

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
  const Variable& target = state_.variables.find(name);
  doubt = assignment.subscript ? target.doubt_of_item(context_, *key)
                               : target.doubt_of_place(context_, *key);
  if (doubt != 0) return state_.variables.forget(name, doubt);
  const bool is_integer = state_.variables.find(name).is_integer;
  if (assignment.appends) {
    Text before = state_.variables.get(name, *key).value_or(Text{});
    if (is_missing(before)) before.clear();
    if (is_integer) {
      append(before, text_of("+"));
      value = number_text(expander_.evaluate(value), context_.line);
    }
    value.insert(value.begin(), before.begin(), before.end());
  }
  state_.variables.set(name, std::move(value), *key);
}

void Assignments::assign_array(const Assignment& assignment) {
  Variable variable = state_.variables.copy(assignment.name);
  if (variable.is_readonly) return;
  variable.is_array = true;
  if (!assignment.appends) variable.items.clear();
  if (!assignment.appends) variable.absence = 0;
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
      for (Text& word : expander_.items({&item.value, 1})) variable.push(std::move(word));
    }
  }
  for (auto& [key, value] : variable.items) {
    if (variable.is_integer) value = number_text(expander_.evaluate(value), context_.line);
    if (variable.letter_case != 0) value = with_case(value, variable.letter_case == 'u');
  }
  state_.variables.put(assignment.name, std::move(variable));
}

void Assignments::declare(Arguments words, std::span<const Assignment> assignments) {
  Declaration declaration{letters(words[0])};
  for (words = words.subspan(1);
       !words.empty() && !words[0].empty() && is_among(words[0][0].c, "-+");
       words = words.subspan(1)) {
    (words[0][0].c == '-' ? declaration.added : declaration.removed) += letters(words[0]);
  }
  if (declaration.added.find_first_of("fFp") != std::string::npos) {  // these only look
    state_.status = {true, declaration.command == "export" ? Doubt{0} : context_.command_status()};
    return;
  }
  if (declaration.command == "local" && frames_.empty()) {
    state_.status = {false};
    return;
  }
  // Bash expands every value before it assigns any, except that it fills an array at once.
  std::vector<Assignment> scalars;
  for (const Assignment& assignment : assignments) {
    if (assignment.is_array) {
      declare_one(declaration, assignment, true);
    } else {
      scalars.emplace_back(assignment).value = as_word(expander_.whole(assignment.value));
    }
  }
  for (const Text& word : words) declare_word(declaration, word);
  for (const Assignment& assignment : scalars) declare_one(declaration, assignment, true);
  state_.status = {};
}

/// A word such as X or "$NAME=1".
void Assignments::declare_word(const Declaration& declaration, const Text& word) {
  const auto sign = std::ranges::find(word, '=', &Symbol::c);
  const bool has_value = sign != word.end();
  if (has_unknown({word.begin(), sign})) {
    return state_.variables.overlook(declaration.command + " of an unknown name");
  }
  std::string name = letters({word.begin(), sign});
  const bool appends = name.ends_with('+');
  const bool is_item = is_among('[', name);
  name.resize(std::min(name.find_first_of("+["), name.size()));
  if (!is_name(name)) return;
  const Text value(has_value ? sign + 1 : sign, word.end());
  declare_one(declaration, {.name = name, .appends = appends, .value = as_word(value)}, has_value);
  if (is_item || (state_.variables.find(name).is_array && letters(value).starts_with('('))) {
    state_.variables.forget(name, context_.unsupported("an array in quotes"));
  }
}

void Assignments::declare_one(const Declaration& declaration, const Assignment& assignment,
                              bool has_value) {
  Variables& variables = state_.variables;
  const std::string& name = assignment.name;
  context_.spend_bytes(declaration.added.size() + declaration.removed.size());
  const bool may_be_local = !frames_.empty() && !is_listed(declaration.command, "export readonly");
  const bool is_hidden =
      std::ranges::any_of(frames_, [&](const Saved& frame) { return frame.contains(name); });
  if (declaration.has('g') && is_hidden) {
    context_.fail(fmt::format(
        "memest does not follow `declare -g` of {}, which a local hides; rename one", name));
  }
  if (may_be_local && !declaration.has('g') && !variables.find(name).is_readonly &&
      frames_.back().try_emplace(name, variables.copy_own(name)).second) {
    variables.put_own(name, local_over(variables.copy(name), assignment));
  }
  if (declaration.is_reference()) return refer(name, expander_.whole(assignment.value));
  Variable variable = variables.copy(name);
  declaration.apply(variable);
  variables.put(name, std::move(variable));
  if (has_value) assign(assignment);
  variable = variables.copy(name);
  variable.is_readonly |= declaration.has('r') || declaration.command == "readonly";
  variables.put(name, std::move(variable));
}

void Assignments::refer(const std::string& name, const Text& target) {
  if (context_.doubt_of(target) == 0 && is_name(letters(target)) && letters(target) != name) {
    return state_.variables.put_own(name, {.reference = letters(target)});
  }
  state_.variables.put_own(name, {});
  state_.variables.overlook("a name reference");
  state_.variables.forget(name, context_.unsupported("a name reference"));
}

void Assignments::with_exported(std::span<const Assignment> assignments, const Action& command) {
  Saved hidden;
  for (const Assignment& assignment : assignments) {
    hidden.try_emplace(assignment.name, state_.variables.copy(assignment.name));
    assign(assignment);
    Variable variable = state_.variables.copy(assignment.name);
    variable.is_exported = true;
    variable.is_temporary = true;
    variable.is_kept = false;
    state_.variables.put(assignment.name, std::move(variable));
  }
  command();
  for (auto& [name, variable] : hidden) {
    if (state_.variables.find(name).is_kept) {
      const bool was_temporary = variable.is_temporary;
      variable = state_.variables.copy(name);
      variable.is_temporary = was_temporary;
    }
    state_.variables.put(name, std::move(variable));
  }
}

void Assignments::with_frame(Arguments arguments, const Action& body) {
  const std::int64_t shifted = std::exchange(state_.shifted, 0);
  frames_.push_back({{"@", state_.variables.copy("@")}});
  state_.variables.set_arguments(arguments);
  body();
  for (auto& [name, variable] : frames_.back()) {
    // Bash may let an exported local outlast the call, if it hides a temporary variable.
    const bool may_outlast = variable.is_temporary && state_.variables.copy_own(name).is_kept;
    state_.variables.put_own(name, may_outlast ? outlasting(context_) : std::move(variable));
  }
  frames_.pop_back();
  state_.shifted = shifted;
}

void Assignments::in_subshell(const Action& commands) {
  std::vector<Saved> outer = std::exchange(frames_, std::vector<Saved>(frames_.empty() ? 0 : 1));
  commands();
  frames_ = std::move(outer);
}

}  // namespace memest::shell
