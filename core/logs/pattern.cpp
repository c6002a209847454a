#include "logs/pattern.hpp"

#include <cmath>

#include "support/text.hpp"

namespace memest {
namespace {

using Matched = LinePattern::Result::Kind;

// clang-format off
constexpr std::array kFactNames = {
    "rank", "task", "pid", "device", "stage", "iteration", "percent",
    "requested", "capacity", "allowed", "free", "allocated", "unallocated", "reserved", "outside",
    "own_process", "process", "max_allocated", "max_reserved", "device_used",
    "devices", "dp", "tp", "pp", "cp", "ep", "seq", "micro_batch", "micro_batches", "global_batch",
    "vocab", "padded_vocab", "parameters", "trainable_parameters",
    "device_name", "mesh_names", "mesh_sizes"};
// clang-format on
static_assert(kFactNames.size() == static_cast<std::size_t>(Fact::mesh_sizes) + 1);

/// Every framework means powers of 1024.
constexpr std::array<std::pair<std::string_view, double>, 12> kLogUnits = {{
    {"GiB", kGiB},
    {"MiB", kMiB},
    {"KiB", 1024},
    {"TiB", 1024 * kGiB},
    {"bytes", 1},
    {"GB", kGiB},
    {"MB", kMiB},
    {"KB", 1024},
    {"TB", 1024 * kGiB},
    {"G", kGiB},
    {"M", kMiB},
    {"B", 1},
}};
constexpr std::size_t kLongestText = 200;
constexpr std::size_t kLongestNumber = 40;

bool is_numeral(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

void skip_blanks(std::string_view text, std::size_t& at) {
  while (at < text.size() && text[at] == ' ') ++at;
}

Matched take_literal(std::string_view literal, std::string_view text, std::size_t& at) {
  for (const char wanted : literal) {
    skip_blanks(text, at);
    if (at == text.size()) return Matched::ran_out;
    if (text[at++] != wanted) return Matched::mismatch;
  }
  return Matched::matched;
}

bool groups_thousands(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] == ',' && is_numeral(text, at + 1) &&
         is_numeral(text, at + 2) && is_numeral(text, at + 3) && !is_numeral(text, at + 4);
}

/// As Python prints one: -12, 8,030,261,248, 79.11 or 5.000000e+08.
Matched take_number(std::string_view text, std::size_t& at, Capture& capture) {
  skip_blanks(text, at);
  if (at == text.size()) return Matched::ran_out;
  const std::size_t start = at;
  const bool is_negative = text[at] == '-';
  at += is_negative ? 1 : 0;
  if (!is_numeral(text, at)) return Matched::mismatch;
  double digits = 0;
  double scale = 1;
  bool in_fraction = false;
  for (; at < text.size() && at - start < kLongestNumber; ++at) {
    if (is_numeral(text, at)) {
      digits = 10 * digits + (text[at] - '0');
      scale *= in_fraction ? 10 : 1;
    } else if (!in_fraction && text[at] == '.' && is_numeral(text, at + 1)) {
      in_fraction = true;
    } else if (in_fraction || !groups_thousands(text, at)) {
      break;
    }
  }
  if (text.substr(at).starts_with("e+") && is_numeral(text, at + 2) && is_numeral(text, at + 3)) {
    scale /= std::pow(10.0, 10 * (text[at + 2] - '0') + (text[at + 3] - '0'));
    at += 4;
  }
  capture.number = (is_negative ? -digits : digits) / scale;
  capture.precision = 1 / scale;
  return std::abs(capture.number) < kLargestSize ? Matched::matched : Matched::mismatch;
}

Matched take_unit(double fallback, std::string_view text, std::size_t& at, Capture& capture) {
  double unit = fallback;
  Matched without_unit = Matched::mismatch;
  std::size_t start = at;
  skip_blanks(text, start);
  for (const auto& [name, bytes] : kLogUnits) {
    if (start < text.size() && text[start] != name[0]) continue;
    std::size_t end = start;
    const Matched found = take_literal(name, text, end);
    if (found == Matched::ran_out) without_unit = found;
    const bool starts_word =
        name.size() == 1 && end < text.size() && text[end] >= 'a' && text[end] <= 'z';
    if (found != Matched::matched || starts_word) continue;
    unit = bytes;
    at = end;
    break;
  }
  if (unit == 0) return without_unit;
  capture.number = std::round(capture.number * unit);
  capture.precision *= unit;
  return std::abs(capture.number) < kLargestSize ? Matched::matched : Matched::mismatch;
}

/// All that comes before `literal`.
Matched take_text(std::string_view literal, std::string_view text, std::size_t& at,
                  Capture& capture) {
  const std::string_view near = text.substr(0, at + kLongestText);
  for (std::size_t end = near.find(literal[0], at); end != std::string_view::npos;
       end = near.find(literal[0], end + 1)) {
    if (std::size_t after = end; take_literal(literal, text, after) != Matched::matched) continue;
    capture.text = text.substr(at, end - at);
    at = end;
    return Matched::matched;
  }
  return Matched::mismatch;
}

}  // namespace

std::string_view name_of(Fact fact) { return kFactNames[static_cast<std::size_t>(fact)]; }

Fact fact_named(std::string_view name) {
  const auto* found = std::ranges::find(kFactNames, name);
  if (found != kFactNames.end()) return static_cast<Fact>(found - kFactNames.begin());
  refuse("unknown fact {}{}", in_quotes(name),
         suggestion_and_list(name, {kFactNames.begin(), kFactNames.end()}));
}

LinePattern::Piece LinePattern::piece_named(std::string_view name) {
  if (name == "*") return {Piece::Kind::text};
  if (name == "#") return {Piece::Kind::number};
  if (name == "=") return {Piece::Kind::assignment};
  const std::size_t colon = name.find(':');
  const Fact fact = fact_named(name.substr(0, colon));
  Piece piece{.kind = is_size_fact(fact) ? Piece::Kind::size : Piece::Kind::number, .fact = fact};
  if (is_text_fact(fact)) piece.kind = Piece::Kind::text;
  if (colon == std::string_view::npos) return piece;
  const auto* unit = std::ranges::find(kLogUnits, name.substr(colon + 1),
                                       [](const auto& each) { return each.first; });
  if (!is_size_fact(fact) || unit == kLogUnits.end())
    refuse("{}: only a size takes a unit, which is B, KiB, MiB or GiB", in_quotes(name));
  piece.unit = unit->second;
  return piece;
}

LinePattern::LinePattern(std::string_view source) {
  if (source.size() >= kAnchorSize && source.find('{') >= kAnchorSize && source[0] != ' ')
    anchor_ = source.substr(0, kAnchorSize);
  for (std::string_view rest = source; !rest.empty();) {
    const std::size_t open = std::min(rest.find('{'), rest.size());
    std::string literal(rest.substr(0, open));
    std::erase(literal, ' ');
    const bool follows_text = !pieces_.empty() && pieces_.back().kind == Piece::Kind::text;
    if (follows_text && literal.empty()) break;
    if (!literal.empty()) pieces_.push_back({Piece::Kind::literal, literal});
    if (open == rest.size()) break;
    const std::size_t close = rest.find('}', open);
    if (close == std::string_view::npos) refuse("a {{ is not closed");
    pieces_.push_back(piece_named(rest.substr(open + 1, close - open - 1)));
    rest.remove_prefix(close + 1);
  }
  if (pieces_.empty()) refuse("a pattern cannot be empty");
  if (pieces_.back().kind == Piece::Kind::text)
    refuse("a text must be followed by the literal text that ends it");
  if (source.ends_with(' ')) pieces_.push_back({Piece::Kind::blank});
}

Matched LinePattern::match_piece(std::size_t index, std::string_view text, std::size_t& at,
                                 Captures& captures) const {
  const Piece& piece = pieces_[index];
  Capture capture{piece.fact.value_or(Fact::rank)};
  Matched found = Matched::matched;
  switch (piece.kind) {
    case Piece::Kind::literal: return take_literal(piece.literal, text, at);
    case Piece::Kind::blank: return text.substr(at, 1) == " " ? found : Matched::mismatch;
    case Piece::Kind::assignment:
      at = std::min(text.find_first_not_of(" .:='\"", at), text.size());
      return found;
    case Piece::Kind::text: found = take_text(pieces_[index + 1].literal, text, at, capture); break;
    case Piece::Kind::number:
    case Piece::Kind::size: found = take_number(text, at, capture); break;
  }
  if (found == Matched::matched && piece.kind == Piece::Kind::size)
    found = take_unit(piece.unit, text, at, capture);
  if (found == Matched::matched && piece.fact) captures.push_back(capture);
  return found;
}

LinePattern::Result LinePattern::match(std::string_view text, std::size_t at,
                                       Captures& captures) const {
  const std::size_t before = captures.size();
  Result result{Matched::matched, at, at};
  for (std::size_t index = 0; index < pieces_.size() && result; ++index)
    result.kind = match_piece(index, text, result.end, captures);
  if (!result)
    captures.erase(captures.begin() + static_cast<std::ptrdiff_t>(before), captures.end());
  return result;
}

LinePattern::Result LinePattern::find(std::string_view text, std::size_t from,
                                      Captures& captures) const {
  const std::string& literal = pieces_.front().literal;
  for (std::size_t at = from; at < text.size(); ++at) {
    if (!literal.empty()) at = text.find(literal[0], at);
    if (at == std::string_view::npos) break;
    if (literal.empty() && !is_numeral(text, at)) continue;
    if (const Result result = match(text, at, captures)) return result;
    // The tail of a number is not another one.
    while (literal.empty() && (is_numeral(text, at + 1) || text.substr(at + 1, 1) == ".")) ++at;
  }
  return {};
}

}  // namespace memest
