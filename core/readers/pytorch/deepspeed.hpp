#pragma once

#include "readers/section.hpp"

// What DeepSpeed's JSON shares with the settings that accelerate holds inline.

namespace memest {

/// accelerate's key for a JSON file of DeepSpeed's. Its note goes once such a file is read.
constexpr std::string_view kDeepSpeedFileKey = "deepspeed_config_file";

/// A key's value, unless it is "auto", which leaves it to the training script.
Entry unless_auto(Entry entry);

/// States `sharding`; where the stage is not given, it takes accelerate's default.
void read_zero_stage(const Entry& stage, Spec& spec);

/// States `offload_optimizer` or `offload_params` from a device: cpu, nvme or none.
void read_offload_device(const Section& section, Field field, std::string_view key, Spec& spec);

}  // namespace memest
