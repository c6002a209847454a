#include "readers/shell/variables.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr int kLongestChainOfReferences = 8;

/// Whether bash or Slurm gives it, rather than the script.
bool is_given_to_script(const std::string& name) {
  return !is_name(name) || name.starts_with("SLURM_") || is_listed(name, "IFS PWD BASH_SOURCE");
}

/// How many symbols of whole words two texts start with alike. It never stops inside quotes, which
/// `eval` would then find unpaired.
template <class Range>
std::size_t shared_words(const Range& first, const Range& second) {
  const auto is_edge = [](const Range& text, std::ptrdiff_t at) {
    return at == std::ssize(text) || is_blank(text.begin()[at].c);
  };
  std::size_t length = 0;
  char quote = 0;
  for (std::ptrdiff_t at = 0; at < std::min(std::ssize(first), std::ssize(second)); ++at) {
    const Symbol& symbol = first.begin()[at];
    if (symbol != second.begin()[at]) break;
    if (quote == 0 ? is_among(symbol.c, "'\"") : symbol.c == quote)
      quote = quote == 0 ? symbol.c : '\0';
    if (quote == 0 && (is_blank(symbol.c) || (is_edge(first, at + 1) && is_edge(second, at + 1)))) {
      length = static_cast<std::size_t>(at) + 1;
    }
  }
  return length;
}

Text doubted(Context& context, std::span<const Symbol> text, Doubt doubt) {
  Text result(text.begin(), text.end());
  std::pair<Doubt, Doubt> last{0, doubt};  // doubts come in runs
  for (Symbol& symbol : result) {
    if (symbol.doubt != last.first) last = {symbol.doubt, context.unite(symbol.doubt, doubt)};
    symbol.doubt = last.second;
  }
  return result;
}

bool has_gaps(const Variable& array) {
  return !array.items.empty() && array.items.rbegin()->first.first >= std::ssize(array.items);
}

bool is_one_value(const Text& text) {
  return std::ranges::none_of(text, [](const Symbol& symbol) { return is_blank(symbol.c); }) &&
         !letters(text).starts_with("--");
}

}  // namespace

Text either(Context& context, const Text& first, const Text& second, Doubt doubt) {
  context.spend_bytes(first.size() + second.size());
  if (first == second) return first;
  if (is_one_value(first) && is_one_value(second)) return hole(doubt);
  const std::size_t head = shared_words(first, second);
  const auto one = std::span(first).subspan(head);
  const auto other = std::span(second).subspan(head);
  const std::size_t tail = shared_words(std::ranges::subrange(one.rbegin(), one.rend()),
                                        std::ranges::subrange(other.rbegin(), other.rend()));
  Text result;
  append(result, std::span(first).first(head));
  append(result, doubted(context, one.first(one.size() - tail), doubt));
  if (one.size() > tail && other.size() > tail) {
    result.push_back({.mark = Mark::gap, .doubt = doubt});
  }
  append(result, doubted(context, other.first(other.size() - tail), doubt));
  append(result, one.last(tail));
  return result;
}

Words either(Context& context, const Words& first, const Words& second, Doubt doubt) {
  const auto [one, other] = std::ranges::mismatch(first, second);
  const auto [one_end, other_end] =
      std::mismatch(first.rbegin(), std::make_reverse_iterator(one), second.rbegin(),
                    std::make_reverse_iterator(other));
  Words result(first.begin(), one);
  for (const auto middle : {std::span(one, one_end.base()), std::span(other, other_end.base())}) {
    for (const Text& word : middle) {
      result.push_back(word.empty() ? hole(doubt) : doubted(context, word, doubt));
    }
  }
  result.insert(result.end(), one_end.base(), first.end());
  for (const Text& word : result) context.spend_bytes(word.size() + sizeof(Text));
  return result;
}

Variable outlasting(Context& context) {
  const Doubt doubt = context.unsupported("a change to a variable that is set for one call");
  return {.items = {{Key{}, hole(doubt)}},
          .is_exported = true,
          .is_temporary = true,
          .is_kept = true,
          .absence = doubt};
}

Words Variable::values() const {
  Words result;
  for (const auto& [key, value] : items) result.push_back(value);
  return result;
}

void Variable::push(Text value) {
  const std::int64_t last = items.empty() ? -1 : items.rbegin()->first.first;
  if (last < std::numeric_limits<std::int64_t>::max()) items[{last + 1, ""}] = std::move(value);
}

Doubt Variable::doubt_of_length(Context& context) const {
  context.spend_bytes(items.size());
  Doubt doubt = absence;
  for (const auto& [key, value] : items) {
    if (!value.empty()) doubt = context.unite(doubt, value[0].doubt);
  }
  return doubt;
}

Doubt Variable::doubt_of_place(Context& context, const Key& key) const {
  if (!is_array || is_associative || !items.contains(key)) return 0;
  context.spend_bytes(items.size());
  for (const auto& [earlier, value] : items) {
    if (earlier <= key && !value.empty() && value[0].mark == Mark::letter && value[0].doubt != 0)
      return value[0].doubt;
  }
  return 0;
}

Doubt Variable::doubt_of_item(Context& context, const Key& key) const {
  const auto item = items.find(key);
  const bool may_be_several = is_array && !is_associative && item != items.end() &&
                              !item->second.empty() && item->second[0].mark == Mark::unknown;
  return may_be_several ? item->second[0].doubt : doubt_of_place(context, key);
}

std::int64_t Variable::index_of(std::int64_t written) const {
  if (written >= 0 || items.empty() || items.rbegin()->first.first < 0) return written;
  return written + items.rbegin()->first.first + 1;
}

const Variable& Variables::find_own(const std::string& name) const {
  static const Variable kNeverSet;
  const auto found = table_.find(name);
  return found == table_.end() ? kNeverSet : *found->second;
}

const std::string& Variables::target_of(const std::string& name) const {
  const std::string* target = &name;
  for (int links = 0; !find_own(*target).reference.empty(); ++links) {
    if (links == kLongestChainOfReferences) {
      context_->fail(fmt::format("the name reference {} leads in a circle; rename it", name));
    }
    target = &find_own(*target).reference;
  }
  return *target;
}

const Variable& Variables::find(const std::string& name) const { return find_own(target_of(name)); }

Variable Variables::copy(const std::string& name) const { return copy_own(target_of(name)); }

Variable Variables::copy_own(const std::string& name) const {
  const Variable& variable = find_own(name);
  for (const auto& [key, value] : variable.items) {
    context_->spend_bytes(sizeof(Text) + key.second.size() + value.size());
  }
  return variable;
}

std::optional<Text> Variables::get(const std::string& name, const Key& key) const {
  const Variable& variable = find(name);
  const auto found = variable.items.find(key);
  if (variable.is_array && !variable.is_associative) {
    // An item that may be absent moves those after it, and a command may give any number of items.
    context_->spend_bytes(variable.items.size());
    for (const auto& [earlier, value] : variable.items) {
      if (earlier > key || value.empty() || value[0].doubt == 0) continue;
      const bool may_be_here =
          value[0].mark == Mark::unknown && name != "@" && found == variable.items.end();
      const bool gives_way =
          earlier == key && vanishes(value) && key != variable.items.rbegin()->first;
      if (value[0].mark == Mark::letter || may_be_here || gives_way) return hole(value[0].doubt);
    }
  }
  if (found == variable.items.end()) return std::nullopt;
  context_->spend_bytes(found->second.size());
  return found->second;
}

Text Variables::get_or_hole(const std::string& name, const Key& key) const {
  if (std::optional<Text> value = get(name, key)) return std::move(*value);
  const std::string remedy =
      find(name).items.empty()
          ? fmt::format("${0} is never set: pass --env {0}=VALUE", target_of(name))
          : fmt::format("${} has no item {}: choose one that it has", name,
                        key.second.empty() ? std::to_string(key.first) : in_quotes(key.second));
  return hole(context_->cause(remedy), Mark::unset);
}

void Variables::put(const std::string& name, Variable variable) {
  put_own(target_of(name), std::move(variable));
}

void Variables::put_own(const std::string& name, Variable variable) {
  table_[name] = std::make_shared<const Variable>(std::move(variable));
}

/// Lets --env replace a value that is in doubt, or else makes that the remedy. A list of options
/// that is known in part is left alone, since --env would discard the known part.
Text Variables::settled(const std::string& name, Text value) const {
  const auto is_certain_blank = [](const Symbol& symbol) {
    return symbol.doubt == 0 && is_blank(symbol.c);
  };
  if (!is_name(name) || context_->doubt_of(value) == 0 ||
      std::ranges::any_of(value, is_certain_blank)) {
    return value;
  }
  if (const auto given = overrides_->find(name); given != overrides_->end()) {
    context_->spend_bytes(given->second.size());
    return text_of(given->second);
  }
  std::pair<Doubt, Doubt> last;
  for (Symbol& symbol : value) {
    if (symbol.doubt != last.first) last = {symbol.doubt, context_->pinned_on(symbol.doubt, name)};
    symbol.doubt = last.second;
  }
  return value;
}

void Variables::set(const std::string& name, Text value, const Key& key) {
  if (find(name).is_readonly) return;
  Variable variable = copy(name);
  variable.is_array |= key != Key{};
  variable.is_exported |= !get(option_variable("allexport")).value_or(Text{}).empty();
  variable.absence = 0;
  if (variable.is_integer) value = number_text(calculate(*context_, *this, value), context_->line);
  if (variable.treatment != 0) value = hole(variable.treatment);
  if (variable.letter_case != 0) value = with_case(std::move(value), variable.letter_case == 'u');
  variable.items[key] =
      variable.is_array ? std::move(value) : settled(target_of(name), std::move(value));
  put(name, std::move(variable));
}

void Variables::forget(const std::string& name, Doubt doubt) {
  Variable variable = copy(name);
  if (variable.is_readonly) return;
  const Text value = settled(target_of(name), hole(doubt));
  variable.items = {{Key{}, value}};
  variable.is_associative = false;
  variable.is_array = has_unknown(value);  // so that each of its items is unknown
  put(name, std::move(variable));
}

void Variables::overlook(std::string_view what) {
  context_->warn(fmt::format(
      "{} may set any variable, and is not followed; pass what it sets with --env", what));
  const std::string predicate = fmt::format(
      "may be changed on {} by {}, which memest does not follow", context_->where(), what);
  const Doubt doubt =
      context_->cause(fmt::format("a value {}: write the assignments there", predicate), predicate);
  context_->spend_steps(size());
  for (auto& [name, held] : table_) {
    if (is_given_to_script(name) || held->is_array || held->is_readonly || held->items.empty())
      continue;
    Variable variable = copy_own(name);
    Text& value = variable.items.begin()->second;
    if (!is_one_value(value)) continue;
    value = settled(name, hole(doubt));
    held = std::make_shared<const Variable>(std::move(variable));
  }
}

void Variables::keep_exported() {
  context_->spend_steps(size());
  std::erase_if(table_, [](const auto& entry) {
    const auto& [name, variable] = entry;
    return name.starts_with('-') || !(variable->is_exported || is_given_to_script(name));
  });
  for (auto& [name, held] : table_) {
    if (!held->is_temporary) continue;
    Variable variable = copy_own(name);
    variable.is_temporary = false;
    held = std::make_shared<const Variable>(std::move(variable));
  }
  put_own("IFS", {.items = {{Key{}, text_of(kBlanks)}}});
}

void Variables::set_arguments(std::span<const Text> arguments, Doubt absence) {
  Variable variable{.is_array = true, .absence = absence};
  for (const Text& argument : arguments) variable.push(argument);
  put("@", std::move(variable));
}

Variable Variables::merged(const std::string& name, const Variables& other, Doubt doubt) const {
  Variable first = copy_own(name);
  Variable second = other.copy_own(name);
  if (first.reference != second.reference)
    return {.items = {{Key{}, hole(doubt)}}, .is_array = true};
  first.absence = context_->unite(first.absence, second.absence);
  if (first.items.empty() != second.items.empty())
    first.absence = context_->unite(first.absence, doubt);
  first.treatment = context_->unite(first.treatment, second.treatment);
  if (first.letter_case != second.letter_case || first.is_integer != second.is_integer)
    first.treatment = doubt;
  first.is_exported |= second.is_exported;
  first.is_array |= second.is_array;
  first.is_associative |= second.is_associative;
  if (first.items == second.items) return first;
  if (name == "@") first.absence = context_->unite(first.absence, doubt);
  if (first.is_array && !first.is_associative) {
    Words items = either(*context_, first.values(), second.values(), doubt);
    // The items are numbered anew, which loses the indices of an array with gaps.
    const bool loses_indices = has_gaps(first) || has_gaps(second);
    first.items.clear();
    for (Text& item : items)
      first.push(loses_indices ? doubted(*context_, item, doubt) : std::move(item));
    return first;
  }
  for (const auto& [key, value] : second.items) first.items.try_emplace(key);
  for (auto& [key, value] : first.items) {
    value = either(*context_, value, second.items[key], doubt);
    if (!first.is_array) value = settled(name, std::move(value));
  }
  return first;
}

void Variables::merge(const Variables& other, Doubt doubt) {
  context_->spend_bytes((size() + other.size()) * sizeof(Text));
  std::vector<std::string> changed;
  for (const auto& [name, variable] : table_) {
    if (variable.get() != &other.find_own(name)) changed.push_back(name);
  }
  for (const auto& [name, variable] : other.table_) {
    if (!table_.contains(name)) changed.push_back(name);
  }
  context_->spend_steps(changed.size());
  for (const std::string& name : changed) put_own(name, merged(name, other, doubt));
}

std::map<std::string, std::string> Variables::exported() const {
  context_->spend_bytes(size() * sizeof(Text));
  std::map<std::string, std::string> result;
  for (const auto& [name, variable] : table_) {
    if (!variable->is_exported || variable->is_array) continue;
    const std::optional<Text> value = get(name);
    if (value && context_->doubt_of(*value) == 0) result[name] = letters(*value);
  }
  return result;
}

}  // namespace memest::shell
