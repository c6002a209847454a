#pragma once

#include <bitset>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "job/field_reader.hpp"
#include "pricing/bindings.hpp"

namespace memest {

using ChangedFields = std::bitset<kFieldCount>;

class JobEditor;
using Customizer = std::function<void(JobEditor&)>;
/// Runs of layers in model order: how many, and what edits their fields, if anything does.
using LayerEdits = std::vector<std::pair<Count, Customizer>>;

/// The cells, in model order, that hold the embedding and the output.
struct EndCells {
  static constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

  std::size_t embedding = kNowhere;
  std::size_t output = kNowhere;
};

/// What resolving a job under one strategy leaves beside the job.
struct Resolution {
  std::vector<ChangedFields> changes;  ///< By each hook.
  const char* refusal = nullptr;       ///< A hook's word that the framework would not run it.
  Record* record = nullptr;
  /// A customizer from outside memest read what a search varies within one layout.
  bool read_strategy = false;
  LayerEdits layer_edits;
  std::optional<EndCells> ends;  ///< Where a hand-made partition has them.
};

/// A customizer's access to the job under one strategy.
class JobEditor {
 public:
  /// `level` is the strength of what it sets, and `hook` its index.
  JobEditor(Job& job, const Extensions& extensions, Level level, Resolution& resolution,
            std::size_t hook)
      : job_(job),
        extensions_(extensions),
        level_(level),
        resolution_(resolution),
        changed_(resolution.changes[hook]) {}

  const Job& job() const { return job_; }
  Record* record() const { return resolution_.record; }
  /// Says that the framework would not run the job, though memest can price it.
  void refuse_to_run(std::string_view reason);

  void note_read(int id);

  /// Each takes a variable's id, and throws the cause. With `as_default`, a field that the input
  /// states is left alone.
  void set(int id, const Value& value, bool as_default);
  bool ignores_default(int id) const {
    const auto field = static_cast<Field>(id);
    return id >= 0 && std::cmp_less(id, kFieldCount) &&
           job_.level_of(field) > level::hook_default && !info(field).type.is_fixed;
  }
  /// `kind` is an index into the extensions' kinds.
  void assign_kind(Count layer, std::size_t kind);
  void set_variable(const std::string& name, std::any value);
  void edit_layers(LayerEdits edits) { resolution_.layer_edits = std::move(edits); }
  void place_ends(EndCells ends) { resolution_.ends = ends; }

 private:
  void set_field(Field field, const Value& value, bool as_default);

  Job& job_;
  const Extensions& extensions_;
  Level level_;
  Resolution& resolution_;
  ChangedFields& changed_;
};

/// Gives `job` the jobs of the layers that `resolution` has edits for.
Check apply_layer_edits(Job& job, const Resolution& resolution, const Extensions& extensions);

/// A value as a plugin's field holds it. Throws the cause.
Value checked_for(const Extensions::OwnField& field, const Value& value);

/// What one hook does. A binary plugin and a user's C++ or Python code both come down to this.
struct Hook {
  std::string id;
  std::string version;
  std::string path;
  int precedence = 0;        ///< Higher wins. Two equal hooks may not bind the same slot.
  bool beats_input = false;  ///< Set through the API, so stronger than files and options.
  bool lists_model = false;  ///< It names this model, and so vouches for its structure.
  std::vector<Customizer> customizers;
  std::vector<Binding> bindings;
  /// What stands in for each of MemEst's formulas.
  std::vector<std::pair<const OriginalName*, Binding>> overwrites;

  /// It came with memest, and the model's name or type brought it.
  bool is_bundled() const { return precedence == 0 && !path.empty(); }
};

}  // namespace memest
