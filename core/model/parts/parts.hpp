#pragma once

#include "model/part.hpp"

namespace memest {

/// Adds the parts below under their names.
void add_builtin_parts(Registry& registry);

Part attention_part();
Part latent_attention_part();
Part mlp_part();
Part experts_part();

/// A norm of the model's own type, over the whole of a tensor.
Operation norm_over(FieldReader& job, const char* name, double width);

/// A property that gives a norm another type than the model's, and its effect.
Property norm_type(const char* name, const char* help);
void retype(Operation& norm, double type);

/// A part with the description and the properties of a data file, but no operations yet.
Part declared_part(const Value& data);
/// Adds a part whose operations such a file lists. It is parsed when it is first used.
void add_part_file(Registry& registry, const std::string& name, const std::string& origin,
                   std::function<Value()> parse);

}  // namespace memest
