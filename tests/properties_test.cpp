#include <numeric>

#include "readers/document/json.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

template <class Check>
void for_random_jobs(unsigned seed, int count, Check check) {
  std::mt19937 random(seed);
  for (int trial = 0; trial < count; ++trial) {
    const std::string fields = random_fields(random);
    CAPTURE(fields);
    check(fields);
  }
}

}  // namespace

TEST_CASE("named tensors and the breakdown sum to the peak", "[properties]") {
  for_random_jobs(1, 400, [](const std::string& fields) {
    for (const StageEstimate& stage : estimate_toy(fields).stages) {
      Bytes by_category = 0;
      for (const auto& [name, bytes] : stage.breakdown) by_category += bytes;
      Bytes by_tensor = 0;
      for (const Tensor& alive : stage.tensors) by_tensor += alive.bytes;
      REQUIRE(by_category == stage.peak_bytes);
      REQUIRE(by_tensor == stage.peak_bytes);
      REQUIRE(stage.tensors.back().bytes > 0);
      REQUIRE(stage.static_bytes + stage.dynamic_bytes == stage.peak_bytes);
      REQUIRE(stage.resident_bytes <= stage.peak_bytes);
      REQUIRE(stage.peak_bytes <= stage.reserved_bytes);
      REQUIRE(stage.reserved_bytes <= stage.required_bytes);
    }
  });
}

TEST_CASE("memory never falls as the sequence or the micro-batch grows", "[properties]") {
  for_random_jobs(2, 150, [](const std::string& fields) {
    const auto peaks = [&](const std::string& more) {
      return by_stage(estimate_toy(fields + more), &StageEstimate::peak_bytes);
    };
    const std::vector<Bytes> base = peaks("");
    for (const char* larger : {", seq: 130", ", seq: 512", ", micro_batch: 2"}) {
      REQUIRE(std::ranges::equal(peaks(larger), base, std::greater_equal()));
    }
  });
}

TEST_CASE("a saved job gives the same result", "[properties]") {
  for_random_jobs(3, 100, [](const std::string& fields) {
    const Estimate first =
        estimate_toy(fields + ", name: deepseek3, formulas: {norm.params: 3 * h}");
    const Estimate second = estimate_text(to_json(first.job));
    REQUIRE(second.job == first.job);
    REQUIRE(by_stage(second, &StageEstimate::breakdown) ==
            by_stage(first, &StageEstimate::breakdown));
  });
}

TEST_CASE("the template changes nothing, and a hook applied twice equals once", "[properties]") {
  for_random_jobs(4, 60, [](const std::string& fields) {
    const auto result = [&](Words hooks) {
      return by_stage(estimate_toy(fields, {.hooks = std::move(hooks)}), &StageEstimate::breakdown);
    };
    REQUIRE(result({"template"}) == result({}));
    REQUIRE(result({"deepseek3", "deepseek3"}) == result({"deepseek3"}));
  });
}

}  // namespace memest::test
