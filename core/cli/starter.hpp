#pragma once

#include <string>
#include <utility>
#include <vector>

namespace memest {

/// A new plugin's project, from configs/starter/KIND.
class Starter {
 public:
  /// Throws for an unknown kind, or a name that no plugin can have.
  Starter(const std::string& kind, std::string name);

  std::string readme() const;
  /// Writes it into ./NAME/, whole or not at all, and returns its files.
  std::vector<std::string> write() const;

 private:
  std::string name_;
  std::vector<std::pair<std::string, std::string>> files_;  // name and text
};

}  // namespace memest
