#pragma once

#include "job/registry.hpp"

namespace memest {

/// The names that plugins declare. A job holds a value for each field, in this order.
struct Extensions {
  struct OwnField {
    std::string name;
    Value fallback;  ///< A number, or text.
    std::string help;
    std::string plugin;
    std::string plugin_path;
    /// Its plugin adds to the registry, so users can set it whatever the model.
    bool is_always_known = false;
    /// Its plugin applies to the job. Then it hides a built-in name that is newer than the plugin.
    bool applies = false;

    bool is_known() const { return applies || is_always_known; }
  };
  struct OwnKind {
    std::string name;
    std::string plugin;

    bool operator==(const OwnKind&) const = default;
  };

  const Registry* registry = nullptr;
  std::vector<OwnField> fields;
  std::vector<OwnKind> kinds;
};

}  // namespace memest
