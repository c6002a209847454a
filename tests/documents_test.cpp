#include "readers/document/document.hpp"
#include "readers/megatron/megatron.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int turn = 0; turn < times; ++turn) result += text;
  return result;
}

std::string as_utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

}  // namespace

TEST_CASE("encodings and line ends do not change a document", "[documents]") {
  const std::string plain = "a: 1\nb:\n  c: two\n";
  for (const std::string& saved : {"\xEF\xBB\xBF" + plain, "\xFF\xFE" + as_utf16(plain, false),
                                   as_utf16(plain, true), std::string("a: 1\r\nb:\r\n  c: two\r\n"),
                                   std::string("a: 1\rb:\r  c: two\r"), "# caf\xE9\n" + plain,
                                   std::string("a: 1\nb:\n\xC2\xA0\xC2\xA0"
                                               "c: two\n"),
                                   "---\n" + plain + "...\n", plain + "---\n"}) {
    CHECK(parse(saved) == parse(plain));
  }
}

TEST_CASE("UTF-32 needs no byte order mark", "[documents]") {
  for (const bool big_endian : {false, true})
    CHECK(parse(as_utf16(as_utf16("a: 1\n", big_endian), big_endian)) == parse("a: 1\n"));
}

TEST_CASE("characters that look like plain ones are read as those", "[documents]") {
  const Value plain = parse("a:\n  b-c: -1\n");
  for (const char* pasted : {"a:\n\u3000\u3000b-c: -1\n", "a:\n\uFEFF  b-c\u200B: -1\n",
                             "a:\n  b\u2011c:\u202F\u22121\n"}) {
    CHECK(parse(pasted) == plain);
  }
}

TEST_CASE("quoted values stay as typed, among look-alikes that do not", "[documents]") {
  const std::string name = "a\u2011b\u00A0c\u200B";
  for (const char* form :
       {"\uFEFFx: \u00E9\u200B\nk\u2011k:\u00A0\"{}\"\n", "'k\u2011k': &n\u00A0'{}'\n",
        "{{\u00A0\"k\u2011k\":\u3000\"{}\"}}", "# it's\nk\u2011k\u00A0= '{}'\n"}) {
    CHECK(parse(fmt::format(fmt::runtime(form), name))["k-k"] == name);
  }
  CHECK(parse("k: 'a\u2011\n  b\u2011'")["k"] == "a\u2011 b\u2011");
}

TEST_CASE("a quoted number, flag or name with look-alikes compares as a plain one", "[documents]") {
  CHECK(parse_number("\u22121\u00A0") == -1);
  CHECK(trim("\u00A0 \u200Ba\u00A0b\u2011\u3000 ") == "a\u00A0b\u2011");
  CHECK(parse_size("2\u202FKiB") == 2048);
  CHECK(to_flag("true\u00A0") == true);
  CHECK(is_same_name("A100\u201180GB", "a100-80gb"));
}

TEST_CASE("a comment may hold any bytes", "[documents]") {
  for (const std::string odd : {"\x85", "\u0085", "\u2028", "\x1b", "\xF5\xB0\xA1\xB0"})
    CHECK(parse("a: 1 # " + odd + "a: 2\n") == parse("a: 1\n"));
  CHECK(parse("a: 'caf\xE9'")["a"] == "caf\u00E9");
}

TEST_CASE("valid YAML is accepted", "[documents]") {
  CHECK(parse("name: a\n  \"b\n")["name"] == "a \"b");
  CHECK(parse("a:\t1\n\t\n\t# note\nb:\n-\tx\nc: [\n\ty\n\t]\n") ==
        parse("a: 1\nb: [x]\nc: [y]\n"));
  CHECK(parse("a: {b c: , d: 1}")["a"].map().size() == 2);
}

TEST_CASE("a file named as TOML is read as that", "[documents]") {
  Warnings warnings;
  CHECK_THROWS_WITH(parse_document({"job.toml", "[model\nname = 'a'\n"}, warnings),
                    Contains("job.toml:1: not valid TOML"));
  CHECK(parse_document({"job.toml", "\n"}, warnings).is_null());
}

TEST_CASE("a Markdown fence around a file is left out", "[documents]") {
  for (const char* fenced :
       {"```yaml\na: b\n```\n", "```json\r\n{\"a\": \"b\"}\r\n```", "```\na = 'b'\n```\n\n"}) {
    const Value document = parse(fenced);
    CHECK(document["a"] == "b");
    CHECK(document["a"].place() == "text:2");
  }
}

TEST_CASE("a last line without its colon is not a key without a value", "[documents]") {
  for (const std::string line : {"tp:2", "tp = 2", "tp 2", "tp\uFF1A2", "tp\uFF1A 2"}) {
    CHECK_THROWS_WITH(parse("a:\n  dp: 1\n  " + line + "\n"),
                      Contains("text:3: '" + line + "' has no value"));
  }
  CHECK_THROWS_WITH(parse("a: {tp:2, dp: 1}"), Contains("'tp:2' has no value"));
  CHECK(parse("\u00E9 b:\nc:d :\n'e f':\ng: [h i, ~]\nj: k l\n~: 1\n").map().size() == 6);
}

TEST_CASE("a point that may group thousands is warned of", "[documents]") {
  Warnings warnings;
  parse_yaml({"f", "a: 1.000\nb: 4096.000\nvocab: 32.000\n"}, warnings);
  CHECK(warnings == Warnings{"f:3: '32.000' is read as 32; write thousands without a separator"});
}

TEST_CASE("a number has one sign", "[documents]") {
  CHECK(parse_number("+2") == 2);
  CHECK_FALSE(parse_number("+-2"));
}

TEST_CASE("repeats that come to nothing still count towards a limit", "[documents]") {
  CHECK_THROWS_WITH(expand_layout(repeated("t*29000*0", 20000)),
                    Contains("repeats past the limit"));
}

TEST_CASE("merge keys, aliases and repeated keys mean what they do in Python", "[documents]") {
  Warnings warnings;
  const Value document =
      parse_yaml({"f", "base: &b {x: 1, y: 2}\nown: {<<: *b, y: 3}\nz: 4\nz: 5\n"}, warnings);
  CHECK(document["own"]["x"] == "1");
  CHECK(document["own"]["y"] == "3");
  CHECK(document["z"] == "5");
  CHECK(document["z"].place() == "f:4");
  CHECK_THAT(join(warnings), Contains("f:4: 'z' is given twice"));
}

TEST_CASE("quotes and brackets inside text are only text", "[documents]") {
  const Value document =
      parse("a: it's [fine\nb: |\n  'open\n  \t[[\nc: 'don''t' # it's\nd: \"x\\\"\"\n");
  CHECK(document["a"] == "it's [fine");
  CHECK(document["c"] == "don't");
  CHECK(document["d"] == "x\"");
}

TEST_CASE("JSON may hold comments, trailing commas and Python's constants", "[documents]") {
  const Value document =
      parse("{\"a\": [1, 2,], // note\n \"b\": Infinity, /* , */ \"c\": \"//,]\",\n}");
  CHECK(document["a"].list().size() == 2);
  CHECK(document["b"].place() == "text:2");
  CHECK(document["c"] == "//,]");
}

TEST_CASE("malformed and oversized documents are refused with their place", "[documents]") {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 10; ++level) {
    laughs +=
        fmt::format("a{0}: &a{0} [{1}]\n", level, repeated(fmt::format("*a{}, ", level - 1), 9));
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: 1\n---\nb: 2\n", "text:3: a second document"},
      {"a:\n\tb: 1\n", "text:2: a tab"},
      {"a: 1\nb: \"open\nc: 2\n", "text:2: this quote is never closed"},
      {"a: &a [*a]\n", "alias"},
      {",", "text:1: not valid YAML"},
      {"  a: 1\nb: 2\n", "text:2: a second document"},
      {"a: [1,\nb: 2\nc: 3\n", "the bracket on line 1"},
      {"a:\n\t-\n", "text:2: a tab"},
      {"a: *b\n", "text:1: the alias 'b'"},
      {"a: 1\nb: '\x1b'\n", "text:2: this quoted text holds a control character"},
      {repeated("%TAG !a! b\n", 100), "limit of 64 %TAG"},
      {"\xFF\xFE" + as_utf16("a: 1\n", false) + "\x01\xDC" + as_utf16("b\n", false),
       "text:2: this line is not valid UTF-16LE"},
      {"a: " + repeated("[", 100), "limit of 64"},
      {repeated("- ", 100) + "x", "limit of 64"},
      {"{\"a\": " + repeated("[", 100), "limit of 64"},
      {"{\"a\": 1,\n \"b\": }", "text:2: not valid JSON"},
      {laughs, "limit of 1000000 nodes"},
      {repeated("a=1\n", 500001), "text:500001: past the limit of 1000000 nodes"},
      {"a: [&a " + repeated("x", 20000) + repeated(", *a", 1000) + "]", "limit of 16 MiB"},
      {"a: [&a [" + repeated("x", 20000) + "]" + repeated(", *a", 1000) + "]", "limit of 16 MiB"},
      {std::string("abc: 1\n\0", 8), "text:2: the file holds a NUL"},
      {std::string(kLargestFile + 1, '#'), "4 MiB"},
  };
  for (const auto& [text, words] : cases) CHECK_THROWS_WITH(parse(text), Contains(words));
}

TEST_CASE("a value's text reads back the same", "[documents]") {
  const Value value =
      Value::Map{{"a b", Value::List{"x, y", R"("q"\)", "\x1b[0m", ""}}, {"n", Value()}};
  CHECK(parse("k: " + to_text(value))["k"] == value);
}

}  // namespace memest::test
