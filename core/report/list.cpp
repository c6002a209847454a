// What `memest list` prints: the registry, with what plugins and data files added.

#include "readers/family.hpp"
#include "readers/formats.hpp"
#include "readers/hugging_face/hub_catalogue.hpp"
#include "report/report.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

/// `describe` gives an entry's columns, or nothing for one that users do not name.
template <class T, class Describe>
Value::List rows_of(const Shelf<T>& shelf, Describe describe) {
  Value::List rows;
  for (const auto* entry : shelf.entries()) {
    std::optional<Value::Map> row = describe(*entry, entry->get());
    if (!row) continue;
    row->emplace(row->begin(), "name", entry->name);
    row->emplace_back("origin", entry->origin.empty() ? Value() : entry->origin);
    rows.emplace_back(std::move(*row));
  }
  return rows;
}

Value::List rows_of(const Registry& registry, std::string_view what) {
  using Columns = std::optional<Value::Map>;
  if (what == "devices") {
    return rows_of(registry.devices, [](const auto& entry, const Device& device) -> Columns {
      if (entry.name == "generic") return {};
      return Value::Map{{"capacity", device.capacity > 0 ? device.capacity : Value()}};
    });
  }
  if (what == "formats") {
    return rows_of(registry.formats, [](const auto& /*entry*/, const Format& format) -> Columns {
      if (!format.is_readable) return {};
      return Value::Map{{"description", format.description}};
    });
  }
  if (what != "models")
    refuse("`list` cannot take {}{}", in_quotes(what),
           suggestion_and_list(what, {"devices", "formats", "models"}));
  return rows_of(registry.families, [](const auto& /*entry*/, const Family& family) -> Columns {
    const bool is_model = family.reads_config_json && family.data["fields"]["role"].is_null();
    return is_model ? Value::Map{} : Columns();
  });
}

Value::List catalogue_rows() {
  Value::List rows;
  for (const Value& entry : catalogue_entries()) {
    for (const Value& id : entry["ids"].list()) {
      rows.emplace_back(Value::Map{{"name", id},
                                   {"model_type", entry["config"]["model_type"]},
                                   {"source", entry["source"]}});
    }
  }
  std::ranges::sort(rows, {}, [](const Value& row) { return fold_key(row["name"].text()); });
  return rows;
}

std::string catalogue_text() {
  std::vector<Row> rows;
  for (const Value& model : catalogue_rows())
    rows.push_back({model["name"].text(), model["model_type"].text()});
  return "\nThe catalogue holds the sizes of these hub ids:\n" + columns(rows, "ll");
}

}  // namespace

Value list_document(const Registry& registry, std::string_view what) {
  Value::Map document = {{"schema", kSchema}, {std::string(what), rows_of(registry, what)}};
  if (what == "models") document.emplace_back("catalogue", catalogue_rows());
  return document;
}

std::string list_text(const Registry& registry, std::string_view what) {
  std::vector<Row> rows;
  for (const Value& entry : rows_of(registry, what)) {
    const Value& origin = entry["origin"];
    rows.push_back({entry["name"].text(),
                    entry["capacity"].is_null() ? entry["description"].text()
                                                : format_size(entry["capacity"].number()),
                    origin.is_null() ? "" : "from " + origin.text()});
  }
  return columns(rows, what == "devices" ? "lrl" : "lll") +
         (what == "models" ? catalogue_text() : "");
}

}  // namespace memest
