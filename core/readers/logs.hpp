#pragma once

#include "job/registry.hpp"
#include "logs/log.hpp"

// Logs as inputs: their formats in the registry, and Megatron's dump as a config.

namespace memest {

void add_log_format(Registry& registry, const std::string& name, const std::string& origin,
                    std::function<Value()> data);
std::vector<const LogFormat*> log_formats(const Registry& registry);

/// The job that a log states, as a config; null if it states none.
Value config_in(const Log& log);
/// The same for text that is seldom a log, and that costs little if it is none.
Value config_in_text(const std::string& name, std::string_view text, const Registry& registry);
/// The same for a file that is too large for a config, or that holds NUL bytes.
Value config_in_file(const std::string& path, const Registry& registry);

}  // namespace memest
