#pragma once

#include <optional>
#include <span>

#include "job/quantities.hpp"
#include "support/expression.hpp"

namespace memest {

class Description;
struct Property;

/// Arithmetic over a part's properties and the job's fields. `NAME.WORD` tests a choice.
class Size {
 public:
  /// Throws for a mistake, with its place.
  Size(const Value& text, std::span<const Property> known);
  double operator()(Description& d) const;

 private:
  struct Input {
    std::optional<std::size_t> property = {};
    std::optional<Field> field = {};
    const Quantity* quantity = nullptr;
    std::optional<int> choice = {};
  };
  static Input input_named(std::string_view name, std::span<const Property> known);

  std::vector<Input> inputs_;
  std::optional<Expression> expression_;
  std::string place_;
};

/// A size or a quirk that belongs to one part.
struct Property {
  std::string name;
  std::string help;
  Value stated_default = 0;  ///< As its declaration has it; null where a value must be given.
  std::string choices = {};  ///< Its value is then the index of one of these words.
  std::optional<Size> fallback = {};
  bool is_private = false;  ///< It only names a step of the part's own arithmetic.
};

/// Reads the `properties` and `let` of a part's file.
std::vector<Property> declared_properties(const Value& data);

/// Writes what a mapping states into `values`, which has a place for each property.
/// Throws for an unknown name or a wrong value.
void state_properties(const std::string& part, std::span<const Property> known, const Value& stated,
                      std::span<std::optional<double>> values);

}  // namespace memest
