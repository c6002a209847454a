// Reads a file's bytes, and decodes them to UTF-8.

#include <iconv.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

using namespace std::string_view_literals;

/// The first bytes of each wide encoding, from section 5.2 of YAML 1.2. `?` stands for any byte.
constexpr std::array<std::pair<std::string_view, const char*>, 8> kWideEncodings = {{
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\0\0\0?"sv, "UTF-32BE"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"?\0\0\0"sv, "UTF-32LE"},
    {"\xFE\xFF"sv, "UTF-16BE"},
    {"\0?\0?"sv, "UTF-16BE"},
    {"\xFF\xFE"sv, "UTF-16LE"},
    {"?\0?\0"sv, "UTF-16LE"},
}};

std::ptrdiff_t line_after(std::string_view text) { return std::ranges::count(text, '\n') + 1; }

std::string from_wide(const std::string& name, std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    refuse("{}: this system cannot decode {}; save the file as UTF-8", name, encoding);
  }
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  // One byte is left where a tool has added a plain line end.
  if (unread <= 1) return text;
  refuse("{}:{}: this line is not valid {}; save the file as UTF-8", name, line_after(text),
         encoding);
}

/// A legacy encoding shows only in comments and labels, so its bytes count as Latin-1's letters.
std::string from_narrow(std::string_view bytes) {
  std::string text;
  while (true) {
    const char* stray = utf8::find_invalid(bytes.begin(), bytes.end());
    text.append(bytes.begin(), stray);
    if (stray == bytes.end()) return text;
    const auto byte = static_cast<unsigned char>(*stray);
    utf8::append(byte < 0xA0 ? U'\uFFFD' : char32_t{byte}, text);
    bytes = {stray + 1, bytes.end()};
  }
}

std::string to_utf8(const std::string& name, std::string_view bytes) {
  const auto fits = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
  for (const auto& [start, encoding] : kWideEncodings) {
    if (std::ranges::equal(start, bytes.substr(0, start.size()), fits))
      return from_wide(name, std::string(bytes), encoding);
  }
  return from_narrow(bytes);
}

/// \r\n and \r become \n. So does \r\r\n, which a second conversion to \r\n leaves.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r')) {
    plain += text.substr(0, at);
    text.remove_prefix(at + 1);
    if (!text.starts_with('\n') && !text.starts_with("\r\n")) plain += '\n';
  }
  return plain += text;
}

/// Empties the two lines of a Markdown fence around the whole text. Lines keep their numbers.
void remove_fence(std::string& text) {
  if (!trim(text).starts_with("```") || !trim(text).ends_with("\n```")) return;
  const std::size_t start = text.find('`');
  text.resize(text.rfind('\n', text.rfind('`')) + 1);
  text.erase(start, text.find('\n', start) - start);
}

/// Stops a little past the limit on a file's size. `file` is null if it could not be opened.
std::string read_bytes(std::FILE* file, const std::string& name) {
  std::string bytes;
  std::array<char, 16384> piece{};
  while (file != nullptr && bytes.size() <= kLargestFile && std::feof(file) == 0 &&
         std::ferror(file) == 0) {
    bytes.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    refuse("{}: cannot read it ({}); check the path", name, std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace

Source decode_source(std::string name, std::string_view bytes) {
  if (bytes.size() > kLargestFile) {
    refuse("{}: the file is larger than the limit of 4 MiB; is it a config file?", name);
  }
  std::string typed = with_plain_line_ends(to_utf8(name, bytes));
  if (const std::size_t nul = typed.find('\0'); nul != std::string::npos) {
    refuse("{}:{}: the file holds a NUL byte, so it is not text; is it a config file?", name,
           line_after(typed.substr(0, nul)));
  }
  if (typed.ends_with('\x1A')) typed.pop_back();  // the end-of-file mark of DOS
  remove_fence(typed);
  std::string text = without_look_alikes(typed);
  if (text == typed) return {std::move(name), std::move(text)};
  return {std::move(name), std::move(text), std::move(typed)};
}

Source read_source(const std::string& path) {
  if (path == "-") {
    // Standard input can be read only once, and a job may be read again.
    static const std::string bytes = read_bytes(stdin, "<stdin>");
    return decode_source("<stdin>", bytes);
  }
  if (path.find('\0') != std::string::npos)
    refuse("the path {} holds a NUL character; remove it", in_quotes(path));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  return decode_source(path, read_bytes(file.get(), path));
}

}  // namespace memest
