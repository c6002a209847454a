#include "estimate/partition.hpp"

#include "job/placement.hpp"

namespace memest {
namespace {

/// One module's share of a partition.
struct PlacedModule {
  std::vector<std::pair<std::size_t, Recompute>> layers;  ///< Each with its cell.
  std::vector<std::size_t> embeddings;
  std::vector<std::size_t> outputs;
};

void check_partition_shape(const Partition& stages, const Job& job) {
  if (std::ssize(stages) != job.pp()) {
    refuse("the partition has {} stages, but pp is {}; give a list for each, or set pp first",
           stages.size(), job.pp());
  }
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    if (std::ssize(stages[stage]) == job.vpp()) continue;
    refuse(
        "stage {} of the partition has {} chunks, but vpp is {}; give a list for each, or set vpp "
        "first",
        stage, stages[stage].size(), job.vpp());
  }
}

/// In model order. An embedding that follows an output starts the next module.
std::vector<PlacedModule> modules_of(const Partition& stages, const std::vector<Cell>& cells) {
  std::vector<PlacedModule> modules(1);
  for (std::size_t index = 0; index < cells.size(); ++index) {
    for (const LayerType type : stages[cells[index].stage][cells[index].chunk]) {
      if (type == LayerType::embedding && !modules.back().outputs.empty()) modules.emplace_back();
      PlacedModule& module = modules.back();
      if (type == LayerType::embedding) module.embeddings.push_back(index);
      if (type == LayerType::output) module.outputs.push_back(index);
      if (is_body(type)) module.layers.emplace_back(index, recompute_of(type));
    }
  }
  return modules;
}

void warn_of_partition(const JobEditor& editor, std::string warning) {
  if (editor.record() != nullptr) add_once(editor.record()->notes.warnings, std::move(warning));
}

void set_placement(JobEditor& editor, Field field, const Value& value) {
  editor.set(static_cast<int>(field), value, false);
}

/// The layers beyond the model's own are its MTP layers, as far as it has such.
void place_listed_layers(const PlacedModule& module, std::vector<Cell> cells, JobEditor& editor) {
  const Job& job = editor.job();
  const Count listed = std::ssize(module.layers);
  if (listed == 0) refuse("the partition has no body layer; give it at least one");
  if (listed != job.layers() + job.mtp_layers()) {
    warn_of_partition(editor,
                      fmt::format("the partition has {} layers, but the model has {}; the estimate "
                                  "is for the partition's",
                                  listed, job.layers() + job.mtp_layers()));
  }
  const Count mtp = std::clamp<Count>(listed - job.layers(), 0, job.mtp_layers());
  for (Count layer = 0; layer < listed; ++layer) {
    Cell& cell = cells[module.layers[layer].first];
    ++(layer < listed - mtp ? cell.layers : cell.mtp_layers);
  }
  set_placement(editor, Field::layers, listed - mtp);
  set_placement(editor, Field::mtp_layers, mtp);
  set_placement(editor, Field::layers_per_chunk, to_grid(job, cells, &Cell::layers));
  set_placement(editor, Field::mtp_per_chunk, to_grid(job, cells, &Cell::mtp_layers));
  for (const Field field : {Field::offset, Field::chunk_size}) set_placement(editor, field, {});
}

void set_listed_recompute(const PlacedModule& module, JobEditor& editor) {
  const auto& layers = module.layers;
  Value::List ranges;
  for (std::size_t first = 0, end = 0; first < layers.size(); first = end) {
    while (end < layers.size() && layers[end].second == layers[first].second) ++end;
    ranges.emplace_back(Value::Map{{"first", first},
                                   {"count", end - first},
                                   {"mode", choice_name(kRecomputeModes, layers[first].second)}});
  }
  const bool is_uniform = ranges.size() == 1;
  set_placement(editor, Field::recompute, is_uniform ? ranges.front()["mode"] : Value("none"));
  set_placement(editor, Field::recompute_ranges, is_uniform ? Value() : Value(ranges));
  for (const Field field : {Field::full_recompute, Field::selective_recompute})
    set_placement(editor, field, {});
}

/// The embedding that feeds the MTP layers may be listed too; it follows them anyway.
void place_listed_ends(const PlacedModule& module, bool has_mtp, JobEditor& editor) {
  if (module.outputs.size() > 1 || (module.embeddings.size() > 1 && !has_mtp))
    refuse("the partition has more than one embedding or output layer; keep one of each");
  const auto cell_of = [&](const std::vector<std::size_t>& listed, const char* noun) {
    if (!listed.empty()) return listed.front();
    warn_of_partition(editor, fmt::format("the partition has no {}, so none is counted", noun));
    return EndCells::kNowhere;
  };
  editor.place_ends(
      {cell_of(module.embeddings, "embedding"), cell_of(module.outputs, "output layer")});
}

}  // namespace

Hook partition_hook(Partition stages, std::size_t index, std::size_t modules) {
  const auto place = [stages = std::move(stages), index, modules](JobEditor& editor) {
    check_partition_shape(stages, editor.job());
    std::vector<Cell> cells;
    lay_out_cells(editor.job(), cells);
    const std::vector<PlacedModule> listed = modules_of(stages, cells);
    if (listed.size() != 1 && listed.size() != modules) {
      refuse(
          "the partition has {} modules, since an embedding after an output layer starts one, but "
          "the job has {}",
          listed.size(), modules);
    }
    const bool is_decoder = index + 1 == modules;
    if (!is_decoder && listed.size() == 1) return;
    const PlacedModule& module = is_decoder ? listed.back() : listed[index];
    if (is_decoder) place_listed_ends(module, editor.job().mtp_layers() > 0, editor);
    place_listed_layers(module, std::move(cells), editor);
    set_listed_recompute(module, editor);
  };
  return {.id = "partition",
          .precedence = std::numeric_limits<int>::max(),
          .beats_input = true,
          .customizers = {place}};
}

}  // namespace memest
