#include "readers/shell/braces.hpp"

#include "support/text.hpp"

namespace memest::shell {
namespace {

/// The texts that 1..4 or a,b stands for; none for another form.
std::vector<std::string> alternatives(Context& context, const std::string& inside) {
  std::vector<std::string> texts = split(inside, ",");
  if (is_among(',', inside)) return join(texts, ",") == inside ? texts : std::vector<std::string>{};
  const std::vector<std::string> ends = split(inside, ".");
  if (ends.size() != 2) return {};
  const std::int64_t first = to_integer(ends[0]).value_or(0);
  const std::int64_t last = to_integer(ends[1]).value_or(0);
  if (fmt::format("{}..{}", first, last) != inside) return {};
  texts.clear();
  for (std::int64_t number = first;; number += first < last ? 1 : -1) {
    context.spend_steps();
    texts.push_back(std::to_string(number));
    if (number == last) return texts;
  }
}

}  // namespace

std::vector<Word> expand_braces(Context& context, const Word& word) {
  std::string plain;
  for (const Part& part : word) {
    if (!part.is_quoted) plain += letters(part.text);
  }
  const std::size_t open = plain.find('{');
  const std::size_t close = plain.rfind('}');
  if (close == std::string::npos || open > close) return {word};
  const std::string inside = plain.substr(open + 1, close - open - 1);
  if (!is_among(',', inside) && inside.find("..") == std::string::npos) return {word};
  std::vector<Word> words;
  if (!bare_text(word).empty() && context.doubt_of(word[0].text) == 0 &&
      inside.find_first_of("{}") == std::string::npos) {
    for (const std::string& text : alternatives(context, inside)) {
      context.spend_bytes(sizeof(Part) + plain.size());
      words.push_back({{.text = text_of(plain.substr(0, open) + text + plain.substr(close + 1),
                                        context.line)}});
    }
  }
  if (words.empty()) {
    // In front, so that a loop or an array takes it for any number of items.
    Word& unknown = words.emplace_back(word);
    unknown.insert(plain.starts_with('-') ? unknown.end() : unknown.begin(),
                   Part{.kind = Part::unsupported});
  }
  return words;
}

}  // namespace memest::shell
