#include "readers/hugging_face/hub.hpp"

#include "readers/hugging_face/hub_cache.hpp"
#include "readers/hugging_face/hub_catalogue.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

std::optional<std::filesystem::path> config_at(const std::filesystem::path& path,
                                               Warnings& warnings) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return path;
  return config_in_folder(path, warnings);
}

}  // namespace

std::optional<FoundModel> find_model(const std::string& name, const std::string& folder,
                                     Warnings& warnings) {
  if (name.empty() || name.find('\0') != std::string::npos) return {};
  const std::filesystem::path path = with_home(name);
  std::optional<std::filesystem::path> file;
  if (!folder.empty()) file = config_at(folder / path, warnings);
  if (!file) file = config_at(path, warnings);
  if (!file) file = cached_config(name, warnings);
  if (file) return FoundModel{parse_document(read_source(*file), warnings), file->string()};
  return is_hub_id(name) ? catalogued_model(name) : std::nullopt;
}

std::string how_to_get_model(const std::string& name) {
  if (!is_hub_id(name)) {
    return fmt::format(
        "there is no config.json at {}, and memest guesses no sizes from a name; pass the model's "
        "config.json or its hub id",
        in_quotes(name));
  }
  // An id holds no character that a shell treats specially.
  return fmt::format(
      "{0} is not a path to a model, and is in neither the Hugging Face cache nor memest's "
      "catalogue. Check the name, or download its config.json: hf download {0} config.json",
      name);
}

}  // namespace memest
