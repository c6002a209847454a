// A recipe: a file or a command line that names a model, and may point to further files.

#include <filesystem>

#include "readers/environment.hpp"
#include "readers/family.hpp"
#include "readers/hugging_face/hub.hpp"
#include "readers/overrides.hpp"
#include "readers/recipes/command_line.hpp"
#include "readers/recipes/references.hpp"
#include "readers/rules/rules.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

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
    document = with_environment(with_values(with_references(document)));
    if (!table_["model"].is_null()) read_model(document);
    const Job earlier = spec_.job();
    begin_input(document, recipe_.name, spec_);
    const bool has_config = !recipe_.launch || file_ != recipe_.name;
    spec_.recipe = {recipe_.format->name,   recipe_.name,          has_config ? file_ : "",
                    command_line_.document, command_line_.assigns, table_["files"]};
    recipe_.format->read({document, recipe_.name, options_}, spec_);
    if (recipe_.format->holds_megatron_arguments())
      claim_model(earlier, recipe_.name, false, spec_);
    read_environment(document[kLaunchKey]["env"], recipe_.name, spec_);
    for (const auto& [key, rule] : table_["files"].map()) read_overlay(document, key, rule);
    read_launcher();
    if (spec_.missing_model.empty() && !spec_.job().is_set(Field::layers) && recipe_.launch)
      spec_.missing_model = join(recipe_.launch->warnings, "\n  ");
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

  /// A file in a folder of the tool's own, which lies in a parent of `near` or the working folder.
  static Value in_tool_folder(const Entry& name, const std::string& under,
                              const std::string& near) {
    std::error_code ignored;
    for (fs::path folder = fs::absolute(near, ignored); folder.has_relative_path();) {
      folder = folder.parent_path();
      const fs::path path = folder / under / name.text();
      if (locate(path.string(), near)) return placed_at(path.string(), name.value);
    }
    return placed_at((fs::path(under) / name.text()).string(), name.value);
  }

  /// The keys of a file that the document extends, or of one of the tool's presets.
  Value base_named(const Value& name, const Value& document, const std::string& key,
                   const std::string& near, int depth) {
    const Value& rule = table_["files"][key];
    if (const Value& presets = rule["presets"]; presets.is_map())
      return placed_at(merged(presets["*"], presets[name.text()].map()), name);
    const fs::path folder =
        rule["folder"].is_null() ? "" : look_up(document, rule["folder"].text()).text();
    Entry whole{name, key};
    if (!folder.empty()) whole = {(folder / name.text()).string(), whole.place()};
    if (rule["under"].is_text()) whole.value = in_tool_folder(whole, rule["under"].text(), near);
    const Given base = load(whole, near);
    spec_.files.push_back(base.name);
    if (recipe_.launch && depth == 0) file_ = base.name;
    return with_bases(base.document, base.name, depth + 1);
  }

  /// Hydra's `GROUP: NAME` puts the file GROUP/NAME under that key, and `GROUP=OTHER` picks anew.
  Value groups_named(const Value& item, const Value& document, const std::string& near, int depth) {
    Value::Map groups;
    for (const auto& [group, listed] : item.map()) {
      const Value& picked = document[group].is_map() ? document[group]["_group_"] : document[group];
      const Value& name = picked.is_text() ? picked : listed;
      if (!name.is_text() || group.find(' ') != std::string::npos) continue;
      const Given file = load({placed_at(group + "/" + name.text(), name), group}, near);
      spec_.files.push_back(file.name);
      groups.emplace_back(group, with_bases(file.document, file.name, depth + 1));
    }
    return groups;
  }

  /// The document over the files that it extends.
  Value with_bases(Value document, const std::string& near, int depth) {
    constexpr std::size_t kMostFiles = 256;
    if (depth > kDeepestReference || spec_.files.size() > kMostFiles)
      refuse("{}: the files extend each other in a circle", near);
    if (to_flag(table_["variables"]).value_or(false))
      document = with_variables(document, options_.script);
    Value below = Value::Map{};
    for (const auto& [key, rule] : table_["files"].map()) {
      if (!matches_any("base groups", rule["is"].text())) continue;
      for (const Value& name : one_or_many(look_up(document, key))) {
        if (name.is_text() && !matches_any(rule["stock"].text(), name.text()))
          below = merged(below, base_named(name, document, key, near, depth));
        if (rule["is"].text() != "groups") continue;
        const Value groups = groups_named(name, document, near, depth);
        for (const auto& [group, keys] : groups.map()) {
          if (document[group].is_text()) document = with_key(document, group, Value::Map{});
        }
        below = merged(below, groups);
      }
    }
    return below.map().empty() ? document : merged(below, document);
  }

  /// With all the job's variables under `launch.env`: the command's or else those of --env, and
  /// over them the recipe's own.
  Value with_environment(Value document) const {
    Value variables = document[kLaunchKey]["env"].map();
    for (const auto& [name, value] : options_.script.variables) {
      if (!recipe_.launch) variables = merged(variables, Value::Map{{name, value}});
    }
    for (const Value& path : one_or_many(table_["environment"]))
      variables = merged(variables, look_up(document, path.text()).map());
    document = with_key(document, fmt::format("{}.env", kLaunchKey), variables);
    const Entry visible{variables["CUDA_VISIBLE_DEVICES"]};
    if (visible.text().empty()) return document;
    return with_key(document, fmt::format("{}.visible_devices", kLaunchKey),
                    placed_at(split(visible.text(), ",").size(), visible.value));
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
    if (rule.is_null() || matches_any("base groups value", rule["is"].text())) return;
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
