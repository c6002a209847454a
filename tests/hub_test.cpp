#include "readers/hugging_face/hub.hpp"

#include <set>

#include "readers/document/json.hpp"
#include "readers/hugging_face/hub_cache.hpp"
#include "readers/hugging_face/hub_catalogue.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

std::string config_of_layers(int layers) {
  return fmt::format(R"({{"model_type": "llama", "hidden_size": 64, "intermediate_size": 160, )"
                     R"("num_hidden_layers": {}, "num_attention_heads": 4, "vocab_size": 1024}})",
                     layers);
}

/// A user's home folder, in which the program runs with no variable but those given.
class Home : public Folder {
 public:
  std::string put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    return write(name, text);
  }
  void cache(const std::string& model, int layers) const {
    put(model + "/refs/main", "b2\n");
    put(model + "/snapshots/b2/config.json", config_of_layers(layers));
  }
  Finished run(const Words& arguments, const Words& variables = {}) const {
    Words words = {"env", "-i", "HOME=" + path()};
    words.insert(words.end(), variables.begin(), variables.end());
    words.insert(words.end(), {build_path("bin/memest"), "run", "--json"});
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run_program(words, path());
  }
  Value result(const std::string& name, const Words& variables = {}) const {
    const Finished finished = run({name}, variables);
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return parse(finished.out);
  }
  double layers(const std::string& name, const Words& variables = {}) const {
    return result(name, variables)["job"]["layers"].number();
  }
};

std::string in_home_cache(const std::string& name) { return ".cache/huggingface/hub/" + name; }

}  // namespace

TEST_CASE("An id is a path first, then in the cache, then in the catalogue", "[hub]") {
  const Home home;
  const Value catalogued = home.result("Qwen/Qwen3-8B");
  CHECK(catalogued["job"]["layers"] == 36);
  CHECK_THAT(to_text(catalogued["assumptions"]), Contains("from memest's catalogue"));
  home.cache(in_home_cache("models--Qwen--Qwen3-8B"), 2);
  const Value cached = home.result("Qwen/Qwen3-8B");
  CHECK(cached["job"]["layers"] == 2);
  CHECK_THAT(to_text(cached["assumptions"]), !Contains("catalogue"));
  home.put("Qwen/Qwen3-8B/config.json", config_of_layers(3));
  CHECK(home.layers("Qwen/Qwen3-8B") == 3);
}

TEST_CASE("The first variable that is set places the cache", "[hub]") {
  const Home home;
  home.cache("a/models--acme--tiny", 1);
  home.cache("b/hub/models--acme--tiny", 2);
  home.cache("c/huggingface/hub/models--acme--tiny", 3);
  home.cache(in_home_cache("models--acme--tiny"), 4);
  CHECK(home.layers("acme/tiny", {"HF_HUB_CACHE=~/a", "HF_HOME=b"}) == 1);
  CHECK(home.layers("acme/tiny", {"HF_HOME=b", "XDG_CACHE_HOME=c"}) == 2);
  CHECK(home.layers("acme/tiny", {"XDG_CACHE_HOME=c"}) == 3);
  CHECK(home.layers("acme/tiny") == 4);
  CHECK(home.run({"acme/tiny"}, {"HF_HOME=absent"}).status != 0);
}

TEST_CASE("refs/main picks the snapshot, and without it only a lone one is read", "[hub]") {
  const Home home;
  const std::string model = in_home_cache("models--acme--tiny");
  home.put(model + "/snapshots/a1/config.json", config_of_layers(1));
  CHECK(home.layers("acme/tiny") == 1);
  home.put(model + "/snapshots/c3/config.json", config_of_layers(3));
  Warnings warnings;
  CHECK_FALSE(find_model(home.path(model), "", warnings));
  CHECK_THAT(join(warnings), Contains("no refs/main"));
  home.cache(model, 2);
  CHECK(home.layers("acme/tiny") == 2);
  CHECK(home.layers(model) == 2);
}

TEST_CASE("Ids match without case, and in no looser way", "[hub]") {
  const Home home;
  home.cache(in_home_cache("models--Acme--Tiny"), 2);
  CHECK(home.layers("acme/TINY") == 2);
  CHECK(catalogued_model("qwen/qwen3-8b").value().name == "the catalogue's Qwen/Qwen3-8B");
  for (const char* name : {"Qwen/Qwen3_8B", "Qwen/Qwen3-8", "Qwen3-8B", "acme/Qwen3-8B"})
    CHECK_FALSE(catalogued_model(name));
}

TEST_CASE("Neither an id nor refs/main leads out of the cache", "[hub]") {
  for (const char* name : {"../x", "a/..", "a/../b", "/a", "a/", "a--b/c", "-a/b", "a/b;c", ""})
    CHECK_FALSE(is_hub_id(name));
  const Home home;
  home.put("cache/models--acme--tiny/refs/main", "../../../outside");
  home.put("cache/models--acme--tiny/snapshots/b2/other.json", "{}");
  home.put("outside/config.json", config_of_layers(2));
  CHECK(home.run({"acme/tiny"}, {"HF_HUB_CACHE=cache"}).status != 0);
}

TEST_CASE("An unknown id is refused with its command, and a missing file as a file", "[hub]") {
  const Home home;
  CHECK_THAT(home.run({"acme/Qwen3-8B-pruned"}).err,
             Contains("hf download acme/Qwen3-8B-pruned config.json"));
  for (const char* name : {"jobs/absent.yaml", "absent", "./acme/tiny", "a/b/c"})
    CHECK_THAT(home.run({name}).err, Contains("check the path") && !Contains("hf download"));
  CHECK_THAT(how_to_get_model("$MODELS/my model"), !Contains("hf download"));
}

TEST_CASE("A name is relative to its recipe's folder, and may be an adapter's folder", "[hub]") {
  const Home home;
  Warnings warnings;
  const std::string adapter = home.put("out/adapter_config.json", R"({"r": 8})");
  CHECK(find_model("out", home.path(), warnings).value().name == adapter);
  const std::string config = home.put("out/config.json", config_of_layers(2));
  CHECK(find_model("out", home.path(), warnings).value().name == config);
  CHECK(find_model("out/config.json", home.path(), warnings).value().config["hidden_size"] == 64);
}

TEST_CASE("No output replaces a config.json in the cache", "[hub]") {
  const Home home;
  home.cache(in_home_cache("models--acme--tiny"), 2);
  const std::string config = in_home_cache("models--acme--tiny/snapshots/b2/config.json");
  for (const char* option : {"--html", "--plot"}) {
    CHECK_THAT(home.run({"acme/tiny", option, config}).err, Contains("will not overwrite"));
    CHECK(read_text(home.path(config)) == config_of_layers(2));
  }
}

TEST_CASE("Each entry of the catalogue is found by its ids, has a source and is priced", "[hub]") {
  std::set<std::string> seen;
  for (const Value& entry : catalogue_entries()) {
    const Value::List& ids = entry["ids"].list();
    INFO(to_text(entry["ids"]));
    CHECK(entry.map().front().first == "ids");
    CHECK_FALSE(entry["source"].text().empty());
    CHECK(entry["shared"].is_text() == (ids.size() > 1));
    for (const Value& id : ids) {
      CHECK(is_hub_id(id.text()));
      CHECK(seen.insert(fold_key(id.text())).second);
    }
    const FoundModel last = catalogued_model(ids.back().text()).value();
    CHECK_THAT(last.note, Contains(ids.front().text()));
    CHECK(estimate_text(to_json(last.config)).parameters > 0);
  }
  CHECK(seen.size() >= 150);
}

TEST_CASE("Catalogued models have the parameters that the hub counts in their weights", "[hub]") {
  const Home home;
  CHECK(home.result("microsoft/phi-4")["parameters"] == 14659507200);
  CHECK(home.result("google/gemma-3-27b-it")["parameters"] == 27432406640);
  CHECK(home.result("deepseek-ai/DeepSeek-V2")["parameters"] == 235741434880);
}

TEST_CASE("`list models` shows the catalogue after the model types", "[hub]") {
  const Value listed = parse(run_memest({"list", "models", "--json"}).out);
  CHECK_THAT(to_text(listed["models"]), Contains("qwen3") && !Contains("Qwen/"));
  CHECK_THAT(to_text(listed["catalogue"]), Contains("Qwen/Qwen3-8B-Base"));
  CHECK_THAT(run_memest({"list", "models"}).out, Contains("Qwen/Qwen3-8B-Base"));
}

}  // namespace memest::test
