#include "readers/shell/fields.hpp"

#include <algorithm>

namespace memest::shell {

void Fields::open() {
  if (is_open_) return;
  context_.spend_steps();
  words_.emplace_back();
  is_open_ = true;
}

void Fields::push(Symbol symbol, bool is_quoted) {
  if (splits() && symbol.mark == Mark::gap) return end_word();
  open();
  if (symbol.mark == Mark::unset) symbol.c = is_quoted || !splits() ? kQuotedHole : kBareHole;
  if (mode_ == pattern && is_quoted && is_among(symbol.c, "*?[]\\"))
    words_.back().push_back({.c = '\\'});
  words_.back().push_back(symbol);
}

/// Blanks run together, and with one other separator. Two others have an empty word between them.
void Fields::separate(char separator) {
  if (!is_blank(separator) && !follows_blank_) open();
  follows_blank_ = is_blank(separator) && (is_open_ || follows_blank_);
  is_open_ = false;
}

void Fields::add(const Text& text, bool is_quoted) {
  context_.spend_bytes(text.size() * (1 + separators_.size() / 16));
  const bool is_split = splits() && !is_quoted;
  if (is_split && doubt_ != 0 && !text.empty()) return push(hole(doubt_)[0], false);
  if (is_quoted) open();
  for (const Symbol& symbol : text) {
    if (is_split && symbol.mark == Mark::letter && is_among(symbol.c, separators_)) {
      separate(symbol.c);
    } else {
      push(symbol, is_quoted);
      follows_blank_ = false;
    }
  }
}

void Fields::add_plain(const Text& text) {
  context_.spend_bytes(text.size());
  for (const Symbol& symbol : text) push(symbol, false);
  follows_blank_ = false;
}

void Fields::next_item(bool is_quoted) {
  if (!splits()) return add(text_of(" "), true);
  is_quoted || separators_.empty() ? end_word() : separate(separators_[0]);
}

}  // namespace memest::shell
