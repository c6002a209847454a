#include "readers/section.hpp"

namespace memest {

std::string Entry::place() const {
  const std::string where = value.place();
  return where.empty() ? key : fmt::format("{} ({})", where, printable(key));
}

double Entry::number(double fallback) const {
  if (may_group_thousands(value.text()))
    refuse("{}: {} is ambiguous; write it without the point", place(), in_quotes(value.text()));
  if (!*this) return fallback;
  const std::optional<double> number = to_number(value);
  if (!number) refuse("{}: must be a number, not {}", place(), in_quotes(to_text(value)));
  return *number;
}

bool Entry::flag(bool fallback) const {
  if (!*this) return fallback;
  const std::optional<bool> flag = to_flag(value);
  if (!flag) refuse("{}: must be true or false, not {}", place(), in_quotes(to_text(value)));
  return *flag;
}

std::string Entry::text(std::string_view fallback) const {
  if (!*this) return std::string(fallback);
  return value.is_text() ? std::string(trim(value.text())) : to_text(value);
}

std::string Entry::one_of(std::string_view words) const {
  const std::vector<std::string> known = split(words);
  std::string word = fold_key(text(known.front()));
  if (!contains(known, word))
    refuse("{}: cannot be {}{}", place(), in_quotes(word), suggestion_and_list(word, known));
  return word;
}

double Entry::dtype_bytes(double fallback) const {
  if (!*this) return fallback;
  const std::string name = fold_name(text());
  if (name.ends_with("32") || name.ends_with("float")) return 4;
  if (name.ends_with("16") || name.ends_with("half")) return 2;
  if (name.ends_with("64")) return 8;
  if (name.ends_with("8")) return 1;
  refuse("{}: {} is not a known type; use float32, bfloat16 or float16", place(),
         in_quotes(text()));
}

const Value& look_up(const Value& root, std::string_view path) {
  const std::size_t dot = path.find('.');
  const std::string_view key = path.substr(0, dot);
  const Value* found = &root[key];
  if (found->is_null()) {
    const std::string wanted = fold_key(key);
    for (const auto& [name, value] : root.map()) {
      if (name.size() == key.size() && fold_key(name) == wanted) found = &value;
    }
  }
  return dot == std::string_view::npos ? *found : look_up(*found, path.substr(dot + 1));
}

bool matches_any(std::string_view patterns, std::string_view name) {
  for (std::size_t start = 0; start < patterns.size();) {
    // Every word of a file may come here, and find_first_of calls memchr for each letter.
    std::size_t end = start;
    while (end < patterns.size() && patterns[end] != ' ' && patterns[end] != '\n') ++end;
    std::string_view pattern = patterns.substr(start, end - start);
    start = end + 1;
    if (pattern.empty()) continue;
    const bool any_start = pattern.starts_with('*');
    const bool any_end = pattern.ends_with('*');
    pattern =
        pattern.substr(any_start ? 1 : 0, pattern.size() - (any_start ? 1 : 0) - (any_end ? 1 : 0));
    if (name == pattern || (any_start && name.ends_with(pattern)) ||
        (any_end && name.starts_with(pattern)) ||
        (any_start && any_end && name.find(pattern) != std::string_view::npos)) {
      return true;
    }
  }
  return false;
}

Entry Section::find(Keys keys) const {
  Entry found{{}, prefix_ + std::string(*keys.begin())};
  for (const std::string_view key : keys) {
    asked_.insert(fold_key(key.substr(0, key.find('.'))));
    if (found) continue;
    const Value& value = look_up(map_, key);
    if (!is_unset(value)) found = {value, prefix_ + std::string(key)};
  }
  return found;
}

Section Section::section(std::string_view path) const {
  const Entry entry = (*this)[path];
  if (entry && !entry.value.is_map()) {
    refuse("{}: must be a mapping of keys, not {}", entry.place(), in_quotes(to_text(entry.value)));
  }
  return {*spec_, entry.value};
}

Entry Section::read(Field field, Keys keys) const {
  Entry entry = find(keys);
  if (entry) set(field, entry.value, entry);
  return entry;
}

Entry Section::read_or(Field field, std::string_view key, const Value& fallback) const {
  Entry entry = (*this)[key];
  set(field, entry ? entry.value : fallback, entry);
  return entry;
}

void Section::set(Field field, const Value& value, const Entry& from) const {
  if (from) return spec_->set(field, value, from.place());
  if (states_defaults_) spec_->imply(field, value, fmt::format("the default of {}", from.key));
}

Section Section::without_defaults() const {
  Section view = *this;
  view.states_defaults_ = false;
  return view;
}

void Section::unmodelled(const Entry& entry, std::string_view what) const {
  add_once(spec_->notes.unmodelled,
           fmt::format("{} = {}: {}", entry.key, to_text(entry.value), what));
}

void Section::warn_of_unknown_keys(std::string_view harmless) const {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> unknown;
  std::string place;
  for (const auto& [name, value] : map_.map()) {
    const std::string key = fold_key(name);
    if (asked_.contains(key) || is_unset(value) || matches_any(harmless, key)) continue;
    if (unknown.empty()) place = value.place();
    if (unknown.size() == kMostNamed) {
      unknown.emplace_back("and more");
      break;
    }
    unknown.push_back(in_quotes(name));
  }
  if (unknown.empty()) return;
  spec_->notes.warnings.push_back(
      fmt::format("{}: memest does not know {}; any memory that {} is not counted", place,
                  join(unknown), unknown.size() == 1 ? "it takes" : "they take"));
}

}  // namespace memest
