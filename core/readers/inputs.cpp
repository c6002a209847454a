// From the inputs that a person names to their readers, in the right order.

#include <exception>
#include <filesystem>
#include <ranges>

#include "readers/builtin.hpp"
#include "readers/environment.hpp"
#include "readers/evaluator_file.hpp"
#include "readers/family.hpp"
#include "readers/given.hpp"
#include "readers/hugging_face/hub.hpp"
#include "readers/hugging_face/hub_cache.hpp"
#include "readers/logs.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/overrides.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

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

std::string_view instead_of_python(std::string_view text) {
  if (text.find("megatron.bridge") != std::string_view::npos)
    return "Pass the run_config.yaml that Megatron-Bridge saves beside each checkpoint, with "
           "--devices N";
  if (text.find("torchtitan") != std::string_view::npos)
    return "Pass a script with the command line, `torchrun -m torchtitan.train --module M --config "
           "C`, and the model's config.json too if C is your own";
  return "Pass the config or the flags that it gives its framework, or the model's config.json "
         "with options";
}

/// Whether the first line that says anything starts a recipe's command, as one that is pasted does.
bool starts_with_command(std::string_view text, const Shelf<Format>& formats) {
  for (const std::string& line : split(text, "\n")) {
    const std::vector<std::string> words = split(line, " \t");
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words[0].find(':') != std::string::npos || words.size() < 2) return false;
    if (matches_any("python* accelerate torchrun deepspeed", words[0]) && words[1] != "=")
      return true;
    const bool sets_variable = words[0].find('=') != std::string::npos && !words[0].ends_with('=');
    return (sets_variable && line.ends_with('\\')) ||
           std::ranges::any_of(commands_of(formats), [&](const auto& command) {
             return text.find(command.first + " ") != std::string::npos;
           });
  }
  return false;
}

/// A launch script or a plain file of flags, which no document parser should see.
bool is_script(const Source& source, const Shelf<Format>& formats) {
  const std::string_view text = source.text;
  if (text.starts_with("#!") || has_line(text, {"#SBATCH", "export "}) ||
      matches_any("*.sh *.bash *.slurm *.sbatch", source.name)) {
    return !has_line(text, {"memest:", "MODEL_ARGS:"});
  }
  if (trim(text).starts_with('{')) return false;
  if (text.size() > 2 && text.starts_with("--") && text[2] != '-') return true;
  if (starts_with_command(text, formats)) return true;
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

Given open_document(const Value& document, const std::string& name, const ReadOptions& options,
                    const Spec& spec) {
  if (!document.is_map()) {
    refuse("{}: {}; a config is a mapping of `key: value` lines, with a space after each colon",
           name, document.is_null() ? "the file is empty" : "the file holds no keys");
  }
  if (is_evaluator_file(document)) return {name, document};
  // A job file says what it is, and so needs no data file to be parsed.
  if (options.format.empty() && !look_up(document, kJobFormat).is_null()) return {name, document};
  const Format& format = choose_format(document, name, options, spec.registry().formats);
  if (!format.is_readable) {
    refuse("{}: this is a {} file, which memest cannot read yet; write its sizes as a job file",
           name, format.name);
  }
  return {name, document, &format};
}

Given open_script(const Source& source, const ReadOptions& options, Spec& spec) {
  const Shelf<Format>& formats = spec.registry().formats;
  const Value commands = options.format == kScriptFormat ? Value() : commands_of(formats);
  Marker marker{is_training_flag};
  for (const auto& [command, format] : commands.map()) marker.commands.push_back(command);
  spec.took_arguments = spec.took_arguments || source.text.find('$') != std::string::npos;
  Given given{.name = source.name, .launch = read_launch(source, options.script, marker)};
  if (given.launch->command.empty()) return given;
  given.format = formats.find(options.format.empty() ? commands[given.launch->command].text()
                                                     : options.format);
  return given;
}

Given open_text(const Source& source, const ReadOptions& options, Spec& spec) {
  if (const Value logged = config_in_text(source.name, source.text, spec.registry());
      logged.is_map())
    return open_document(logged, source.name, {}, spec);
  if (options.format.empty() && is_python(source)) {
    refuse("{}: this is Python, which memest never runs. {}", source.name,
           instead_of_python(source.text));
  }
  const Shelf<Format>& formats = spec.registry().formats;
  const Format* forced = options.format.empty() ? nullptr : formats.find(options.format);
  const bool may_be_script = options.format.empty() || (forced != nullptr && forced->is_recipe());
  if (options.format == kScriptFormat || (may_be_script && is_script(source, formats)))
    return open_script(source, options, spec);
  return open_document(parse_document(source, spec.notes.warnings), source.name, options, spec);
}

Given open_file(const std::string& path, const ReadOptions& options, Spec& spec) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  if (is_folder || (path != "-" && !std::filesystem::exists(path, ignored))) {
    if (const std::optional<FoundModel> model = find_model(path, "", spec.notes.warnings)) {
      if (!model->note.empty()) spec.notes.assumptions.push_back(model->note);
      return open_document(model->config, model->name, {}, spec);
    }
    if (!is_folder && is_meant_as_hub_id(path)) refuse("{}", how_to_get_model(path));
  }
  Source source;
  try {
    source = read_source(is_folder ? (std::filesystem::path(path) / "config.json").string() : path);
  } catch (const InputError&) {
    const Value logged = config_in_file(path, spec.registry());
    if (logged.is_null()) throw;
    return open_document(logged, path, {}, spec);
  }
  return open_text(source, options, spec);
}

bool is_recipe(const Given& given) { return given.format != nullptr && given.format->is_recipe(); }

/// Whether its format adds to other files, as DeepSpeed's does.
bool is_overlay(const Given& given) {
  return given.format != nullptr && !given.format->data["fields"]["runtime"].is_null();
}

/// An overlay that names a model stands for a recipe only where there is no other.
std::vector<Given>::iterator find_recipe(std::vector<Given>& inputs) {
  const auto whole = std::ranges::find_if(
      inputs, [](const Given& given) { return is_recipe(given) && !is_overlay(given); });
  return whole != inputs.end() ? whole : std::ranges::find_if(inputs, is_recipe);
}

/// A recipe lies over its model, and under the files that say how it is launched.
void order_around_recipe(std::vector<Given>& inputs) {
  const auto is_model = [](const Given& given) {
    return given.format != nullptr && given.format->name == kModelFormat;
  };
  if (std::ranges::none_of(inputs, is_recipe)) return;
  std::ranges::stable_partition(inputs, is_model);
  const auto recipe = find_recipe(inputs);
  std::stable_partition(inputs.begin(), recipe + 1, [format = recipe->format](const Given& given) {
    return given.format == format || !is_overlay(given);
  });
}

bool is_joining(const Given& given) {
  return !given.launch && given.format != nullptr &&
         to_flag(given.format->data["joins"]).value_or(false);
}

/// Where a format spreads a job over several files, most of those have no marks of their own.
std::vector<Given> open_all(const Value::List& inputs, const ReadOptions& options, Spec& spec) {
  const auto open = [&](const Value& input, const ReadOptions& how) {
    return input.is_text() ? open_file(input.text(), how, spec)
                           : open_document(input, "the config", how, spec);
  };
  std::vector<Given> opened;
  std::vector<std::exception_ptr> errors(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    try {
      opened.push_back(open(inputs[index], options));
    } catch (const InputError&) {
      opened.emplace_back();
      errors[index] = std::current_exception();
    }
  }
  const auto marked = std::ranges::find_if(opened, is_joining);
  if (marked == opened.end()) {
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
    return opened;
  }
  std::vector<Given> all = {{"", Value::Map{}, marked->format}};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Given given =
        errors[index] ? open(inputs[index], {.format = marked->format->name}) : opened[index];
    const bool is_part = !given.launch && (given.format == marked->format || is_overlay(given));
    if (!is_part) {
      all.push_back(given);
      continue;
    }
    Given& whole = all.front();
    whole.name += (whole.name.empty() ? "" : " + ") + given.name;
    whole.document = merged(whole.document, given.document);
  }
  return all;
}

void read_all(std::vector<Given> inputs, const ReadOptions& options, Spec& spec) {
  order_around_recipe(inputs);
  // An evaluator file comes last, so that it reaches every module.
  std::ranges::stable_partition(
      inputs, [](const Given& given) { return !is_evaluator_file(given.document); });
  const auto recipe = find_recipe(inputs);
  for (const Given& given : inputs) {
    if (is_evaluator_file(given.document)) {
      read_evaluator_file(given.document, given.name, spec);
    } else if (is_recipe(given) && (!is_overlay(given) || &given == &*recipe)) {
      read_recipe(given, inputs, options, spec);
    } else {
      read_given(given, options, spec);
    }
  }
  // Scripts and recipes weigh the given variables against their own.
  const auto reads_variables = [](const Given& given) { return given.launch || is_recipe(given); };
  if (std::ranges::any_of(inputs, reads_variables)) return;
  Value::Map variables;
  for (const auto& [name, value] : options.script.variables | std::views::reverse)
    variables.emplace_back(name, value);
  read_environment(variables, "--env", spec);
}

}  // namespace

void begin_input(const Value& document, const std::string& name, Spec& spec) {
  spec.begin_file();
  spec.files.push_back(name);
  spec.documents.push_back(document);
}

void read_given(const Given& given, const ReadOptions& options, Spec& spec) {
  const bool takes_overrides =
      given.format != nullptr && to_flag(given.format->data["overrides"]).value_or(false);
  spec.took_arguments = spec.took_arguments || takes_overrides;
  const Value edited = with_edits(given.document, given.name, options.edits);
  const Value whole = takes_overrides ? with_overrides(edited, options.script.arguments) : edited;
  begin_input(whole, given.name, spec);
  if (!given.launch && (given.format == nullptr || given.format->name == kJobFormat))
    return read_job_file({whole, given.name, options}, spec);
  const Job earlier = spec.job();
  if (given.launch) {
    read_megatron(*given.launch, given.name, spec);
  } else {
    given.format->read({whole, given.name, options}, spec);
  }
  claim_model(earlier, given.name, false, spec);
}

void read_inputs(const Value::List& inputs, const ReadOptions& options, Spec& spec) {
  read_all(open_all(inputs, options, spec), options, spec);
}

void read_document(const Value& document, const std::string& name, const ReadOptions& options,
                   Spec& spec) {
  read_all({open_document(document, name, options, spec)}, options, spec);
}

void read_text(const Source& source, const ReadOptions& options, Spec& spec) {
  read_all({open_text(source, options, spec)}, options, spec);
}

}  // namespace memest
