// Each line of tests/families/*.jsonl is a config.json with what transformers 5.17 gives for it on
// a CPU: its parameters and, where the line has them, the bytes of one training step. The lines
// of adapters.jsonl were measured with PEFT.

#include <sstream>

#include "readers/rules/rules.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

/// `python -m memest.family --record` writes only the fields that differ from these.
constexpr const char* kUsualStep =
    "{seq: 128, micro_batch: 2, precision: bf16, attention: sdpa, recompute: none, device: cpu, "
    "optimizer: adamw, scan_kernel: reference}";

std::vector<Value> recorded_families() {
  std::vector<Value> records;
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/families"))) {
    std::istringstream lines(read_text(file.path().string()));
    for (std::string line; std::getline(lines, line);) records.push_back(parse(line));
  }
  return records;
}

void check_figure(const Value& record, const char* key, Bytes estimated, double percent) {
  CAPTURE(key);
  if (record[key].is_null()) return;
  CHECK(std::abs(static_cast<double>(estimated) - record[key].number()) <=
        record[key].number() * percent / 100);
}

}  // namespace

TEST_CASE("each family gives what transformers does", "[families]") {
  const std::vector<Value> records = recorded_families();
  REQUIRE_FALSE(records.empty());
  for (const Value& record : records) {
    CAPTURE(record["config"], record["set"]);
    const std::string set =
        to_text(merged(parse(kUsualStep), record["set"].is_map() ? record["set"] : Value::Map{}));
    const Estimate estimate =
        estimate_text(to_text(record["config"]), set.substr(1, set.size() - 2));
    const StageEstimate& stage = estimate.stages.at(0);
    const double percent = record["percent"].is_null() ? 1 : record["percent"].number();
    check_figure(record, "parameters", estimate.parameters, 0);
    check_figure(record, "trainable_parameters", estimate.trainable_parameters, 0);
    check_figure(record, "resident_bytes", stage.resident_bytes, 1);
    check_figure(record, "saved_bytes", stage.saved_bytes, percent);
    check_figure(record, "peak_bytes", stage.peak_bytes, percent);
  }
}

TEST_CASE("each built-in family and part passes the checks of a user's file", "[families]") {
  const std::shared_ptr<Registry> registry = builtin_registry();
  for (const EmbeddedFile& file : embedded_files()) {
    CAPTURE(file.path);
    const std::string name = std::filesystem::path(file.path).stem().string();
    if (file.path.starts_with("families/"))
      CHECK_NOTHROW(check_family_file(load_config(file.path), name));
    if (file.path.starts_with("parts/")) CHECK_NOTHROW(registry->parts.find(name));
  }
}

}  // namespace memest::test
