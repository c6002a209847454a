#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The patterns of a log's lines: literal text, with `{fact}` where a value stands. Blanks do not
// count, since a pasted message may be wrapped anywhere. Matching never goes back.

namespace memest {

// clang-format off
enum class Fact : std::uint8_t {
  // Who printed it, and when.
  rank, task, pid, device, stage, iteration, percent,
  // Sizes.
  requested, capacity, allowed, free, allocated, unallocated, reserved, outside, own_process,
  process, max_allocated, max_reserved, device_used,
  // Settings of the job.
  devices, dp, tp, pp, cp, ep, seq, micro_batch, micro_batches, global_batch, vocab, padded_vocab,
  parameters, trainable_parameters,
  // Texts.
  device_name, mesh_names, mesh_sizes,
};
// clang-format on
constexpr bool is_size_fact(Fact fact) {
  return fact >= Fact::requested && fact <= Fact::device_used;
}
constexpr bool is_text_fact(Fact fact) { return fact >= Fact::device_name; }
std::string_view name_of(Fact fact);
/// Throws the cause.
Fact fact_named(std::string_view name);

struct Capture {
  Fact fact;
  double number = 0;
  double precision = 0;  ///< What the last printed digit of a size stands for, in bytes.
  std::string_view text = {};
};
using Captures = std::vector<Capture>;

class LinePattern {
 public:
  /// Lines are screened for this many of a pattern's first characters.
  static constexpr std::size_t kAnchorSize = 4;

  /// Throws the cause.
  explicit LinePattern(std::string_view source);

  struct Result {
    enum class Kind : std::uint8_t { mismatch, ran_out, matched };
    Kind kind = Kind::mismatch;
    std::size_t start = 0;
    std::size_t end = 0;

    explicit operator bool() const { return kind == Kind::matched; }
  };
  /// Each adds to `captures` only if it matches.
  Result match(std::string_view text, std::size_t at, Captures& captures) const;
  Result find(std::string_view text, std::size_t from, Captures& captures) const;

  /// Empty if the pattern starts with too little literal text.
  const std::string& anchor() const { return anchor_; }
  bool starts_with_literal() const { return pieces_.front().kind == Piece::Kind::literal; }

 private:
  struct Piece {
    enum class Kind : std::uint8_t { literal, number, size, text, assignment, blank };
    Kind kind;
    std::string literal = {};  ///< Without its blanks.
    std::optional<Fact> fact = {};
    double unit = 0;  ///< Of a size that is printed without one; 0 if it never is.
  };
  static Piece piece_named(std::string_view name);
  Result::Kind match_piece(std::size_t index, std::string_view text, std::size_t& at,
                           Captures& captures) const;

  std::vector<Piece> pieces_;
  std::string anchor_;
};

}  // namespace memest
