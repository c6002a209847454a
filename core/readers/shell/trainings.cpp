#include "readers/shell/trainings.hpp"

#include <utility>

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::size_t kMostScriptNotes = 16;

/// A flag, or an override such as Hydra's `a.b=1`, which to bash is no assignment.
bool is_setting(std::string_view word) {
  const std::string_view key = word.substr(0, word.find('='));
  return word.starts_with("--") ||
         (key.size() < word.size() && key.find('.') != std::string::npos &&
          key.find('/') == std::string::npos);
}

}  // namespace

void Trainings::consider(const Words& outer, Arguments words) {
  Words command = outer;
  for (const Text& word : command) context_.spend_bytes(word.size() + sizeof(Text));
  command.insert(command.end(), words.begin(), words.end());
  // Flags cut off from their command, which bash would look for as a program.
  const bool is_stray = training_ && is_setting(letters(words[0]));
  if (is_stray && !training_->arguments.empty() && training_->arguments.back() == text_of(" ")) {
    context_.warn(
        "a space after a backslash cuts this line off from its command. It is read as it "
        "was meant, but remove the space, and any comment there, before you run it");
    Training whole = *training_;
    whole.arguments.pop_back();
    whole.arguments.insert(whole.arguments.end(), words.begin(), words.end());
    training_ = std::make_shared<Training>(std::move(whole));
  } else if (is_stray) {
    note(
        fmt::format("{} starts with {}, so bash leaves its flags out of the training command; "
                    "if they belong to it, end each line before with a backslash",
                    context_.where(), in_quotes(letters(words[0]))));
  } else if (std::optional<Training> training =
                 as_training(context_, state_.variables, command, marker_)) {
    if (letters(words[0]).starts_with("--")) {
      context_.fail(
          "this line starts with a flag, so bash cuts it off from the training command; end each "
          "line before it with a backslash, and nothing after that");
    }
    training_ = std::make_shared<Training>(std::move(*training));
    ++launches_;
  } else if (const std::optional<Text> script = script_run_by(words)) {
    const std::string name =
        context_.doubt_of(*script) == 0 ? letters(*script) : base_name(*script);
    if (other_scripts_.size() < kMostScriptNotes) add_once(other_scripts_, in_quotes(name));
  } else if (letters(words[0]).empty() || std::ranges::any_of(words, [](const Text& word) {
               return letters(word).ends_with(".py");
             })) {
    clues_.suspect = context_.doubt_of(joined(words));
  }
}

void Trainings::note(std::string text) {
  if (notes_.size() < kMostScriptNotes) add_once(notes_, std::move(text));
}

Trainings::Latest Trainings::rewind(const Latest& before) {
  return std::exchange(training_, before);
}

void Trainings::merge(const Latest& before, const Latest& first, Doubt doubt) {
  if (first == training_) return;
  if (first == before || training_ == before) {
    if (training_ == before) training_ = first;
    note(fmt::format("{} is taken to run, though the branch to it cannot be decided",
                     context_.where(training_->line)));
    return;
  }
  --launches_;
  Training merged{.line = first->line,
                  .program = first->program,
                  .command = first->command,
                  .notes = first->notes};
  merged.launcher_file =
      first->launcher_file == training_->launcher_file ? first->launcher_file : hole(doubt);
  merged.arguments = either(context_, first->arguments, training_->arguments, doubt);
  merged.devices = first->devices == training_->devices ? first->devices : hole(doubt);
  std::ranges::set_intersection(first->environment, training_->environment,
                                std::inserter(merged.environment, merged.environment.end()));
  training_ = std::make_shared<Training>(std::move(merged));
}

Training Trainings::finish() {
  if (!training_) explain_absence();
  Training training = *training_;
  if (launches_ > 1) {
    training.notes.push_back(
        fmt::format("the script starts training {} times; the last, on {}, is read", launches_,
                    context_.where(training.line)));
  }
  training.notes.insert(training.notes.end(), notes_.begin(), notes_.end());
  return training;
}

void Trainings::explain_absence() {
  const bool exits = state_.flow == Flow::exited && (!state_.status.ok || clues_.tested != 0);
  std::string cause = "no command in the script starts training";
  std::vector<std::string> remedies = context_.remedies(exits ? clues_.tested : clues_.suspect);
  if (exits) {
    context_.line = clues_.exit_line;
    cause = "the script exits before it starts training";
    if (!clues_.last_echo.empty()) cause += ", saying " + clues_.last_echo;
  }
  if (!other_scripts_.empty()) {
    remedies.push_back(fmt::format(
        "it hands over to {}: pass {} instead, with its variables in --env and its arguments after "
        "--",
        join(other_scripts_), other_scripts_.size() == 1 ? "that script" : "the one that trains"));
  }
  if (remedies.empty()) {
    remedies.emplace_back(exits ? "check the arguments after -- and the variables given by --env"
                                : "give the script that holds the training flags, and pass any "
                                  "arguments that it needs after --");
  }
  remedies.insert(remedies.end(), notes_.begin(), notes_.end());
  context_.fail(cause + "; " + join(remedies, "; "));
}

}  // namespace memest::shell
