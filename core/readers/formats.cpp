#include "readers/formats.hpp"

#include <filesystem>

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/family.hpp"
#include "readers/hugging_face/hub.hpp"
#include "readers/hugging_face/hub_cache.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/overrides.hpp"

namespace memest {
namespace {

constexpr std::string_view kJobFormat = "memest";
constexpr std::string_view kScriptFormat = "megatron";
/// The marks of the built-in formats, apart from their tables so that only one table is parsed.
constexpr std::string_view kMarksFile = "format_marks.yaml";

/// Applies a format's table, with what it needs before and after.
using TableReader = std::function<void(const Value& table, const Input&, Spec&)>;

void refuse_script_as_document(const Input& input, Spec& /*spec*/) {
  refuse("{}: the format megatron is for a script or a file of flags; pass the file's path",
         input.path);
}

template <void (*read)(const Input&, Spec&)>
void without_table(const Value& /*table*/, const Input& input, Spec& spec) {
  read(input, spec);
}

/// The built-in formats that need more than their tables.
constexpr std::array<std::pair<std::string_view, void (*)(const Value&, const Input&, Spec&)>, 10>
    kBuiltinReaders = {{
        {kJobFormat, without_table<read_job_file>},
        {kScriptFormat, without_table<refuse_script_as_document>},
        {"megatron-model-args", without_table<read_model_args>},
        {"huggingface", without_table<read_hugging_face>},
        {"torchtitan", read_torchtitan},
        {"mindformers", read_mindformers},
        {"hyperparallel", read_hyperparallel},
        {"mindspeed-mm", read_mindspeed_mm},
        {"accelerate", read_accelerate},
        {"deepspeed", read_deepspeed},
    }};

TableReader table_then(Reader logic) {
  return [logic = std::move(logic)](const Value& table, const Input& input, Spec& spec) {
    const Section root(spec, input.document);
    apply_table(table, root, input.path);
    if (logic) logic(input, spec);
    root.warn_of_unknown_keys();
  };
}

std::shared_ptr<Format> make_format(const Registry& registry, const std::string& name,
                                    const Value& own, TableReader reader) {
  Value table = own;
  if (!own["base"].is_null())
    table = merged(entry_named(registry.formats, own["base"], "base").get().data, own);
  const Value& runtime = table["runtime"].is_null() ? table["fields"]["runtime"] : table["runtime"];
  if (!runtime.is_null()) entry_named(registry.runtimes, runtime, "runtime");
  return std::make_shared<Format>(
      Format{.name = name,
             .description = own["description"].text(),
             .runtime = runtime.text(),
             .is_readable = to_flag(own["readable"]).value_or(true),
             .marks = own["marks"],
             .data = table,
             .read = [table, reader = std::move(reader)](const Input& input, Spec& spec) {
               reader(table, input, spec);
             }});
}

/// Whether a line of the text starts with one of these.
bool has_line(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return text.starts_with(start) || text.find(fmt::format("\n{}", start)) != std::string::npos;
  });
}

bool is_python(const Source& source) {
  const std::string_view first = std::string_view(source.text).substr(0, source.text.find('\n'));
  if (first.starts_with("#!")) return first.find("python") != std::string::npos;
  return source.name.ends_with(".py");
}

/// A launch script or a plain file of flags, which no document parser should see.
bool is_script(const Source& source) {
  const std::string_view text = source.text;
  if (text.starts_with("#!") || has_line(text, {"#SBATCH", "export "}) ||
      matches_any("*.sh *.bash *.slurm *.sbatch", source.name)) {
    return !has_line(text, {"memest:", "MODEL_ARGS:"});
  }
  if (trim(text).starts_with('{')) return false;
  if (text.size() > 2 && text.starts_with("--") && text[2] != '-') return true;
  bool has_flags = false;
  for (const std::string& line : split(text, "\n")) {
    if (trim(line).starts_with('#')) continue;
    const std::string key = fold_name(line.substr(0, line.find(':')));
    if (line.find(':') != std::string::npos && (key == "modelargs" || key == "memest"))
      return false;
    has_flags = has_flags || std::ranges::any_of(split(line, " \t\"'("), is_training_flag);
  }
  return has_flags;
}

void begin_input(const Value& document, const std::string& name, Spec& spec) {
  spec.begin_file();
  spec.files.push_back(name);
  spec.documents.push_back(document);
}

/// Whether any group holds: each of its keys is there or, after `!`, is not.
bool has_any_group(const Value& document, const Value& groups) {
  return std::ranges::any_of(one_or_many(groups), [&](const Value& group) {
    return std::ranges::all_of(split(group.text()), [&](std::string_view key) {
      const bool is_negated = key.starts_with('!');
      return look_up(document, key.substr(is_negated ? 1 : 0)).is_null() == is_negated;
    });
  });
}

std::vector<std::string> matching_formats(const Value& document, const Shelf<Format>& formats) {
  const Value builtin_marks = load_config(kMarksFile);
  std::vector<std::string> names;
  std::vector<std::pair<std::string, std::string>> beaten;
  for (const Shelf<Format>::Entry* entry : formats.entries()) {
    const Value& listed = builtin_marks[entry->name];
    const Value& marks = entry->origin.empty() && !listed.is_null() ? listed : entry->get().marks;
    if (!has_any_group(document, marks.is_map() ? marks["any"] : marks) ||
        has_any_group(document, marks["unless"])) {
      continue;
    }
    names.push_back(entry->name);
    for (const Value& other : one_or_many(marks["beats"]))
      beaten.emplace_back(entry->name, other.text());
  }
  std::vector<std::string> left = names;
  std::erase_if(left, [&](const std::string& name) {
    return std::ranges::any_of(beaten, [&](const auto& pair) {
      return pair.first != name && is_same_name(pair.second, name);
    });
  });
  return left.empty() ? names : left;
}

std::vector<std::string> readable_formats(const Shelf<Format>& formats) {
  std::vector<std::string> names = formats.names();
  std::erase_if(names, [&](const std::string& name) { return !formats.find(name)->is_readable; });
  return names;
}

const Format& choose_format(const Value& document, const std::string& name,
                            const ReadOptions& options, const Shelf<Format>& formats) {
  if (!options.format.empty()) {
    if (const Format* format = formats.find(options.format)) return *format;
    refuse("--format cannot be {}{}", in_quotes(options.format),
           suggestion_and_list(options.format, readable_formats(formats)));
  }
  const std::vector<std::string> matches = matching_formats(document, formats);
  if (matches.empty()) {
    refuse(
        "{}: memest does not recognise this format. A job file needs the line `memest: 1`; for "
        "another, pass --format with one of: {}",
        name, join(readable_formats(formats)));
  }
  if (matches.size() > 1) {
    refuse("{}: the file has the marks of more than one format: {}; pass --format with one of them",
           name, join(matches));
  }
  return *formats.find(matches.front());
}

}  // namespace

void add_format(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data, Reader logic) {
  registry.formats.add(name, origin,
                       [&registry, name, data = std::move(data), logic = std::move(logic)] {
                         const Value own = data();
                         check_format_file(own, name);
                         return make_format(registry, name, own, table_then(logic));
                       });
}

void add_builtin_readers(Registry& registry) {
  for (const EmbeddedFile& file : embedded_files()) {
    const std::string_view path = file.path;
    const std::size_t start = path.find('/') + 1;
    const std::string name(path.substr(start, path.rfind('.') - start));
    if (path.starts_with("families/"))
      add_family(registry, name, "", [path] { return load_config(path); });
    if (!path.starts_with("formats/")) continue;
    registry.formats.add(name, "", [&registry, name, path] {
      const auto* own =
          std::ranges::find(kBuiltinReaders, name, [](const auto& each) { return each.first; });
      return make_format(registry, name, load_config(path),
                         own != kBuiltinReaders.end() ? own->second : table_then({}));
    });
  }
}

void read_document(const Value& document, const std::string& name, const ReadOptions& options,
                   Spec& spec) {
  if (!document.is_map()) {
    refuse("{}: {}; a config is a mapping of `key: value` lines, with a space after each colon",
           name, document.is_null() ? "the file is empty" : "the file holds no keys");
  }
  // A job file says what it is, and so needs no data file to be parsed.
  if (options.format.empty() && !look_up(document, kJobFormat).is_null()) {
    begin_input(document, name, spec);
    return read_job_file({document, name, options}, spec);
  }
  const Format& format = choose_format(document, name, options, spec.registry().formats);
  if (!format.is_readable) {
    refuse("{}: this is a {} file, which memest cannot read yet; write its sizes as a job file",
           name, format.name);
  }
  const bool takes_overrides = to_flag(format.data["overrides"]).value_or(false);
  spec.took_arguments = spec.took_arguments || takes_overrides;
  const Value whole =
      takes_overrides ? with_overrides(document, options.script.arguments) : document;
  begin_input(whole, name, spec);
  const Job earlier = spec.job();
  format.read({whole, name, options}, spec);
  if (format.name != kJobFormat) claim_model(earlier, name, false, spec);
}

void read_text(const Source& source, const ReadOptions& options, Spec& spec) {
  if (options.format.empty() && is_python(source)) {
    refuse(
        "{}: this is Python, which memest never runs. Pass the config or the flags that it gives "
        "its framework, or the model's config.json with options",
        source.name);
  }
  if (options.format.empty() ? is_script(source) : options.format == kScriptFormat) {
    spec.took_arguments = spec.took_arguments || source.text.find('$') != std::string::npos;
    begin_input({}, source.name, spec);
    const Job earlier = spec.job();
    read_launch_script(source, options, spec);
    return claim_model(earlier, source.name, false, spec);
  }
  read_document(parse_document(source, spec.notes.warnings), source.name, options, spec);
}

void read_file(const std::string& path, const ReadOptions& options, Spec& spec) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  if (is_folder || (path != "-" && !std::filesystem::exists(path, ignored))) {
    if (const std::optional<FoundModel> model = find_model(path, "", spec.notes.warnings)) {
      if (!model->note.empty()) spec.notes.assumptions.push_back(model->note);
      return read_document(model->config, model->name, options, spec);
    }
    if (!is_folder && is_meant_as_hub_id(path)) refuse("{}", how_to_get_model(path));
  }
  read_text(read_source(is_folder ? (std::filesystem::path(path) / "config.json").string() : path),
            options, spec);
}

}  // namespace memest
