#include "support/support.hpp"

namespace memest::test {

TEST_CASE("every preset loads, whatever its case", "[devices]") {
  const Value presets = load_config("devices.yaml");
  for (const auto& [name, figures] : presets.map()) {
    CAPTURE(name);
    CHECK(estimate_toy("device: " + fold_key(name)).capacity.has_value() ==
          (name != "cpu" && name != "generic"));
  }
}

TEST_CASE("the cpu holds tensors only", "[devices]") {
  const Estimate estimate = estimate_toy("dp: 4");
  CHECK(estimate.required_range == std::array{estimate.peak_bytes, estimate.peak_bytes});
}

TEST_CASE("a device file is laid over a preset, and each group costs a communicator", "[devices]") {
  const Folder folder;
  const std::string device = "device: '" +
                             folder.write("mine.yaml",
                                          "memest_device: 1\nbase: H100\ncapacity: 10GB\ncontext: "
                                          "1000\ncommunicator: [1, 10, 100]") +
                             "', ";
  const auto outside_pool = [&](const std::string& fields) {
    const StageEstimate stage = estimate_toy(device + fields).stages[0];
    return stage.required_bytes - stage.reserved_bytes;
  };
  CHECK(estimate_toy(device).capacity == Bytes{10} << 30);
  CHECK(outside_pool("") == 1000);
  CHECK(outside_pool("dp: 8") == 1010);
  CHECK(outside_pool("dp: 2, tp: 2, pp: 2") == 1040);
  CHECK(outside_pool("runtime: mindspore, capacity: 1GB") == 0);
  CHECK(outside_pool("runtime: mindspore") == 1000);
  CHECK_THROWS_WITH(
      estimate_toy("device: '" + folder.write("bad.yaml", "memest_device: 1\ncapacty: 1GB") + "'"),
      Contains("bad.yaml:2") && Contains("did you mean 'capacity'?"));
}

TEST_CASE("uneven routing widens the range unless it is ruled out", "[devices]") {
  const std::string experts = "device: H100, experts: 4, dp: 4, ep: 4, ";
  const Estimate free = estimate_toy(experts);
  const Estimate forced = estimate_toy(experts + "balanced_routing: true");
  CHECK(free.peak_bytes == forced.peak_bytes);
  CHECK(free.required_range[0] == forced.required_range[0]);
  CHECK(free.required_range[1] > forced.required_range[1]);
}

TEST_CASE("a device is found by the names that tools and people give it", "[devices]") {
  const auto [name, preset] = GENERATE(table<const char*, const char*>({
      {"NVIDIA H100 80GB HBM3", "H100"},
      {"h100 sxm", "H100"},
      {"NVIDIA H100 PCIe", "H100-PCIe"},
      {"NVIDIA A100-SXM4-80GB", "A100-80GB"},
      {"A100 40G", "A100-40GB"},
      {"NVIDIA A100 80GB PCIe", "A100-80GB-PCIe"},
      {"NVIDIA GH200 480GB", "GH200"},
      {"4090", "RTX4090"},
      {"NVIDIA GeForce RTX 5090", "RTX5090"},
      {"Tesla V100-SXM2-32GB", "V100-32GB"},
      {"Tesla T4", "T4"},
      {"NVIDIA L4", "L4"},
      {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX-PRO-6000"},
      {"AMD Instinct MI250X/MI250", "MI250X"},
      {"MI250", "MI250X"},
      {"AMD Instinct MI300X VF", "MI300X"},
      {"Ascend910B3", "Ascend-910B"},
  }));
  CHECK(estimate_toy(fmt::format("device: '{}'", name)).job["device"].text() == preset);
}

TEST_CASE("a name that may mean another memory size is not guessed at", "[devices]") {
  CHECK_THROWS_WITH(estimate_toy("device: A100"), Contains("choose from: A100-40GB, A100-80GB"));
  CHECK_THROWS_WITH(estimate_toy("device: V100"), Contains("V100-16GB, V100-32GB"));
  for (const char* name : {"RTX 4090 Laptop GPU", "A800 40GB", "Ascend910B4", "RTX 6000 Ada",
                           "GH200 144G HBM3e", "H20-3e", "L40"}) {
    CHECK_THROWS_WITH(
        estimate_toy(fmt::format("device: '{}'", name)),
        Contains("unknown device") && Contains("--set capacity=") && !Contains("did you mean"));
  }
}

TEST_CASE("a device warns of what it lacks", "[devices]") {
  CHECK_THAT(join(estimate_toy("device: T4").warnings),
             Contains("T4 has no bf16") && Contains("T4 has no FlashAttention 2"));
  CHECK(estimate_toy("device: T4, precision: mixed_fp16, attention: eager").warnings.empty());
  CHECK_THAT(join(estimate_toy("device: A800, fp8: delayed").warnings), Contains("no FP8"));
  CHECK(estimate_toy("device: L4, fp8: delayed").warnings.empty());
}

}  // namespace memest::test
