#include "readers/hugging_face/hub_catalogue.hpp"

#include "readers/catalog.hpp"
#include "readers/hugging_face/hub_cache.hpp"
#include "support/text.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

constexpr std::string_view kCatalogueFile = "models.jsonl";

std::vector<std::string> catalogue_lines() {
  return split(std::ranges::find(embedded_files(), kCatalogueFile, &EmbeddedFile::path)->text,
               "\n");
}

/// A line starts with its list of ids, so they can be had without a parser.
std::vector<std::string> ids_of_line(std::string_view line) {
  line = line.substr(0, line.find(']'));
  return split(line.substr(line.find('[') + 1), "\", ");
}

Value parse_catalogue_line(const std::string& name, const std::string& line) {
  Warnings ignored;
  return parse_json({name, line}, ignored);
}

}  // namespace

std::optional<FoundModel> catalogued_model(std::string_view id) {
  for (const std::string& line : catalogue_lines()) {
    const std::vector<std::string> ids = ids_of_line(line);
    const auto own = std::ranges::find_if(
        ids, [&](const std::string& each) { return is_same_hub_id(each, id); });
    if (own == ids.end()) continue;
    const std::string name = "the catalogue's " + *own;
    const Value entry = parse_catalogue_line(name, line);
    return FoundModel{
        .config = merged(entry["config"], Value::Map{{"_name_or_path", *own}}),
        .name = name,
        .note = fmt::format(
            "the sizes of {0} are {1}from memest's catalogue; `hf download {0} config.json` gets "
            "the model's own, which is then used",
            *own, own == ids.begin() ? "" : fmt::format("those of {}, ", ids.front()))};
  }
  return {};
}

Value::List catalogue_entries() {
  Value::List entries;
  for (const std::string& line : catalogue_lines())
    entries.push_back(parse_catalogue_line(fmt::format("configs/{}", kCatalogueFile), line));
  return entries;
}

}  // namespace memest
