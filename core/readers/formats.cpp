#include "readers/formats.hpp"

#include <filesystem>

#include "readers/catalog.hpp"
#include "readers/family.hpp"
#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

struct KnownFormat {
  const char* name;
  /// A file is of this format if it has all the keys of any one group.
  std::string_view marks;
  void (*read)(const Input&, Spec&);
};

/// In the order in which they are tried. One without a reader is only refused by name.
constexpr std::array kFormats = {
    KnownFormat{"memest", "memest", read_job_file},
    KnownFormat{"megatron-model-args", "MODEL_ARGS", read_model_args},
    KnownFormat{"torchtitan", "model.flavor", read_torchtitan},
    KnownFormat{"mindformers-v2", "distribute_parallel_config", nullptr},
    KnownFormat{"mindformers", "model.model_config parallel_config base_config", read_mindformers},
    KnownFormat{"hyperparallel", "model.config_overrides train.accelerator accelerator+model",
                read_hyperparallel},
    KnownFormat{"mindformers-pynative", "parallelism+training+model", nullptr},
    KnownFormat{"megatron-yaml", "language_model+model_parallel", nullptr},
    KnownFormat{"mindspeed-mm", "text_decoder image_encoder", read_mindspeed_mm},
    KnownFormat{"huggingface", "model_type architectures", read_hugging_face},
    KnownFormat{"accelerate", "distributed_type compute_environment", read_accelerate},
    KnownFormat{"deepspeed", "zero_optimization train_batch_size train_micro_batch_size_per_gpu",
                read_deepspeed},
};

constexpr std::string_view kScriptFormat = "megatron";

/// A launch script or a plain file of flags, which no document parser should see.
bool is_script(std::string_view text) {
  if (text.starts_with("#!")) return true;
  if (trim(text).starts_with('{')) return false;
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

bool has_marks(const Value& document, const KnownFormat& format) {
  return std::ranges::any_of(split(format.marks), [&](const std::string& group) {
    return std::ranges::all_of(split(group, "+"), [&](const std::string& key) {
      return !look_up(document, key).is_null();
    });
  });
}

const KnownFormat& choose_format(const Value& document, const std::string& name,
                                 const ReadOptions& options) {
  for (const KnownFormat& format : kFormats) {
    if (options.format.empty() ? has_marks(document, format) : options.format == format.name) {
      return format;
    }
  }
  if (!options.format.empty()) {
    refuse("--format cannot be {}{}", in_quotes(options.format),
           suggestion_and_list(options.format, format_names()));
  }
  refuse(
      "{}: memest does not recognise this format. A job file needs the line `memest: 1`; for "
      "another, pass --format with one of: {}",
      name, join(format_names()));
}

}  // namespace

void add_format(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data, Reader logic) {
  registry.formats.add(name, origin, [name, data = std::move(data), logic = std::move(logic)] {
    const Value table = data();
    return std::make_shared<Format>(
        Format{name, table["description"].text(), table["runtime"].text(), true, table, logic});
  });
}

void add_builtin_readers(Registry& registry) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.path.starts_with("families/")) continue;
    add_family(registry, std::filesystem::path(file.path).stem().string(), "",
               [path = file.path] { return load_config(path); });
  }
}

std::vector<std::string> format_names() {
  std::vector<std::string> names = {std::string(kScriptFormat)};
  for (const KnownFormat& format : kFormats) {
    if (format.read != nullptr) names.emplace_back(format.name);
  }
  return names;
}

void read_document(const Value& document, const std::string& name, const ReadOptions& options,
                   Spec& spec) {
  if (!document.is_map()) {
    refuse("{}: {}; a config is a mapping of `key: value` lines, with a space after each colon",
           name, document.is_null() ? "the file is empty" : "the file holds no keys");
  }
  const KnownFormat& format = choose_format(document, name, options);
  if (format.read == nullptr) {
    refuse("{}: this is a {} file, which memest cannot read yet; write its sizes as a job file",
           name, format.name);
  }
  begin_input(document, name, spec);
  format.read({document, name, options}, spec);
}

void read_text(const Source& source, const ReadOptions& options, Spec& spec) {
  if (options.format.empty() ? is_script(source.text) : options.format == kScriptFormat) {
    begin_input({}, source.name, spec);
    return read_launch_script(source, options, spec);
  }
  read_document(parse_document(source, spec.notes.warnings), source.name, options, spec);
}

void read_file(const std::string& path, const ReadOptions& options, Spec& spec) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  read_text(read_source(is_folder ? (std::filesystem::path(path) / "config.json").string() : path),
            options, spec);
}

}  // namespace memest
