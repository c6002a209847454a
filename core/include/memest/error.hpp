#pragma once

#include <stdexcept>

namespace memest {

/// The base of everything that memest throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad input or usage. The message names the place, the cause and the remedy.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A broken plugin. The message names its file.
class PluginError : public Error {
 public:
  using Error::Error;
};

}  // namespace memest
