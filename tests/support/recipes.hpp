#pragma once

#include "support.hpp"

namespace memest::test {

/// A folder with a small Llama's config.json, for recipes to lie over.
class RecipeFolder : public Folder {
 public:
  RecipeFolder() {
    write("config.json", R"({"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 64,
        "num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 160,
        "vocab_size": 1024})");
  }

  Estimate estimate(const std::string& text, const std::string& set = "",
                    const std::string& name = "recipe.yaml") const {
    return Evaluator(EvaluatorOptions{.files = {path("config.json"), write(name, text)},
                                      .set = parse("{ " + set + " }").map(),
                                      .log_level = 0})
        .estimate();
  }
};

/// Checks the job against fields that are written as the inside of a YAML mapping.
inline void check_job_has(const Estimate& estimate, const std::string& fields) {
  const Value expected = parse("{ " + fields + " }");
  for (const auto& [name, value] : expected.map()) {
    INFO(name);
    CHECK(to_text(estimate.job[name]) == to_text(value));
  }
}

}  // namespace memest::test
