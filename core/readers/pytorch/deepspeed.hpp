#pragma once

#include "readers/section.hpp"

// What DeepSpeed's JSON shares with the settings that accelerate holds inline.

namespace memest {

/// accelerate's key for a JSON file of DeepSpeed's. Its note goes once such a file is read.
constexpr std::string_view kDeepSpeedFileKey = "deepspeed_config_file";

/// States `sharding`; where the stage is not given, it takes accelerate's default.
void read_zero_stage(const Entry& stage, Spec& spec);

/// Makes what the file has set since `before` count only in the stages that heed it, so that an
/// option or a search may change the stage.
void follow_zero_stage(const Job& before, const std::string& place, Spec& spec);

}  // namespace memest
