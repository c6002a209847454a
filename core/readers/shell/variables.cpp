#include "readers/shell/variables.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "support/text.hpp"

namespace memest::shell {
namespace {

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

Words Variable::values() const {
  Words result;
  for (const auto& [key, value] : items) result.push_back(value);
  return result;
}

void Variable::push(Text value) {
  const std::int64_t last = items.empty() ? -1 : items.rbegin()->first.first;
  if (last < std::numeric_limits<std::int64_t>::max()) items[{last + 1, ""}] = std::move(value);
}

const Variable& Variables::find(const std::string& name) const {
  static const Variable kNeverSet;
  const auto found = table_.find(name);
  return found == table_.end() ? kNeverSet : *found->second;
}

Variable Variables::copy(const std::string& name) const {
  const Variable& variable = find(name);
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
      if (value[0].mark == Mark::letter || may_be_here) return hole(value[0].doubt);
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
          ? fmt::format("${0} is never set: pass --env {0}=VALUE", name)
          : fmt::format("${} has no item {}: choose one that it has", name,
                        key.second.empty() ? std::to_string(key.first) : in_quotes(key.second));
  return hole(context_->cause(remedy), Mark::unset);
}

void Variables::put(const std::string& name, Variable variable) {
  table_[name] = std::make_shared<const Variable>(std::move(variable));
}

/// Lets --env replace a value that is in doubt, or else makes that the remedy. A list of options
/// that is known in part is left alone, since --env would discard the known part.
Text Variables::settled(const std::string& name, Text value) const {
  const auto is_certain_blank = [](const Symbol& symbol) {
    return symbol.doubt == 0 && is_blank(symbol.c);
  };
  if (context_->doubt_of(value) == 0 || std::ranges::any_of(value, is_certain_blank)) return value;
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
  variable.items[key] = variable.is_array ? std::move(value) : settled(name, std::move(value));
  put(name, std::move(variable));
}

void Variables::set_arguments(std::span<const Text> arguments) {
  Variable variable{.is_array = true};
  for (const Text& argument : arguments) variable.push(argument);
  put("@", std::move(variable));
}

Variable Variables::merged(const std::string& name, const Variables& other, Doubt doubt) const {
  Variable first = copy(name);
  Variable second = other.copy(name);
  first.is_exported |= second.is_exported;
  first.is_array |= second.is_array;
  first.is_associative |= second.is_associative;
  if (first.items == second.items) return first;
  if (first.is_array && !first.is_associative) {
    Words items = either(*context_, first.values(), second.values(), doubt);
    first.items.clear();
    for (Text& item : items) first.push(std::move(item));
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
    if (variable.get() != &other.find(name)) changed.push_back(name);
  }
  for (const auto& [name, variable] : other.table_) {
    if (!table_.contains(name)) changed.push_back(name);
  }
  context_->spend_steps(changed.size());
  for (const std::string& name : changed) put(name, merged(name, other, doubt));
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
