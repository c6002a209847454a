// The only user of Boost.Program_options.

#include "cli/arguments.hpp"

#include <array>
#include <boost/program_options/cmdline.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "support/text.hpp"

namespace memest {
namespace {

namespace po = boost::program_options;

constexpr std::array kOptions = {
    Option{"set", "FIELD=VALUE", "job",
           "Sets any field, over every file; `memest fields` lists them"},
    Option{"device", "NAME", "job", "The accelerator, such as H100"},
    Option{"devices", "N", "job", "How many accelerators the job has"},
    Option{"tp", "N", "job", "Tensor-parallel degree"},
    Option{"pp", "N", "job", "Pipeline stages"},
    Option{"vpp", "N", "job", "Chunks per stage"},
    Option{"cp", "N", "job", "Context-parallel degree"},
    Option{"ep", "N", "job", "Expert-parallel degree"},
    Option{"seq", "N", "job", "Tokens in a sequence"},
    Option{"micro-batch", "N", "job", "Sequences per micro-batch"},
    Option{"global-batch", "N", "job", "Sequences per step"},
    Option{"recompute", "MODE", "job", "What to recompute: none, selective or full",
           "none selective full"},
    Option{"formula", "SLOT=TEXT", "job", "Binds a slot to a number, a built-in or an expression"},
    Option{"env", "NAME=VALUE", "job", "A launch script's variable; its arguments go after --"},
    Option{"format", "NAME", "job", "The files' format, where the content does not tell it"},
    Option{"hook", "ID", "job", "Applies a plugin whatever the model's name"},
    Option{"trace", "SLOT", "job", "Prints what each call of a formula read and emitted"},
    Option{"verbose", nullptr, "run", "Lists the layers of every stage"},
    Option{"stage", "N", "run explain", "Details one stage"},
    Option{"fit", nullptr, "run", "Exits 1 unless the job fits, less any --margin"},
    Option{"margin", "SIZE", "run explain max min search balance",
           "Memory to leave free, such as 2GB"},
    Option{"strict", nullptr, "run explain max min search balance",
           "Counts a tight job as not fitting"},
    Option{"calibrate", "LOG", "run explain max min search balance",
           "Takes capacity, overhead and slack from the log of a run of this job"},
    Option{"tolerance", "SIZE", "run", "With --fit, accepts a job that is over by this much"},
    Option{"plot", "FILE.svg", "run", "Draws the stages, the layers and the step"},
    Option{"html", "FILE", "run", "Writes the result and its plots as one page"},
    Option{"vary", "FIELD,...", "min search", "Varies only these fields"},
    Option{"top", "K", "search", "How many results to list: 10, or 0 for all"},
    Option{"threads", "N", "min search", "How many threads to use; else one for each core"},
    Option{"kind", "KIND", "new", "What the plugin is for: model, chip or framework",
           "model chip framework"},
    Option{"hooks-dir", "DIR", "", "Loads a folder's plugins, as trusted code, and its data files"},
    Option{"no-hooks", nullptr, "", "Applies no plugin by the model's name"},
    Option{"json", nullptr, "", "Prints JSON"},
    Option{"help", nullptr, "", "Lists the commands and options"},
    Option{"version", nullptr, "", "Prints the version"},
};

}  // namespace

std::span<const Option> all_options() { return kOptions; }

std::optional<std::string> Arguments::last(std::string_view name) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : options) {
    if (key == name) values.push_back(value);
  }
  return values;
}

Arguments parse_arguments(std::vector<std::string> words) {
  po::options_description known;
  std::vector<std::string> names;
  for (const Option& option : kOptions) {
    names.push_back(fmt::format("--{}", option.name));
    if (option.value == nullptr) {
      known.add_options()(option.name, "");
    } else {
      known.add_options()(option.name, po::value<std::string>());
    }
  }
  Arguments arguments;
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    arguments.after_dashes.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  std::ranges::replace(words, std::string("-h"), std::string("--help"));
  try {
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    for (const po::option& option :
         po::command_line_parser(words).options(known).style(style).run().options) {
      const std::string value = option.value.empty() ? "" : option.value.front();
      if (option.original_tokens.size() > 1 && value.starts_with("--")) {
        refuse("--{} needs a value, but the option {} follows it; put the value between them",
               option.string_key, in_quotes(value));
      }
      if (option.string_key.empty()) {
        arguments.words.push_back(value);
      } else {
        arguments.options.emplace_back(option.string_key, value);
      }
    }
  } catch (const po::unknown_option& error) {
    const std::string name = error.get_option_name().substr(0, error.get_option_name().find('='));
    const std::string near = suggestion(name, names);
    refuse("unknown option {}{}", in_quotes(name),
           near.empty() ? "; `memest --help` lists them" : near);
  } catch (const po::error& error) {
    refuse("{}; see `memest --help`", error.what());
  }
  return arguments;
}

}  // namespace memest
