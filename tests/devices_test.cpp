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

}  // namespace memest::test
