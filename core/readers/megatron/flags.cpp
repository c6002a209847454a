// Sorts flags by the table: those that are priced are kept, and the rest are reported or refused.

#include "readers/megatron/flag_table.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/recipes/references.hpp"

namespace memest {
namespace {

/// Nothing else in the input depends on these, so an option can stand in for an unknown value.
constexpr std::array<std::pair<std::string_view, Field>, 7> kFlagsThatOptionsReplace = {{
    {"seq-length", Field::seq},
    {"vocab-size", Field::vocab},
    {"micro-batch-size", Field::micro_batch},
    {"global-batch-size", Field::global_batch},
    {"tensor-model-parallel-size", Field::tp},
    {"context-parallel-size", Field::cp},
    {"expert-model-parallel-size", Field::ep},
}};

std::string label_of(const Flag& flag) { return flag.key ? flag.key->key : "--" + flag.name; }

class FlagSorter {
 public:
  FlagSorter(const std::string& path, Spec& spec)
      : path_(std::make_shared<const std::string>(path)), spec_(spec) {}

  void add(const Flag& flag) {
    if (flag.name.empty()) return check_extra_words(flag, 0);
    record(flag);
    if (matches_any(table_["priced"].text(), flag.name)) return add_priced(flag);
    note_hidden_flags(flag);
    add_unpriced(flag);
  }

  SortedFlags finish() {
    if (!is_blocked_) return {std::move(priced_), std::move(given_)};
    refuse("{}: values that change memory are unknown\n  {}", *path_, join(unknown_, "\n  "));
  }

 private:
  std::string place(const Flag& flag) const {
    if (!flag.key && flag.word.line == 0) return "the words after --";
    if (!flag.key) return fmt::format("{}:{}", *path_, flag.word.line);
    return flag.key->value.place().empty() ? *path_ : flag.key->value.place();
  }

  bool is_on(const Flag& flag) const {
    if (flag.values.empty() || !flag.values[0].unknown.empty()) return true;
    const std::string& word = flag.values[0].text;
    const Value& idle = table_["idle_values"][flag.name];
    if (idle.is_null()) return !matches_any("0 0.0 none false", fold_key(word));
    return to_number(idle) ? to_number(idle) != parse_number(word) : idle.text() != word;
  }

  void record(const Flag& flag) {
    if (!flag.word.unknown.empty() || !is_on(flag)) return;
    Value::List words;
    for (const ScriptWord& word : flag.values) {
      if (word.is_unset) continue;
      if (!word.unknown.empty()) return;
      for (const std::string& item : split(word.text, " ,[]")) words.emplace_back(item);
    }
    given_.emplace_back(flag.name, words);
  }

  void add_unpriced(const Flag& flag) {
    const FlagListing listing = listing_of(flag.name);
    if (!listing.is_listed) return warn_of_unknown(flag);
    if (!is_on(flag)) return;
    if (listing.refusal != nullptr) {
      refuse("{}: memest cannot price {}: {}. A job file with a plugin can describe such a model",
             place(flag), label_of(flag), listing.refusal->text());
    }
    if (listing.left_out == nullptr) return;
    add_once(spec_.notes.unmodelled,
             fmt::format("{}: {}", label_of(flag), listing.left_out->text()));
  }

  /// How many values such a flag takes is not known, so only a second one is suspect.
  void note_hidden_flags(const Flag& flag) {
    for (std::size_t index = matches_any("no-* use-* log-*", flag.name) ? 0 : 1;
         index < flag.values.size(); ++index) {
      if (!flag.values[index].unknown.empty() && flag.values[index].text.empty())
        assume_no_flags(flag.values[index]);
    }
  }

  void assume_no_flags(const ScriptWord& word) {
    add_once(spec_.notes.assumptions, "no further flags, though " + join(word.unknown, "; "));
  }

  void warn_of_unknown(const Flag& flag) {
    constexpr std::size_t kMostWarnings = 40;
    if (spec_.notes.warnings.size() >= kMostWarnings) return;
    std::string near = suggestion(flag.name, split(table_["priced"].text(), " \n"));
    if (flag.key) std::ranges::replace(near, '-', '_');
    spec_.notes.warnings.push_back(
        fmt::format("{}: memest does not know the {} {}, and counts no memory for it{}",
                    place(flag), flag.key ? "key" : "flag", in_quotes(label_of(flag)), near));
  }

  void add_unknown(const Flag& flag, const ScriptWord& word, bool is_value) {
    const std::string remedy =
        fmt::format("{}, {}: {}", flag.key ? place(flag) : fmt::format("line {}", flag.word.line),
                    flag.name.empty() ? "the arguments" : label_of(flag), join(word.unknown, "; "));
    add_once(unknown_, remedy);
    const auto* replaceable =
        std::ranges::find(kFlagsThatOptionsReplace, std::string_view(flag.name),
                          [](const auto& entry) { return entry.first; });
    if (is_value && replaceable != kFlagsThatOptionsReplace.end()) {
      spec_.needs[replaceable->second] = remedy;
    } else {
      is_blocked_ = true;
    }
  }

  /// A word that no flag takes can only be more flags.
  void check_extra_words(const Flag& flag, std::size_t taken) {
    for (const ScriptWord& word :
         std::span(flag.values).subspan(std::min(taken, flag.values.size()))) {
      if (word.is_unset) {
        assume_no_flags(word);
      } else if (!word.unknown.empty() && !word.is_conditional) {
        add_unknown(flag, word, false);
      } else if (word.unknown.empty() && !trim(word.text).empty() && !flag.name.empty()) {
        refuse("{}: {} takes {} value, but {} follows; remove it", place(flag), label_of(flag),
               taken == 0 ? "no" : "one", in_quotes(word.text));
      }
    }
  }

  void add_priced(const Flag& flag) {
    const bool is_list = is_list_flag(flag.name);
    std::size_t taken = is_switch_flag(flag.name) ? 0 : 1;
    while (is_list && taken < flag.values.size() && !flag.values[taken].is_unset) ++taken;
    if (!flag.word.unknown.empty()) return add_unknown(flag, flag.word, true);
    if (flag.values.size() < taken) {
      if (is_list) return;
      refuse("{}: {} needs a value", place(flag), label_of(flag));
    }
    check_extra_words(flag, taken);
    Value::List values;
    for (const ScriptWord& word : std::span(flag.values).first(taken)) {
      if (!word.unknown.empty()) return add_unknown(flag, word, true);
      for (const std::string& item : split(word.text, is_list ? " ,[]" : ""))
        values.emplace_back(item);
    }
    Value value = values.empty() ? Value(taken == 0 ? Value(true) : "") : values.front();
    if (is_list) value = values;
    priced_.emplace_back(flag.name, flag.key ? placed_at(value, flag.key->value)
                                             : value.located(path_, flag.word.line));
  }

  const Value& table_ = flag_table();
  std::shared_ptr<const std::string> path_;
  Spec& spec_;
  Value::Map priced_;
  Value::Map given_;
  std::vector<std::string> unknown_;
  bool is_blocked_ = false;
};

}  // namespace

SortedFlags sort_flags(const std::vector<Flag>& flags, const std::string& path, Spec& spec) {
  FlagSorter sorter(path, spec);
  for (const Flag& flag : flags) sorter.add(flag);
  return sorter.finish();
}

}  // namespace memest
