#include "readers/formats.hpp"

#include <map>

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/family.hpp"

namespace memest {
namespace {

/// The marks of the built-in formats, apart from their tables so that only one table is unpacked.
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
constexpr std::array<std::pair<std::string_view, void (*)(const Value&, const Input&, Spec&)>, 12>
    kBuiltinReaders = {{
        {kJobFormat, without_table<read_job_file>},
        {kScriptFormat, without_table<refuse_script_as_document>},
        {"megatron-model-args", without_table<read_model_args>},
        {"megatron-log", read_megatron_log},
        {kModelFormat, without_table<read_hugging_face>},
        {"torchtitan", read_torchtitan},
        {"torchtitan-command", read_torchtitan_command},
        {"mindformers", read_mindformers},
        {"hyperparallel", read_hyperparallel},
        {"mindspeed-mm", read_mindspeed_mm},
        {"accelerate", read_accelerate},
        {"deepspeed", read_deepspeed},
    }};

TableReader table_then(Reader logic) {
  return [logic = std::move(logic)](const Value& table, const Input& input, Spec& spec) {
    if (!table["arguments"].is_null()) {
      read_as_megatron(table, input, spec);
      if (logic) logic(input, spec);
      return;
    }
    const Section root(spec, input.document);
    apply_table(table, root, input.path);
    root.count_as_harmless(kLaunchKey, "*");
    root.count_as_harmless(std::string(kLaunchKey) + ".env", "*");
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

/// Whether any group holds: each of its keys is there or, after `!`, is not.
bool has_any_group(const Value& document, const Value& groups) {
  return std::ranges::any_of(one_or_many(groups), [&](const Value& group) {
    return std::ranges::all_of(split(group.text()), [&](std::string_view key) {
      const bool is_negated = key.starts_with('!');
      return look_up(document, key.substr(is_negated ? 1 : 0)).is_null() == is_negated;
    });
  });
}

/// Each format's name and marks.
Value::Map all_marks(const Shelf<Format>& formats) {
  Value::Map marks;
  for (const Shelf<Format>::Entry* entry : formats.entries()) {
    const Value early = entry->marks ? entry->marks() : Value();
    marks.emplace_back(entry->name, early.is_null() ? entry->get().marks : early);
  }
  return marks;
}

std::vector<std::string> matching_formats(const Value& document, const Shelf<Format>& formats) {
  std::vector<std::string> names;
  std::vector<std::pair<std::string, std::string>> beaten;
  for (const auto& [name, marks] : all_marks(formats)) {
    if (!has_any_group(document, marks.is_map() ? marks["any"] : marks) ||
        has_any_group(document, marks["unless"])) {
      continue;
    }
    names.push_back(name);
    for (const Value& other : one_or_many(marks["beats"])) beaten.emplace_back(name, other.text());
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

}  // namespace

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

Value::Map commands_of(const Shelf<Format>& formats) {
  // Named programs come first, and then the commands that ask for more words.
  std::multimap<std::pair<bool, std::ptrdiff_t>, std::pair<std::string, Value>> ranked;
  for (const auto& [name, marks] : all_marks(formats)) {
    const Value format = name;
    for (const Value& command : one_or_many(marks["commands"])) {
      const std::string& text = command.text();
      ranked.emplace(std::pair(text.starts_with('*'), -std::ranges::count(text, ' ')),
                     std::pair(text, format));
    }
  }
  Value::Map commands;
  commands.reserve(ranked.size());
  for (auto& [rank, command] : ranked) commands.push_back(std::move(command));
  return commands;
}

void add_format(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data, Reader logic) {
  registry.formats.add(name, origin,
                       [&registry, name, data = std::move(data), logic = std::move(logic)] {
                         const Value own = data();
                         check_format_file(own, name);
                         return make_format(registry, name, own, table_then(logic));
                       });
}

Value marks_of_format(const std::string& name, std::string_view yaml) {
  // The entry ends before the next line that starts with a letter. If that line is in quotes or
  // brackets, the text before it is not valid YAML.
  std::size_t end = yaml.starts_with("marks:") ? 0 : yaml.find("\nmarks:");
  if (end == std::string_view::npos) return {};
  do {
    end = yaml.find('\n', end + 1);
  } while (end < yaml.size() - 1 && std::isalpha(static_cast<unsigned char>(yaml[end + 1])) == 0);
  try {
    Warnings ignored;
    const std::string_view head = end < yaml.size() ? yaml.substr(0, end + 1) : yaml;
    Value marks = parse_yaml({name, std::string(head)}, ignored)["marks"];
    check_format_file(Value::Map{{"marks", marks}}, name);
    return marks;
  } catch (const InputError&) {
    return {};  // building the format reports it, and names its plugin
  }
}

void add_builtin_readers(Registry& registry) {
  const Value marks = load_config(kMarksFile);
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
    registry.formats.last().marks = [own = marks[name]] { return own; };
  }
}

}  // namespace memest
