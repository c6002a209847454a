#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "job/device.hpp"
#include "job/runtime.hpp"
#include "job/spec.hpp"

// The data in configs/. It is compiled into the program, and parsed on demand.

namespace memest {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};
/// Defined in a file that the build generates.
std::span<const EmbeddedFile> embedded_files();

/// The parsed file at a path under configs/, or null.
Value load_config(std::string_view path);

RuntimeProfile load_runtime(Runtime runtime);

/// The job's device: a preset, a user's device file, or the generic one where it names none.
Device load_device(const Spec& spec);

/// `top` over `base`: mappings merge key by key, and anything else is replaced.
Value merged(const Value& base, const Value& top);

}  // namespace memest
