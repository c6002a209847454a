// `read` and its kin, which are followed only for a here-string or a here-document.

#include <algorithm>

#include "readers/shell/builtins.hpp"

namespace memest::shell {
namespace {

struct ReadRequest {
  Words names;
  bool is_array = false;
  bool is_raw = false;
  bool is_followed = true;
  char delimiter = '\n';
};

/// `valued` has the letters of the options that take a value.
ReadRequest read_request(Arguments arguments, std::string_view valued) {
  ReadRequest request;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = letters(arguments[i]);
    if (!word.starts_with('-')) {
      request.names.push_back(arguments[i]);
      continue;
    }
    const std::size_t at = std::min(word.find_first_of(valued), word.size());
    request.is_raw |= is_among('r', word.substr(0, at));
    if (at == word.size()) continue;
    const bool is_apart = at + 1 == word.size() && i + 1 < arguments.size();
    const Text value = is_apart ? arguments[++i] : text_of(word.substr(at + 1));
    if (word[at] == 'a') request.names.push_back(value);
    if (word[at] == 'd') request.delimiter = letters(value)[0];
    request.is_array |= word[at] == 'a';
    request.is_followed &= is_among(word[at], "adp") && !has_unknown(value);
  }
  return request;
}

/// Takes one line apart as `read` does.
class LineSplitter {
 public:
  LineSplitter(std::span<const Symbol> line, std::string separators)
      : rest_(line), separators_(std::move(separators)) {
    skip_blanks();
    while (!rest_.empty() && is_gap(rest_.back())) rest_ = rest_.first(rest_.size() - 1);
  }

  bool is_done() const { return rest_.empty(); }

  Text next() {
    const auto end = std::ranges::find_if(
        rest_, [&](const Symbol& symbol) { return is_among(symbol.c, separators_); });
    Text field(rest_.begin(), end);
    rest_ = rest_.subspan(field.size());
    skip_blanks();
    if (!rest_.empty() && is_among(rest_[0].c, separators_)) rest_ = rest_.subspan(1);
    skip_blanks();
    return field;
  }

  /// The last variable takes all that is left, without its separator if that is one field.
  Text last() {
    const Text all(rest_.begin(), rest_.end());
    const Text field = next();
    return is_done() ? field : all;
  }

 private:
  bool is_gap(const Symbol& symbol) const {
    return is_blank(symbol.c) && is_among(symbol.c, separators_);
  }
  void skip_blanks() {
    while (!rest_.empty() && is_gap(rest_[0])) rest_ = rest_.subspan(1);
  }

  std::span<const Symbol> rest_;
  std::string separators_;
};

Text without_continuations(const Text& text) {
  Text result;
  for (const Symbol& symbol : text) {
    if (symbol.c == '\n' && !result.empty() && result.back().c == '\\') {
      result.pop_back();
    } else {
      result.push_back(symbol);
    }
  }
  return result;
}

}  // namespace

void Builtins::forget(Arguments names) {
  for (const Text& word : names) {
    const auto bracket = std::ranges::find(word, '[', &Symbol::c);
    const std::string name = letters({word.begin(), bracket});
    if (has_unknown({word.begin(), bracket})) {
      state_.variables.overlook("input to an unknown name");
    } else if (is_name(name)) {
      state_.variables.forget(name, context_.command_output());
    }
  }
  state_.status = {true, context_.command_status()};
}

void Builtins::read_input(const SyntaxNode& node, const std::string& command, Arguments arguments) {
  const bool is_read = command == "read";
  ReadRequest request = read_request(arguments, is_read ? "adinNptu" : "dnOsuCc");
  if (request.names.empty()) return forget(Words{text_of(is_read ? "REPLY" : "MAPFILE")});
  const bool has_plain_names = std::ranges::all_of(request.names, [&](const Text& name) {
    return context_.doubt_of(name) == 0 && is_name(letters(name));
  });
  if (!is_read || !node.input || !request.is_followed || !has_plain_names)
    return forget(request.names);
  Text line = expander_.input_of(node);
  if (!request.is_raw) line = without_continuations(line);
  const auto end = std::ranges::find(line, request.delimiter, &Symbol::c);
  const bool is_ended = end != line.end();
  line.erase(end, line.end());
  const Text separators = expander_.separators();
  context_.spend_bytes(line.size() * (1 + separators.size() / 16));
  // `read -d '' OPTIONS <<END` is a way to write a long text, which may have holes.
  const bool is_whole = request.names.size() == 1 && !request.is_array;
  if (context_.doubt_of(separators) != 0 || (!is_whole && context_.doubt_of(line) != 0) ||
      (!request.is_raw && is_among('\\', letters(line)))) {
    return forget(request.names);
  }
  LineSplitter splitter(line, letters(separators));
  if (request.is_array) {
    Variable array{.is_array = true};
    while (!splitter.is_done()) array.push(splitter.next());
    context_.spend_steps(array.items.size());
    state_.variables.put(letters(request.names[0]), std::move(array));
  } else {
    for (const Text& name : request.names) {
      state_.variables.set(letters(name),
                           &name == &request.names.back() ? splitter.last() : splitter.next());
    }
  }
  state_.status = {is_ended};
}

}  // namespace memest::shell
