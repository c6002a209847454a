#pragma once

#include <functional>
#include <string>
#include <vector>

#include "job/spec.hpp"
#include "readers/document/document.hpp"
#include "readers/shell/launch.hpp"

namespace memest {

constexpr std::string_view kJobFormat = "memest";
constexpr std::string_view kScriptFormat = "megatron";
constexpr std::string_view kModelFormat = "huggingface";
/// Under this key a recipe's rules find its file's name and what its script says around the flags.
constexpr std::string_view kLaunchKey = "launch";

struct ReadOptions {
  std::string format;  ///< Forces the format; empty tells it from the content.
  ScriptInputs script;
  Edits edits = {};
};

/// Adds each input to `spec`, over all before it, but a recipe always over its model. Text is a
/// path, a folder or a hub id, and anything else is a config.
void read_inputs(const Value::List& inputs, const ReadOptions& options, Spec& spec);
void read_text(const Source& source, const ReadOptions& options, Spec& spec);
void read_document(const Value& document, const std::string& name, const ReadOptions& options,
                   Spec& spec);

/// Adds the built-in formats and families.
void add_builtin_readers(Registry& registry);

/// A parsed file, on its way to its reader.
struct Input {
  const Value& document;
  const std::string& path;
  const ReadOptions& options;
};

using Reader = std::function<void(const Input&, Spec&)>;

/// A kind of input file.
struct Format {
  std::string name;
  std::string description;
  std::string runtime;
  bool is_readable = true;  ///< False for one that is only refused by name.
  Value marks;              ///< Null for a built-in, whose marks are in an index.
  Value data;               ///< Its file, merged over its base's.
  Reader read;

  /// It may be a command line, and may name a model or further files.
  bool is_recipe() const {
    return !data["model"].is_null() || !data["files"].is_null() || holds_megatron_arguments();
  }
  bool holds_megatron_arguments() const { return !data["arguments"].is_null(); }
};

/// The one format that the options name or whose marks the document has. Throws if there is none.
const Format& choose_format(const Value& document, const std::string& name,
                            const ReadOptions& options, const Shelf<Format>& formats);
/// The commands that start training, as a `Marker` takes them, each with its format's name.
Value::Map commands_of(const Shelf<Format>& formats);

/// `data` parses the format's file, and is called when the format is first used. `logic` runs
/// after the file's rules.
void add_format(Registry& registry, const std::string& name, const std::string& origin,
                std::function<Value()> data, Reader logic = {});
/// The `marks` in a format's YAML, read without what follows them. Null if they are missing or
/// wrong.
Value marks_of_format(const std::string& name, std::string_view yaml);

void read_job_file(const Input& input, Spec& spec);

}  // namespace memest
