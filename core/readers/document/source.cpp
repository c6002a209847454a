// Reads a file's bytes, and decodes them to UTF-8.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = kReplacement;
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const unsigned extra = 1U + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text.push_back(static_cast<char>((0xFF80U >> extra) | (code >> (6 * extra))));
  for (unsigned left = extra; left > 0; --left) {
    text.push_back(static_cast<char>(0x80U | ((code >> (6 * (left - 1))) & 0x3FU)));
  }
}

std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t byte = 0; byte < width; ++byte) {
      code = (code << 8U) |
             static_cast<unsigned char>(bytes[at + (big_endian ? byte : width - 1 - byte)]);
    }
    return code;
  };
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    char32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 2 * width <= bytes.size()) {
      const char32_t low = unit(at + width);
      if (low >= 0xDC00 && low < 0xE000) {
        code = 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
        at += width;
      }
    }
    append_utf8(text, code);
  }
  return text;
}

/// The length of the valid UTF-8 sequence that starts `bytes`, or 0.
std::size_t sequence_length(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes[0]);
  if (first < 0x80) return 1;
  const std::size_t length = 2U + (first >= 0xE0 ? 1 : 0) + (first >= 0xF0 ? 1 : 0);
  if (first < 0xC2 || first > 0xF4 || bytes.size() < length) return 0;
  char32_t code = first & (0x7FU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = (code << 6U) | (byte & 0x3F);
  }
  std::string shortest;
  append_utf8(shortest, code);
  return shortest == bytes.substr(0, length) ? length : 0;
}

std::string to_utf8(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return from_wide(bytes, 4, false);
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return from_wide(bytes, 4, true);
  // Without a mark, UTF-16 and UTF-32 show in the zero bytes of their first, ASCII, characters.
  const bool long_enough = bytes.size() >= 4;
  if (long_enough && bytes.substr(1, 3) == "\0\0\0"sv) return from_wide(bytes, 4, false);
  if (bytes.starts_with("\0\0\0"sv)) return from_wide(bytes, 4, true);
  if (bytes.starts_with("\xFF\xFE") || (long_enough && bytes[1] == 0 && bytes[3] == 0)) {
    return from_wide(bytes, 2, false);
  }
  if (bytes.starts_with("\xFE\xFF") || (long_enough && bytes[0] == 0 && bytes[2] == 0)) {
    return from_wide(bytes, 2, true);
  }
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = sequence_length(bytes);
    // Other encodings differ from UTF-8 only in comments and labels; read them as Latin-1.
    length == 0 ? append_utf8(text, static_cast<unsigned char>(bytes[0]))
                : static_cast<void>(text.append(bytes.substr(0, length)));
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

struct LookAlike {
  std::string_view pasted;
  std::string_view plain;
};

/// What web pages and input methods leave in text. No one can see the difference, yet each would
/// make a key or a flag an unknown one.
constexpr std::array kLookAlikes = {
    LookAlike{"\u00A0", " "}, LookAlike{"\u2002", " "}, LookAlike{"\u2003", " "},
    LookAlike{"\u2007", " "}, LookAlike{"\u2009", " "}, LookAlike{"\u202F", " "},
    LookAlike{"\u3000", " "}, LookAlike{"\u2010", "-"}, LookAlike{"\u2011", "-"},
    LookAlike{"\u2212", "-"}, LookAlike{"\u00AD", ""},  LookAlike{"\u200B", ""},
    LookAlike{"\u200E", ""},  LookAlike{"\u2060", ""},  LookAlike{"\uFEFF", ""},
};

const LookAlike* look_alike_at(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0xC2) return nullptr;  // starts no longer character
  const auto* found = std::ranges::find_if(
      kLookAlikes, [&](const LookAlike& each) { return text.starts_with(each.pasted); });
  return found == kLookAlikes.end() ? nullptr : found;
}

/// Empties the two lines of a Markdown fence around the whole text. Lines keep their numbers.
std::string without_fence(std::string text) {
  const std::string_view fenced = trim(text);
  if (!fenced.starts_with("```") || !fenced.ends_with("\n```")) return text;
  const std::size_t start = text.find('`');
  text.resize(start + fenced.size() - 3);
  text.erase(start, text.find('\n', start) - start);
  return text;
}

}  // namespace

Source decode_source(std::string name, std::string_view bytes) {
  if (bytes.size() > kLargestFile) {
    refuse("{}: the file is larger than the limit of 4 MiB; is it a config file?", name);
  }
  const std::string decoded = to_utf8(bytes);
  std::string_view rest = decoded;
  if (rest.ends_with('\x1A')) rest.remove_suffix(1);  // the end-of-file mark of DOS
  std::string text;
  text.reserve(rest.size());
  for (std::size_t at = 0; at < rest.size(); ++at) {
    if (rest[at] == 0) {
      refuse("{}:{}: the file holds a NUL byte, so it is not text; is it a config file?", name,
             std::ranges::count(text, '\n') + 1);
    }
    if (const LookAlike* found = look_alike_at(rest.substr(at))) {
      text += found->plain;
      at += found->pasted.size() - 1;
    } else if (rest[at] != '\r') {
      text += rest[at];
    } else if (!rest.substr(at + 1).starts_with('\n') && !rest.substr(at + 1).starts_with("\r\n")) {
      text += '\n';
    }
  }
  return {std::move(name), without_fence(std::move(text))};
}

Source read_source(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string bytes;
  std::array<char, 16384> piece{};
  while (file && bytes.size() <= kLargestFile && std::feof(file.get()) == 0 &&
         std::ferror(file.get()) == 0) {
    bytes.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    refuse("{}: cannot read it ({}); check the path", path, std::generic_category().message(errno));
  }
  return decode_source(path, bytes);
}

}  // namespace memest
