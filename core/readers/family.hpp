#pragma once

#include "job/spec.hpp"

namespace memest {

/// What the config.json of one model type means.
struct Family {
  std::string name;
  Value data;  ///< Merged over its base's.
  /// False for a mere base, and for a type that transformers lacks. It is not inherited.
  bool reads_config_json = false;
};

/// `data` parses the family's file, and is called when the family is first used.
void add_family(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data);

/// States a family's structure, as defaults that the file can override.
void apply_family(const Family& family, Spec& spec);

/// Follows the reading of a framework's file, with the job as it was before. Throws if the file and
/// an earlier one describe two models, since a blend would be neither. A file that `is_whole`
/// describes one model in full, and so cannot be meant to amend another.
void claim_model(const Job& earlier, const std::string& source, bool is_whole, Spec& spec);

}  // namespace memest
