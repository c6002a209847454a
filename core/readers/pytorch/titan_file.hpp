#pragma once

#include "readers/section.hpp"

// What the parts of torchtitan's reader share.

namespace memest {

struct TitanFile {
  Spec& spec;
  Section root;
  Section model = root.section("model");
  Section training = root.section("training");
  Section parallelism = root.section("parallelism");
  Section experimental = root.section("experimental");

  /// A setting of the parallelism, in whichever table holds it.
  Entry parallel(Keys keys) const {
    const std::array found = {parallelism.find(keys), training.find(keys), experimental.find(keys)};
    const auto* set = std::ranges::find_if(found, &Entry::operator bool);
    return set == found.end() ? found[0] : *set;
  }
  /// torchtitan decides the field from the degrees, whatever sets those.
  void follow(Field field, Follower::Rule rule, const Entry& from) const {
    spec.follow(field, std::move(rule), from ? from.place() : "the default of " + from.key);
  }
  bool is_from_2024() const {
    const auto holds_degree = [](const Section& table) {
      return std::ranges::any_of(
          table.value().map(), [](const auto& entry) { return entry.first.ends_with("_degree"); });
    };
    return parallelism.is_empty() && (model["norm_type"] || training["batch_size"] ||
                                      holds_degree(training) || holds_degree(experimental));
  }
};

Count titan_count(const Entry& entry, Count fallback, Count least = 1);
/// The entry's word out of `words`, of which the first is the default.
std::string titan_word(const Entry& entry, std::string_view words);
/// torchtitan takes a list either as one or as text with commas.
std::vector<std::string> titan_names(const Value& value);

void read_titan_pipeline(const TitanFile& file);

}  // namespace memest
