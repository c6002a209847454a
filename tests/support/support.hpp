#pragma once

#include <catch2/catch.hpp>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "evaluator/builtins.hpp"
#include "memest/evaluator.hpp"
#include "readers/catalog.hpp"
#include "support/text.hpp"

namespace memest::test {

using Catch::Contains;
using Words = std::vector<std::string>;

/// Parses YAML or JSON.
Value parse(const std::string& text);

/// Two Llama-like layers: hidden 64, 4 heads of 16, 2 of them for keys and values, ffn 160,
/// vocabulary 1024, seq 128, on the `cpu` device. `fields` is YAML that goes on top.
Value toy_job(const std::string& fields = "");
Evaluator toy(const std::string& fields = "", EvaluatorOptions options = {});
Estimate estimate_toy(const std::string& fields = "", EvaluatorOptions options = {});
/// The estimate of a config in any format; `set` is YAML that stands for --set.
Estimate estimate_text(const std::string& text, const std::string& set = "");

Bytes category(const StageEstimate& stage, const std::string& name);
/// The bytes of the tensors of this name that are alive at the peak.
Bytes tensor(const StageEstimate& stage, const std::string& name);
template <class Member>
auto by_stage(const Estimate& estimate, Member member) {
  std::vector<std::remove_cvref_t<decltype(estimate.stages[0].*member)>> values;
  values.reserve(estimate.stages.size());
  for (const StageEstimate& stage : estimate.stages) values.push_back(stage.*member);
  return values;
}

/// The fields of a random valid job, as YAML for `toy`.
std::string random_fields(std::mt19937& random);

/// A folder that is removed with its contents.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();
  std::string path(const std::string& name = "") const { return (path_ / name).string(); }
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

struct Finished {
  int status;
  std::string out;
  std::string err;
};
Finished run_program(const Words& words, const std::string& folder = ".");
Finished run_memest(Words arguments, const std::string& folder = ".");

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
std::string read_text(const std::string& path);

}  // namespace memest::test

template <>
struct Catch::StringMaker<memest::Value> {
  static std::string convert(const memest::Value& value) { return memest::to_text(value); }
};
