#pragma once

#include <string>
#include <string_view>

namespace memest {

/// Writes a file whole or not at all: a failure leaves what was there.
void write_whole(const std::string& path, std::string_view text);

}  // namespace memest
