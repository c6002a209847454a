// What memest knows of each of Megatron's flags.

#include "readers/megatron/flag_table.hpp"

#include "readers/catalog.hpp"
#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

/// Megatron makes both --no-X and --disable-X of a setting that is on by default.
std::string other_spelling(const std::string& name) {
  const std::string rest = name.substr(name.find('-') + 1);
  if (name.starts_with("no-")) return "disable-" + rest;
  return name.starts_with("disable-") ? "no-" + rest : name;
}

bool is_irrelevant(const std::string& name) {
  return std::ranges::any_of(flag_table()["irrelevant"].map(), [&](const auto& topic) {
    return matches_any(topic.second.text(), name);
  });
}

/// The names of all refused and unmodelled flags. One search of them is quicker than one an entry.
const std::string& names_with_phrases() {
  static const std::string all_names = [] {
    std::string all;
    for (const char* list : {"refused", "unmodelled"}) {
      for (const auto& [names, phrase] : flag_table()[list].map()) all.append(names).append(" ");
    }
    return all;
  }();
  return all_names;
}

FlagListing listing_as_spelt(const std::string& name) {
  if (!matches_any(names_with_phrases(), name)) return {.is_listed = is_irrelevant(name)};
  if (const Value* why = entry_for(flag_table()["refused"], name))
    return {.is_listed = true, .refusal = why};
  return {.is_listed = true, .left_out = entry_for(flag_table()["unmodelled"], name)};
}

bool is_among(std::string_view list, std::string name) {
  return matches_any(flag_table()[list].text(), with_dashes(std::move(name)));
}

}  // namespace

const Value& flag_table() {
  static const Value table =
      merged(load_config("megatron_flags.yaml"), load_config("megatron_forks.yaml"));
  return table;
}

std::string with_dashes(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

const Value* entry_for(const Value& entries, const std::string& name) {
  for (const auto& [names, phrase] : entries.map()) {
    if (matches_any(names, name)) return &phrase;
  }
  return nullptr;
}

FlagListing listing_of(const std::string& name) {
  const FlagListing own = listing_as_spelt(name);
  const std::string other = other_spelling(name);
  return own.is_listed || other == name ? own : listing_as_spelt(other);
}

bool is_training_flag(std::string_view word) {
  return matches_any(
      "__num_layers __hidden_size __seq_length __micro_batch_size __tensor_model_parallel_size",
      fold_key(word.substr(0, word.find('='))));
}

bool is_priced_flag(std::string name) { return is_among("priced", std::move(name)); }

bool is_switch_flag(std::string name) { return is_among("switches", std::move(name)); }

bool is_list_flag(std::string name) { return is_among("lists", std::move(name)); }

bool is_known_flag(std::string name) {
  return is_priced_flag(name) || listing_of(with_dashes(std::move(name))).is_listed;
}

}  // namespace memest
