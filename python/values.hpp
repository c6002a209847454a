#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>

#include "job/fields.hpp"
#include "readers/document/document.hpp"

// Plain data, to and from Python.

namespace py = pybind11;

namespace memest {

inline py::object to_python(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::null: return py::none();
    case Value::Kind::boolean: return py::bool_(value.number() != 0);
    case Value::Kind::number: {
      const double number = value.number();
      if (number != std::floor(number) || std::abs(number) > kLargestSize)
        return py::float_(number);
      return py::int_(static_cast<Count>(number));
    }
    case Value::Kind::text: return py::bytes(value.text()).attr("decode")("utf-8", "replace");
    case Value::Kind::list: {
      py::list items;
      for (const Value& item : value.list()) items.append(to_python(item));
      return items;
    }
    case Value::Kind::map: break;
  }
  py::dict entries;
  for (const auto& [key, item] : value.map()) entries[to_python(key)] = to_python(item);
  return entries;
}

inline std::string text_of(py::handle object) {
  return py::str(object).attr("encode")("utf-8", "surrogateescape").cast<std::string>();
}

/// Within the limits of a file, which also ends a structure that holds itself.
inline Value from_python(py::handle object, std::size_t depth, std::size_t& nodes) {
  if (depth > kDeepestNesting) refuse("a value is nested past the limit of {}", kDeepestNesting);
  if (++nodes > kMostNodes) refuse("a value has more than the limit of {} parts", kMostNodes);
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
  if (py::isinstance<py::str>(object)) return text_of(object);
  if (py::hasattr(object, "__fspath__"))
    return py::module_::import("os").attr("fsencode")(object).cast<std::string>();
  if (py::hasattr(object, "tolist")) return from_python(object.attr("tolist")(), depth + 1, nodes);
  if (py::hasattr(object, "__float__")) return object.attr("__float__")().cast<double>();
  if (py::hasattr(object, "keys")) {
    Value::Map entries;
    for (const py::handle key : object.attr("keys")())
      entries.emplace_back(text_of(key), from_python(object[key], depth + 1, nodes));
    return entries;
  }
  if (!py::isinstance<py::iterable>(object) || py::isinstance<py::bytes>(object)) {
    refuse("a config cannot hold {}; give numbers, text, lists and dicts",
           in_quotes(text_of(py::repr(object))));
  }
  Value::List items;
  for (const py::handle item : object) items.push_back(from_python(item, depth + 1, nodes));
  return items;
}

inline Value from_python(py::handle object) {
  std::size_t nodes = 0;
  return from_python(object, 0, nodes);
}

}  // namespace memest
