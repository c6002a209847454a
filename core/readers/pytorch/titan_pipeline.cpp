// torchtitan's schedule, and its split of the layers into chunks.

#include <utility>

#include "readers/catalog.hpp"
#include "readers/pytorch/titan_file.hpp"

namespace memest {
namespace {

/// The layers of each chunk in model order, where the file spells them out.
std::vector<Count> titan_stated_split(const Entry& parts, const Entry& points, Count layers) {
  std::vector<Count> sizes;
  for (const Value& part : parts.value.list()) {
    sizes.push_back(std::ranges::count_if(
        titan_names(part), [](const std::string& name) { return name.starts_with("layers."); }));
  }
  const std::vector<std::string> names = titan_names(points.value);
  if (!sizes.empty() || names.empty()) return sizes;
  Count first = 0;
  for (const std::string& name : names) {
    const Count next = titan_count({name.substr(name.find('.') + 1), points.place()}, 0, first);
    sizes.push_back(next - std::exchange(first, next));
  }
  sizes.push_back(layers - first);
  return sizes;
}

/// How many chunks torchtitan makes where the file spells out no split.
struct TitanChunks {
  Count size;       ///< Layers in each; 0 where the schedule decides.
  Count end_slots;  ///< The layers that the embedding and the output count as.
  bool loops;

  Count operator()(const Job& job) const {
    if (size > 0) return (job.layers() + end_slots - 1) / size + 1;
    return job.pp() * (loops || job.is_v_shaped() ? 2 : 1);
  }
};

/// `own` holds for as long as the stages and the layers are those that the file states.
Follower::Rule titan_vpp(TitanChunks chunks, const Job& stated, Count own) {
  return [=, pp = stated.pp(), layers = stated.layers()](const Job& job) {
    if (job.pp() == 1) return Count{1};
    const bool is_own = job.pp() == pp && job.layers() == layers && !job.is_v_shaped();
    return is_own ? own : std::max<Count>(chunks(job) / job.pp(), 1);
  };
}

}  // namespace

void read_titan_pipeline(const TitanFile& file) {
  const Job& job = file.spec.job();
  const Entry schedule = file.parallel({"pipeline_parallel_schedule"});
  const Entry table = file.parallel({"pipeline_parallel_schedule_csv"});
  const Entry per_chunk = file.parallel({"pipeline_parallel_layers_per_stage"});
  const Entry first = file.parallel({"pipeline_parallel_first_stage_less_layers"});
  const Entry last = file.parallel({"pipeline_parallel_last_stage_less_layers"});
  const Entry parts = file.parallel({"module_fqns_per_model_part"});
  const Entry points = file.parallel({"pipeline_parallel_split_points"});
  const Value schedules = load_config("torchtitan_flavours.yaml")["schedules"];
  std::string names;
  for (const auto& [name, row] : schedules.map()) names += name + " ";
  const bool has_table = !table.text().empty();
  const std::string name = has_table ? "Interleaved1F1B" : titan_word(schedule, names);
  if (has_table) file.root.unmodelled(table, "priced as Interleaved1F1B");
  const bool loops = to_flag(schedules[name]["loops"]).value_or(false);
  const Value own = schedules[name]["schedule"];
  file.follow(
      Field::schedule, [own](const Job& each) { return each.pp() > 1 ? own : "1f1b"; }, schedule);

  const Count embedding = titan_count(first, 1, 0);
  const Count output = titan_count(last, 1, 0);
  const Count slots = job.layers() + embedding + output;
  // These serve where an option changes pp, and so sets the file's own split aside.
  file.spec.set_format_default(Field::embedding_takes_slot, embedding > 0, first.place());
  file.spec.set_format_default(Field::output_takes_slot, output > 0, last.place());
  const TitanChunks implied_chunks{titan_count(per_chunk, 0, 0), embedding + output, loops};
  const auto follow_chunks = [&](Count own_vpp) {
    file.follow(Field::vpp, titan_vpp(implied_chunks, job, own_vpp),
                per_chunk ? per_chunk : schedule);
  };
  if (job.pp() == 1) return follow_chunks(1);
  file.root.set(Field::schedule, own, schedule);
  std::vector<Count> sizes = titan_stated_split(parts, points, job.layers());
  const Entry& stated = parts.value.list().empty() ? points : parts;
  const Entry& implied = per_chunk ? per_chunk : schedule;
  const Entry& from = sizes.empty() ? implied : stated;
  const Count chunks = sizes.empty() ? implied_chunks(job) : std::ssize(sizes);
  const Count vpp = chunks / job.pp();
  if (chunks % job.pp() != 0 || (vpp > 1 && !loops) || chunks > kMostLayers) {
    refuse("{}: gives {} chunks, but {} on {} stages needs {}; change the split or the schedule",
           from.place(), chunks, name, job.pp(), loops ? "as many on each" : "one on each");
  }
  file.root.set(Field::vpp, vpp, from);
  follow_chunks(vpp);
  if (sizes.empty()) {
    for (Count at = 0; at < chunks; ++at) sizes.push_back((slots + chunks - 1 - at) / chunks);
    sizes.front() -= embedding;
    sizes.back() -= output;
  }
  if (chunks > slots || std::ranges::min(sizes) < 0) {
    refuse("{}: {} layers cannot fill {} chunks in this way; use fewer stages, or another split",
           from.place(), job.layers(), chunks);
  }
  std::vector<Value::List> rows(vpp);
  for (Count at = 0; at < chunks; ++at) rows[at / job.pp()].emplace_back(sizes[at]);
  if (job.is_v_shaped()) std::ranges::reverse(rows.back());
  file.root.set(Field::layers_per_chunk, Value::list_of(rows), from);
}

}  // namespace memest
