// Runs of layers whose fields a user's code edits.

#include "estimate/hook.hpp"
#include "runtimes/runtime.hpp"

namespace memest {
namespace {

/// Whether it is read from the whole job, so that a layer's own value would be ignored.
bool is_of_whole_job(Field field) {
  constexpr std::array fields = {Field::layers,          Field::mtp_layers,
                                 Field::micro_batches,   Field::global_batch,
                                 Field::comm_expr,       Field::recompute,
                                 Field::recompute_group, Field::recompute_ranges,
                                 Field::full_recompute,  Field::selective_recompute,
                                 Field::layer_kinds,     Field::properties,
                                 Field::trained_layers};
  const Group group = info(field).group;
  return group == Group::pipeline || group == Group::device || group == Group::objective ||
         std::ranges::count(fields, field) > 0;
}

Check edit_copy(Job& own, const Customizer& edit, const Extensions& extensions) {
  const bool had_experts = own.has_experts();
  Resolution resolution{.changes = std::vector<ChangedFields>(1)};
  JobEditor editor(own, extensions, std::numeric_limits<Level>::max(), resolution, 0);
  edit(editor);
  for (const Field field : all_fields()) {
    if (resolution.changes.front()[index_of(field)] && is_of_whole_job(field))
      refuse("{} is the same for the whole job, so a run of layers cannot set it; use set_ccfg",
             info(field).name);
  }
  if (own.has_experts() && !had_experts) {
    refuse(
        "a run of layers has experts, but the job has none; give the job its experts, and set "
        "them to 1 in the dense runs");
  }
  return own.runtime().derive(own);
}

}  // namespace

Check apply_layer_edits(Job& job, const Resolution& resolution, const Extensions& extensions) {
  const Count layers = std::max<Count>(job.layers(), 1) + job.mtp_layers();
  std::vector<std::shared_ptr<const Job>> jobs;
  Count covered = 0;
  job.layer_jobs.reset();
  for (const auto& [count, edit] : resolution.layer_edits) {
    std::shared_ptr<Job> own;
    if (edit && count > 0 && covered < layers) {
      own = std::make_shared<Job>(job);
      if (Check problem = edit_copy(*own, edit, extensions)) return problem;
    }
    covered += count;
    jobs.resize(std::min(covered, layers), own);
  }
  if (covered != layers && resolution.record != nullptr) {
    add_once(resolution.record->notes.warnings,
             fmt::format("the runs of layer_custom_config cover {} layers, but the model has {}",
                         covered, layers));
  }
  jobs.resize(layers);
  job.layer_jobs = std::make_shared<std::vector<std::shared_ptr<const Job>>>(std::move(jobs));
  return {};
}

}  // namespace memest
