#pragma once

#include "readers/section.hpp"

namespace memest {

/// The parts of a MindFormers file, with its base_config files merged in.
struct MindFormersFile {
  Spec& spec;
  Section root;
  Section model;  ///< model.model_config
  bool is_legacy;
};

/// The first comes before the format's table, and the second after it.
void read_mindformers_family(const MindFormersFile& file);
void read_mindformers_model(const MindFormersFile& file);

}  // namespace memest
