#pragma once

#include <map>

#include "estimate/model.hpp"
#include "job/placement.hpp"
#include "pricing/pricer.hpp"

namespace memest {

class Module;

/// Whether a module before the language model takes this field from it.
bool is_inherited(const Job& module, Field field);

/// Equal blocks in a row, and where the first of them stands.
struct PlacedRun {
  const PricedBlock* block;
  int count;
  Position position;
  Module* module;
};

/// One module of a job under one strategy: its fields, where its layers go, and their prices.
class Module {
 public:
  explicit Module(const Model& model);

  /// What follows will be reported, so names, notes and reads are kept; or it will not.
  void keep_record(bool keeps, const Tracer* tracer);

  /// Resolves the language model from `stated`, and places its layers.
  Check resolve(const Job& stated);
  /// The same for a module before it, which takes the strategy from `decoder`. Without a
  /// placement it goes whole into cell `home`.
  Check resolve_before(const Job& decoder, std::size_t home);
  /// Says what comes before this module, and makes ready to price it.
  void start(std::size_t first_cell, bool input_needs_gradient);

  /// Appends this module's blocks in one cell.
  void add_runs(std::size_t cell_index, Position position, bool& holds_embedding,
                std::vector<PlacedRun>& runs);
  void replace_cell(std::size_t index, const Cell& cell) { cells_[index] = cell; }
  /// Prices a run's block as if it were recomputed another way.
  const PricedBlock& price_as(const PlacedRun& run, Recompute mode);

  const Model& model() const { return model_; }
  const Job& job() const { return job_; }
  const Pattern& pattern() const { return pattern_; }
  const std::vector<ChangedFields>& hook_changes() const { return resolution_.changes; }
  bool hooks_read_strategy() const { return resolution_.read_strategy; }
  const Record& record() const { return record_; }
  /// Why the framework would not run this module; null if it would.
  const char* refusal() const;
  /// In model order.
  const std::vector<Cell>& cells() const { return cells_; }
  /// It starts when it is first needed, since a search rejects most jobs before that.
  Pricer& pricer() {
    if (is_pricer_due_) start_pricer();
    return pricer_;
  }
  /// The cells that hold its two ends.
  std::size_t first_cell() const { return first_cell_; }
  std::size_t last_cell() const { return last_cell_; }
  bool is_decoder() const { return job_.role() == ModuleRole::decoder; }

 private:
  void start_pricer();
  void make_trained_jobs();
  /// The job of an end that is trained while the layers are not; else null.
  const Job* trained_end(Bits end) const;
  void inherit(const Job& decoder);
  BlockKey layer_key(const Cell& cell, int offset, int layer) const;
  int next_boundary(const Cell& cell, int from, int to) const;
  void add_run(BlockKey key, int count, Position position, std::vector<PlacedRun>& runs);
  void add_layers(const Cell& cell, int from, int to, Position position,
                  std::vector<PlacedRun>& runs);

  const Model& model_;
  Pricer pricer_;
  Job job_;
  std::map<const LayerKind*, Job> trained_kinds_;
  std::map<Bits, Job> trained_ends_;
  Pattern pattern_;
  Resolution resolution_;
  Record record_;
  const Tracer* tracer_ = nullptr;
  std::vector<Cell> cells_;
  std::vector<RecomputeRange> ranges_;
  bool is_pricer_due_ = false;
  bool has_patterns_ = false;  // neighbouring layers of one kind may differ anywhere
  std::size_t first_cell_ = 0;
  std::size_t last_cell_ = 0;
};

}  // namespace memest
