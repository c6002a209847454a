#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace memest {

/// What memest wrote, as told by the text alone.
enum class FileKind : std::uint8_t { plot, page, census, other };

/// Throws unless such a file can go to `path`: a new name, an empty file, a file of the same kind,
/// a device or a pipe. It changes nothing, so it can come before the work.
void check_output(const std::string& path, FileKind kind);

/// Whether writing to one of these would replace what was written to the other.
bool is_same_output(const std::string& one, const std::string& other);

/// Writes where `check_output` allows it. A regular file is written whole or not at all, and keeps
/// its mode. Links are followed, and a device, a pipe or an open descriptor is written through.
void write_whole(const std::string& path, std::string_view text);

}  // namespace memest
