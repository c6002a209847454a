#pragma once

#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "job/spec.hpp"
#include "pricing/bindings.hpp"
#include "schedule/actions.hpp"

namespace memest {

/// A customizer's access to the job under one strategy.
class JobEditor {
 public:
  /// `level` is the strength of what it sets. Records the fields that it changes in `changed`.
  JobEditor(Job& job, const Spec& spec, Level level, std::bitset<kFieldCount>& changed)
      : job_(job), spec_(spec), level_(level), changed_(changed) {}

  const Job& job() const { return job_; }
  const Spec& spec() const { return spec_; }

  /// Each takes a variable's id, and throws the cause. With `as_default`, a field that the input
  /// states is left alone.
  void set(int id, const Value& value, bool as_default);
  /// `kind` is an index into the extensions' kinds.
  void assign_kind(Count layer, std::size_t kind);

 private:
  void set_field(Field field, const Value& value, bool as_default);

  Job& job_;
  const Spec& spec_;
  Level level_;
  std::bitset<kFieldCount>& changed_;
};

using Customizer = std::function<void(JobEditor&)>;

struct CustomSchedule {
  std::string name;
  std::function<Actions(const Job&, int stage)> actions;
  std::string plugin_path;
};

/// What one hook does. A binary plugin and a user's C++ or Python code both come down to this.
struct Hook {
  std::string id;
  std::string version;
  std::string path;
  int precedence = 0;        ///< Higher wins. Two equal hooks may not bind the same slot.
  bool beats_input = false;  ///< Set through the API, so stronger than files and options.
  std::vector<Customizer> customizers;
  std::vector<Binding> bindings;
  std::vector<CustomSchedule> schedules;
};

}  // namespace memest
