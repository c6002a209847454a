#include "job/text.hpp"
#include "readers/document.hpp"

namespace memest {

bool looks_like_toml(std::string_view /*text*/) { return false; }
Value parse_toml(const Source& source, Warnings& /*warnings*/) {
  refuse("{}: memest cannot read TOML yet", source.name);
}

}  // namespace memest
