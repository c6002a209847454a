// A recipe: a file or a command line that names a model, and may point to further files.

#include <filesystem>

#include "readers/hugging_face/hub.hpp"
#include "readers/overrides.hpp"
#include "readers/recipes/command_line.hpp"
#include "readers/rules/rules.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestReference = 8;

/// With OmegaConf's `${a.b}` replaced, where that is a whole value.
Value interpolated(const Value& value, const Value& root, int depth = 0) {
  const std::string& text = value.text();
  if (text.starts_with("${") && text.ends_with('}') && depth < kDeepestReference) {
    const Value& meant = look_up(root, std::string_view(text).substr(2, text.size() - 3));
    return meant.is_null() || meant.is_map() ? value : interpolated(meant, root, depth + 1);
  }
  Value::Map entries = value.map();
  bool has_changed = false;
  for (auto& [key, item] : entries) {
    Value replaced = interpolated(item, root, depth);
    has_changed = has_changed || replaced != item;
    item = std::move(replaced);
  }
  return has_changed ? Value(entries) : value;
}

class RecipeReader {
 public:
  RecipeReader(const Given& recipe, std::span<const Given> others, const ReadOptions& options,
               Spec& spec)
      : recipe_(recipe),
        table_(recipe.format->data),
        others_(others),
        options_(options),
        spec_(spec) {}

  void read() {
    Value document = recipe_.document;
    if (recipe_.launch) {
      command_line_ = read_command_line(*recipe_.launch, recipe_.name, table_, spec_);
      document = command_line_.document;
    } else {
      document = with_overrides(document, options_.script.arguments);
      spec_.took_arguments = true;
    }
    document = with_edits(with_bases(document, recipe_.name, 0), recipe_.name, options_.edits);
    document = with_key(document, fmt::format("{}.file", kLaunchKey), file_);
    document = with_values(interpolated(document, document));
    read_model(document);
    begin_input(document, recipe_.name, spec_);
    const bool has_config = !recipe_.launch || file_ != recipe_.name;
    spec_.recipe = {recipe_.format->name,   recipe_.name,          has_config ? file_ : "",
                    command_line_.document, command_line_.assigns, table_["files"]};
    recipe_.format->read({document, recipe_.name, options_}, spec_);
    for (const auto& [key, rule] : table_["files"].map()) read_overlay(document, key, rule);
    read_launcher();
  }

 private:
  /// Relative to the file that names it, else to the working folder.
  static std::optional<std::string> locate(const std::string& name, const std::string& near) {
    for (const fs::path& folder : {fs::path(near).parent_path(), fs::path()}) {
      for (const char* ending : {"", ".yaml"}) {
        std::error_code ignored;
        const fs::path path = folder / (name + ending);
        if (fs::is_regular_file(path, ignored)) return path.string();
      }
    }
    return std::nullopt;
  }

  Given load(const Entry& entry, const std::string& near) {
    const std::optional<std::string> path = locate(entry.text(), near);
    if (!path) {
      refuse(
          "{}: cannot find {} beside that file or in the working folder; run memest where the "
          "training starts, or pass that file too",
          entry.place(), in_quotes(entry.text()));
    }
    Given file{*path, parse_document(read_source(*path), spec_.notes.warnings)};
    if (!file.document.is_map()) refuse("{}: the file holds no keys", *path);
    return file;
  }

  /// The document over the files that it extends.
  Value with_bases(const Value& document, const std::string& near, int depth) {
    if (depth > kDeepestReference) refuse("{}: the files extend each other in a circle", near);
    Value below = Value::Map{};
    for (const auto& [key, rule] : table_["files"].map()) {
      if (rule["is"].text() != "base") continue;
      const fs::path folder =
          rule["folder"].is_null() ? "" : look_up(document, rule["folder"].text()).text();
      for (const Value& name : one_or_many(look_up(document, key))) {
        if (!name.is_text() || matches_any(rule["stock"].text(), name.text())) continue;
        const Value whole = folder.empty() ? name : Value((folder / name.text()).string());
        const Given base = load({whole, folder.empty() ? key : Entry{name, key}.place()}, near);
        spec_.files.push_back(base.name);
        if (recipe_.launch && depth == 0) file_ = base.name;
        below = merged(below, with_bases(base.document, base.name, depth + 1));
      }
    }
    return below.map().empty() ? document : merged(below, document);
  }

  /// With the contents of a file in place of its path.
  Value with_values(Value document) {
    for (const auto& [key, rule] : table_["files"].map()) {
      const Entry entry{look_up(document, key), key};
      if (rule["is"].text() != "value" || !entry || !entry.value.is_text()) continue;
      const Given file = load(entry, file_);
      spec_.files.push_back(file.name);
      document = with_key(document, key, file.document);
    }
    return document;
  }

  void read_model(const Value& document) {
    const Section keys(spec_, document);
    const Entry named =
        Rules(table_, std::vector{keys}, nullptr, recipe_.name).value_of(table_["model"]);
    if (spec_.job().is_set(Field::layers)) {
      if (named && !named.text().starts_with("$?") && !spec_.model_source.empty()) {
        add_once(spec_.notes.assumptions, fmt::format("{} stands for the recipe's model, {}",
                                                      spec_.model_source, named.text()));
      }
      return;
    }
    const std::string folder = fs::path(file_).parent_path().string();
    if (const auto model =
            named ? find_model(named.text(), folder, spec_.notes.warnings) : std::nullopt;
        model && look_up(model->config, "peft_type").is_null()) {
      if (!model->note.empty()) spec_.notes.assumptions.push_back(model->note);
      return read_given({model->name, model->config, spec_.registry().formats.find(kModelFormat)},
                        {}, spec_);
    }
    // A job file or the options may yet give the sizes.
    spec_.missing_model = why_missing(named);
  }

  std::string why_missing(const Entry& named) const {
    constexpr std::string_view kRemedy = "pass the model's config.json or hub id beside the recipe";
    if (!named)
      return fmt::format("{}: memest finds no model named here; {}", recipe_.name, kRemedy);
    for (const auto& [key, remedy] : command_line_.unknown) {
      if (fold_key(named.key) == key)
        return fmt::format("{}: {} is unknown: {}; or {}", recipe_.name, key, remedy, kRemedy);
    }
    return fmt::format("{}: {}", named.place(), how_to_get_model(named.text()));
  }

  /// A file of another format, which a key names, holds, or picks from the tool's own.
  void read_overlay(const Value& document, const std::string& key, const Value& rule) {
    const Entry entry{look_up(document, key), key};
    if (rule.is_null() || matches_any("base value", rule["is"].text())) return;
    const Format& format = entry_named(spec_.registry().formats, rule["is"], "format").get();
    if (!entry || std::ranges::count(others_, &format, &Given::format) > 0) return;
    const Value& preset = rule["presets"][entry.text()];
    if (entry.value.is_map()) return read_embedded(entry.value, format, key + ".");
    if (!preset.is_null() && !locate(entry.text(), file_)) {
      if (fs::path(entry.text()).has_extension()) {
        add_once(spec_.notes.assumptions,
                 fmt::format("{} is not found, and is taken as the tool ships it", entry.text()));
      }
      return read_embedded(preset, format, std::nullopt);
    }
    Given file = load(entry, key.starts_with(kLaunchKey) ? recipe_.name : file_);
    file.format = &format;
    read_given(file, {.edits = options_.edits}, spec_);
  }

  /// Such a file's keys lie in the recipe after `prefix`; without one, no user can change them.
  void read_embedded(const Value& document, const Format& format,
                     const std::optional<std::string>& prefix) {
    std::vector<KeysOfField> all = std::exchange(spec_.keys_of_fields, {});
    read_given({recipe_.name, document, &format}, {}, spec_);
    for (KeysOfField& entry : spec_.keys_of_fields) {
      if (!prefix) break;
      for (auto& [key, rule] : entry.keys) key.insert(0, *prefix);
      all.push_back(std::move(entry));
    }
    spec_.keys_of_fields = std::move(all);
  }

  /// The launcher's own count beats that of its file.
  void read_launcher() {
    if (!recipe_.launch || !recipe_.launch->devices) return;
    const ScriptWord& devices = *recipe_.launch->devices;
    if (devices.unknown.empty()) {
      spec_.set(Field::devices, devices.text,
                fmt::format("{}:{} (the launcher)", recipe_.name, devices.line));
    } else {
      spec_.needs[Field::devices] = join(devices.unknown, "; ") + ", or pass --devices N";
    }
  }

  const Given& recipe_;
  const Value& table_;
  std::span<const Given> others_;
  const ReadOptions& options_;
  Spec& spec_;
  CommandLine command_line_;
  std::string file_ = recipe_.name;  // for a command line, the config that it names
};

}  // namespace

void read_recipe(const Given& recipe, std::span<const Given> others, const ReadOptions& options,
                 Spec& spec) {
  RecipeReader(recipe, others, options, spec).read();
}

}  // namespace memest
