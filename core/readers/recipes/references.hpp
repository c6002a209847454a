#pragma once

#include "readers/shell/launch.hpp"

// What a recipe's values take from its other keys, and from the environment.

namespace memest {

constexpr int kDeepestReference = 8;

/// With OmegaConf's `${a.b}`, `${.b}` and `${multiply:A, B}` replaced, where that is a whole value.
Value with_references(const Value& document);
/// With `${NAME}` and `${NAME:default}` replaced. One that has neither value stays as it is.
Value with_variables(const Value& value, const ScriptInputs& given);
/// `value`, with all that it holds said to lie where `source` does.
Value placed_at(const Value& value, const Value& source);

}  // namespace memest
