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

void Section::relabel(std::string_view key, std::string label) const {
  known_->labels[fold_key(key)] = std::move(label);
}

std::string Section::label(std::string_view key) const {
  const std::map<std::string, std::string>& labels = known_->labels;
  if (const auto own = labels.empty() ? labels.end() : labels.find(fold_key(key));
      own != labels.end()) {
    return own->second;
  }
  std::string text = prefix_ + std::string(key);
  if (prefix_ == "--") std::ranges::replace(text, '_', '-');
  return text;
}

Entry Section::peek(std::string_view key) const {
  const Value& value = look_up(map_, key);
  return {is_unset(value) ? Value() : value, label(key)};
}

Entry Section::find(Keys keys) const {
  for (const std::string_view key : keys) count_as_known(key);
  for (const std::string_view key : keys) {
    if (Entry entry = peek(key)) return entry;
  }
  return {{}, label(*keys.begin())};
}

Section Section::section(std::string_view path) const {
  const Entry entry = (*this)[path];
  if (entry && !entry.value.is_map()) {
    refuse("{}: must be a mapping of keys, not {}", entry.place(), in_quotes(to_text(entry.value)));
  }
  Section inner = *this;
  inner.map_ = entry.value;
  inner.path_ += fold_key(path) + ".";
  return inner;
}

Entry Section::read(Field field, Keys keys) const {
  Entry entry = find(keys);
  if (entry) set(field, entry.value, entry);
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

void Section::count_as_known(std::string_view key) const {
  if (reports_keys()) known_->paths.insert(path_ + fold_key(key));
}

void Section::count_as_harmless(std::string_view path, const std::string& names) const {
  const std::string whole = path.empty() ? path_ : path_ + fold_key(path) + ".";
  known_->paths.insert(whole);
  auto& lists = known_->harmless;
  auto list = std::ranges::find(lists, whole, [](const auto& each) { return each.first; });
  if (list == lists.end()) list = lists.emplace(list, whole, "");
  list->second += " " + fold_key(names);
}

std::string Section::meant_by(const std::string& key, const Value& map,
                              const std::string& path) const {
  for (auto asked = known_->paths.lower_bound(path);
       asked != known_->paths.end() && asked->starts_with(path); ++asked) {
    const std::string_view rest = std::string_view(*asked).substr(path.size());
    const std::string_view name = rest.substr(0, rest.find('.'));
    if (is_slip_for(key, name) && look_up(map, name).is_null()) return std::string(name);
  }
  return "";
}

void Section::warn_of_keys_in(const Value& map, const std::string& path,
                              std::string_view harmless) const {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> unknown;
  std::string place;
  const std::vector<std::string> named = split(harmless, " \n");
  for (const auto& [name, value] : map.map()) {
    const std::string key = fold_key(name);
    const std::string inner = path + key + ".";
    const auto next = known_->paths.lower_bound(inner);
    const bool was_entered = next != known_->paths.end() && next->starts_with(inner);
    if (!was_entered && known_->paths.contains(path + key)) continue;
    if (is_unset(value) || contains(named, key)) continue;
    const bool is_harmless = matches_any(harmless, key);
    // A wildcard must not hide a slip for a key that changes memory.
    if (const std::string meant = was_entered ? "" : meant_by(key, map, path); !meant.empty()) {
      spec_->notes.warnings.push_back(
          fmt::format("{}: memest does not know {}, and leaves it out; did you mean '{}'?",
                      value.place(), in_quotes(name), meant));
    } else if (was_entered) {
      // A mapping with a list of its own has its turn.
      if (*next != inner) warn_of_keys_in(value, inner, is_harmless ? "*" : "");
    } else if (is_harmless) {
      continue;
    } else if (unknown.size() <= kMostNamed) {
      if (unknown.empty()) place = value.place();
      unknown.push_back(unknown.size() < kMostNamed ? in_quotes(name) : "and more");
    }
  }
  if (unknown.empty()) return;
  spec_->notes.warnings.push_back(
      fmt::format("{}: memest does not know {}; any memory that {} is not counted", place,
                  join(unknown), unknown.size() == 1 ? "it takes" : "they take"));
}

void Section::warn_of_unknown_keys() const {
  count_as_harmless("", "");
  for (const auto& [path, harmless] : known_->harmless) {
    warn_of_keys_in(path.empty() ? map_ : look_up(map_, path.substr(0, path.size() - 1)), path,
                    harmless);
  }
}

}  // namespace memest
