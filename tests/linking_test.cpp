#include "hooks/elf.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

/// The shared libraries that a file asks for, beyond glibc's and libgcc_s.
Words further_libraries(const std::string& path) {
  const Finished run = run_program({"env", "LC_ALL=C", "readelf", "--dynamic", path});
  REQUIRE(run.status == 0);
  REQUIRE_THAT(run.out, Contains("Dynamic section"));
  CHECK_THAT(run.out, !Contains("TEXTREL"));
  Words names;
  for (const std::string& line : split(run.out, "\n")) {
    if (line.find("(NEEDED)") == std::string::npos) continue;
    const std::string name = split(line, "[]").back();
    if (!matches_any("libc.so* libm.so* libdl.so* libpthread.so* ld-linux* libgcc_s.so*", name))
      names.push_back(name);
  }
  return names;
}

}  // namespace

TEST_CASE("what is shipped needs none of the libraries that it was built with", "[linking]") {
  // The sanitizers bring their own libraries, and need the shared libstdc++.
  const std::string allowed =
      std::string_view(MEMEST_SANITIZE).empty() ? "" : "libasan* libubsan* libtsan* libstdc++*";
  Words files = {build_path("bin/memest")};
  for (const auto& entry : std::filesystem::directory_iterator(build_path("lib/memest/plugins")))
    files.push_back(entry.path().string());
  REQUIRE(files.size() > 1);
  for (const std::string& file : files) {
    for (const std::string& name : further_libraries(file)) {
      CAPTURE(file, name);
      CHECK(matches_any(allowed, name));
    }
  }
  for (const std::string& name : further_libraries(build_path("lib/libmemest.so"))) {
    CAPTURE(name);
    CHECK(matches_any(allowed + " libstdc++*", name));
  }
}

TEST_CASE("the library exports its API and nothing else", "[linking]") {
  const Words exported = exported_symbols(build_path("lib/libmemest.so"));
  const Words released = split(read_text(source_path("tests/abi/library_symbols.txt")), "\n");
  REQUIRE_FALSE(released.empty());
  for (const std::string& symbol : released) CHECK_THAT(exported, Catch::VectorContains(symbol));

  Words demangle = {"c++filt"};
  demangle.insert(demangle.end(), exported.begin(), exported.end());
  const Words names = split(run_program(demangle).out, "\n");
  REQUIRE(names.size() == exported.size());
  CHECK_THAT(names, Catch::VectorContains(std::string("typeinfo for memest::InputError")));
  for (const std::string& name : names) {
    CAPTURE(name);
    // Without the arguments, and the return type or "typeinfo for" that may come first.
    CHECK(matches_any(
        "memest::Value::* memest::Fields::* memest::Context::* memest::Evaluator::* "
        "memest::to_json* "
        "memest::to_table* memest::session_of memest::Error memest::InputError memest::PluginError",
        split(name.substr(0, name.find_first_of("(<"))).back()));
  }
}

TEST_CASE("the program catches what a plugin with another libstdc++ throws", "[linking]") {
  const Finished run = run_memest({"--hooks-dir", build_path("tests/plugins/throws"), "run",
                                   source_path("test_cases/llama3/default.yaml")});
  CHECK(run.status == 3);
  CHECK_THAT(run.err, Contains("threw an exception"));
}

}  // namespace memest::test
