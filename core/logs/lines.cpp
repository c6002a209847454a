#include "logs/lines.hpp"

namespace memest {
namespace {

constexpr std::size_t kLongestLine = std::size_t{1} << 16U;
/// In UTF-8, the no-break space that a web page leaves is these two bytes.
constexpr char kNoBreakLead = '\xC2';
constexpr char kNoBreakSpace = '\xA0';

bool is_plain_byte(char byte) {
  return static_cast<unsigned char>(byte) >= ' ' && byte != kNoBreakSpace;
}

}  // namespace

void LineSplitter::feed(std::string_view bytes) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  while (at != end) {
    const char* const start = at;
    if (escape_ == Escape::none) {
      const auto room = static_cast<std::ptrdiff_t>(kLongestLine - line_.size());
      const char* const stop = end - at > room ? at + room : end;
      while (at != stop && is_plain_byte(*at)) ++at;
      line_.append(start, static_cast<std::size_t>(at - start));
    }
    if (at == start) take_special(*at++);
    if (line_.size() >= kLongestLine) emit();
  }
}

void LineSplitter::take_special(char byte) {
  // Without its zeros, the ASCII of a log that PowerShell saved as UTF-16 reads as any other.
  if (byte == '\0') return;
  if (byte == '\n' || byte == '\r') {
    emit();
    number_ += byte == '\n' ? 1 : 0;
    escape_ = Escape::none;
  } else if (byte == '\x1B') {
    escape_ = Escape::started;
  } else if (escape_ == Escape::started) {
    escape_ = byte == '[' ? Escape::parameters : Escape::none;
  } else if (escape_ == Escape::parameters) {
    if (byte < ' ' || byte > '?') escape_ = Escape::none;
  } else if (byte != kNoBreakSpace) {
    line_ += ' ';
  } else if (line_.ends_with(kNoBreakLead)) {
    line_.back() = ' ';
  } else {
    // In Latin-1 and in UTF-16, that space has no lead.
    line_ += !line_.empty() && static_cast<unsigned char>(line_.back()) >= 0x80 ? byte : ' ';
  }
}

void LineSplitter::emit() {
  if (!line_.empty()) sink_(line_, number_);
  line_.clear();
}

}  // namespace memest
