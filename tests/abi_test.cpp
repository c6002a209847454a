// What a released plugin binary relies on. Add to these lists; never change or remove a line.

#include "memest/plugin.h"

#include "hooks/elf.hpp"
#include "pricing/variables.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr std::size_t kPointer = sizeof(void*);

#define PIN(member, place) static_assert(offsetof(memest_host, member) == 8 + (place)*kPointer)
static_assert(offsetof(memest_host, size) == 0 && offsetof(memest_host, minor) == 4);
PIN(field_id, 0);
PIN(slot_id, 1);
PIN(slot_name, 2);
PIN(declare_field, 3);
PIN(declare_kind, 4);
PIN(add_customizer, 5);
PIN(bind, 6);
PIN(add_schedule, 7);
PIN(get, 8);
PIN(get_text, 9);
PIN(config_text, 10);
PIN(fail, 11);
PIN(set, 12);
PIN(set_text, 13);
PIN(set_default, 14);
PIN(set_default_text, 15);
PIN(assign_kind, 16);
PIN(emit, 17);
PIN(end_operation, 18);
PIN(call_overridden, 19);
PIN(call_slot, 20);
PIN(add_action, 21);
PIN(find_field, 22);
PIN(declare_text_field, 23);
PIN(add_entry, 24);
PIN(note, 25);
PIN(add_operation, 26);
PIN(get_property, 27);
#undef PIN

#define PIN(member, offset) static_assert(offsetof(memest_operation, member) == (offset))
PIN(size, 0);
PIN(type, 4);
PIN(name, 8);
PIN(inputs, 16);
PIN(outputs, 24);
PIN(flags, 32);
PIN(heads, 40);
PIN(kv_heads, 48);
PIN(flops, 56);
PIN(lora_target, 64);
PIN(recompute, 64 + kPointer);
PIN(offload, 64 + 2 * kPointer);
PIN(norm, 64 + 3 * kPointer);
#undef PIN

static_assert(offsetof(memest_plugin, size) == 0 && offsetof(memest_plugin, minor) == 4);
static_assert(offsetof(memest_plugin, id) == 8);
static_assert(offsetof(memest_plugin, version) == 8 + kPointer);
static_assert(offsetof(memest_plugin, models) == 8 + 2 * kPointer);
static_assert(offsetof(memest_plugin, flags) == 8 + 3 * kPointer);
static_assert(offsetof(memest_plugin, create) == 8 + 4 * kPointer);
static_assert(offsetof(memest_plugin, destroy) == 8 + 5 * kPointer);

}  // namespace

TEST_CASE("each constant of the frozen headers keeps its value", "[abi]") {
  const std::string version = GENERATE("v1", "v1.1");
  const Words today = split(read_text(source_path("plugin_api/memest/plugin.h")), "\n");
  const auto definition = [](const std::string& line) {
    return join(split(line.substr(0, line.find("/*"))), " ");
  };
  int constants = 0;
  for (const std::string& line :
       split(read_text(source_path("tests/abi/" + version + "/memest/plugin.h")), "\n")) {
    if (!line.starts_with("#define") || line.find("ABI_MINOR") != std::string::npos) continue;
    CAPTURE(line);
    CHECK(std::ranges::count(today, definition(line), definition) == 1);
    ++constants;
  }
  CHECK(constants > 20);
}

TEST_CASE("every released name still resolves, and every name is on the list", "[abi]") {
  // A name of a later minor version has that after it, as in `kind 1`.
  Words released;
  for (const std::string& line : split(read_text(source_path("tests/abi/names.txt")), "\n")) {
    const Words words = split(line);
    released.push_back(words.front());
    const std::optional<int> id = find_builtin_variable(words.front());
    CAPTURE(line);
    if (id) CHECK(first_minor_of(*id) == (words.size() > 1 ? std::stoi(words[1]) : 0));
  }
  Words today = variable_names({});
  for (const Field field : all_fields()) {
    for (std::string& alias : split(info(field).aliases)) today.push_back(std::move(alias));
  }
  for (const BlockVariable& variable : all_block_variables()) {
    if (!variable.aliases.empty()) today.emplace_back(variable.aliases);
  }
  for (const SlotInfo& slot : kSlots) today.emplace_back(slot.name);
  CHECK_THAT(today, Catch::UnorderedEquals(released));
}

TEST_CASE("a plugin built against the frozen header runs", "[abi]") {
  const Estimate estimate = estimate_toy("", {.hooks_dirs = {build_path("tests/plugins/frozen")}});
  CHECK(tensor(estimate.stages[0], "tensor") == 2);
}

TEST_CASE("each bundled plugin has one export", "[abi]") {
  for (const std::string name : {"mixtral", "deepseek3", "mamba", "delta_net", "template"}) {
    CHECK(exported_symbols(build_path("lib/memest/plugins/" + name + ".so")) ==
          Words{"memest_plugin_v1"});
  }
}

TEST_CASE("the header is C99 and C++ under each compiler at hand", "[abi]") {
  int compilers = 0;
  for (const std::string compiler : {"gcc", "clang", "clang-16"}) {
    if (run_program({"sh", "-c", "command -v " + compiler}).status != 0) continue;
    ++compilers;
    for (const auto& [language, standard] :
         {std::pair("c", "-std=c99"), std::pair("c++", "-std=c++11")}) {
      const Finished run =
          run_program({compiler, "-x", language, standard, "-pedantic", "-Wall", "-Wextra",
                       "-Werror", "-fsyntax-only", source_path("plugin_api/memest/plugin.h")});
      CHECK(run.err.empty());
    }
  }
  CHECK(compilers > 0);
}

}  // namespace memest::test
