#include "job/placement.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace memest {
namespace {

bool is_matrix(const Value& grid) { return grid.is_list() && grid.list().front().is_list(); }

/// [[n]] stands for n in every chunk.
bool is_per_chunk(const Value& grid) {
  return grid.list().size() == 1 && grid.list()[0].list().size() == 1;
}

bool is_recompute_count(Field field) {
  return field == Field::full_recompute || field == Field::selective_recompute;
}

bool has_pipeline_shape(const Job& job, Field field) {
  const Value& grid = job.get<Value>(field);
  const auto per_stage = [&](const Value& row) { return std::ssize(row.list()) == job.pp(); };
  if (!grid.is_list() || (is_per_chunk(grid) && is_recompute_count(field))) return true;
  if (!is_matrix(grid)) return per_stage(grid) && (job.vpp() == 1 || is_recompute_count(field));
  return std::ssize(grid.list()) == job.vpp() && std::ranges::all_of(grid.list(), per_stage);
}

int entry(const Value& grid, const Cell& cell) {
  if (!grid.is_list()) return static_cast<int>(grid.number());
  if (is_per_chunk(grid)) return static_cast<int>(grid.list()[0].list()[0].number());
  const Value& row = is_matrix(grid) ? grid.list()[cell.chunk] : grid;
  return static_cast<int>(row.list()[cell.stage].number());
}

Count total(const Job& job, const Value& grid) {
  if (!grid.is_list()) return static_cast<Count>(grid.number()) * job.pp() * job.vpp();
  Count sum = 0;
  for (const Value& item : grid.list()) {
    sum += static_cast<Count>(item.number());
    for (const Value& inner : item.list()) sum += static_cast<Count>(inner.number());
  }
  return sum;
}

/// What the entries of a placement must add up to.
Count expected_total(const Job& job, Field field) {
  if (field == Field::offset) return (job.layers() + job.mtp_layers()) % (job.pp() * job.vpp());
  return field == Field::layers_per_chunk ? job.layers() : job.mtp_layers();
}

constexpr std::array kPlacementFields = {Field::offset, Field::layers_per_chunk,
                                         Field::mtp_per_chunk, Field::full_recompute,
                                         Field::selective_recompute};

Check check_grid(const Job& job, Field field) {
  if (!job.is_set(field)) return {};
  const char* name = info(field).name;
  if (!has_pipeline_shape(job, field)) {
    return Problem{
        field, "a placement has the wrong shape",
        fmt::format("{} must be [chunk][stage], here {} list(s) of {} numbers{}", name, job.vpp(),
                    job.pp(), job.vpp() == 1 || is_recompute_count(field) ? ", or [stage]" : "")};
  }
  if (is_recompute_count(field)) return {};
  const Count sum = total(job, job.get<Value>(field));
  if (sum == expected_total(job, field)) return {};
  return Problem{field, "a placement does not add up",
                 fmt::format("{} adds up to {}, but {} layers and {} MTP over {} x {} chunks need "
                             "{}; change it so that every layer is placed",
                             name, sum, job.layers(), job.mtp_layers(), job.pp(), job.vpp(),
                             expected_total(job, field))};
}

/// Turns the last layers of the pipeline into the MTP layers.
void take_mtp_from_the_end(const Job& job, std::vector<Cell>& cells) {
  auto left = static_cast<int>(job.mtp_layers());
  for (auto cell = cells.rbegin(); left > 0; ++cell) {
    cell->mtp_layers = std::min(left, cell->layers);
    cell->layers -= cell->mtp_layers;
    left -= cell->mtp_layers;
  }
}

void spread_layers(const Job& job, std::vector<Cell>& cells) {
  const auto chunks = static_cast<int>(cells.size());
  const auto slots = static_cast<int>(spread_slots(job));
  for (int index = 0; index < chunks; ++index) cells[index].layers = deal(slots, chunks, index);
  if (chunks > 1 && job.embedding_takes_slot()) --cells.front().layers;
  if (chunks > 1 && job.output_takes_slot()) --cells.back().layers;
  if (job.mtp_takes_slots()) return take_mtp_from_the_end(job, cells);
  cells.back().mtp_layers = static_cast<int>(job.mtp_layers());
}

Check count_layers(const Job& job, std::vector<Cell>& cells) {
  const auto slots = static_cast<int>(job.layers() + job.mtp_layers());
  const auto chunks = static_cast<int>(cells.size());
  if (job.is_set(Field::layers_per_chunk)) {
    for (Cell& cell : cells) {
      cell.layers = entry(job.layers_per_chunk(), cell);
      cell.mtp_layers = entry(job.mtp_per_chunk(), cell);
    }
    if (!job.is_set(Field::mtp_per_chunk))
      cells.back().mtp_layers = static_cast<int>(job.mtp_layers());
    const auto disagrees = [&](const Cell& cell) {
      return cell.size() != slots / chunks + entry(job.offset(), cell);
    };
    if (job.is_set(Field::offset) && std::ranges::any_of(cells, disagrees)) {
      return Problem{Field::offset, "two placements disagree",
                     "offset and layers_per_chunk place the layers differently; keep one of them"};
    }
    return {};
  }
  if (job.is_set(Field::mtp_per_chunk)) {
    return Problem{Field::mtp_per_chunk, "a placement is incomplete",
                   "mtp_per_chunk needs layers_per_chunk beside it; state both"};
  }
  if (!job.is_set(Field::offset)) {
    spread_layers(job, cells);
    return {};
  }
  for (Cell& cell : cells) {
    cell.layers = slots / chunks + entry(job.offset(), cell);
    if (cell.layers < 0) {
      return Problem{Field::offset, "a placement does not add up",
                     fmt::format("offset leaves stage {} with {} layers; no entry may be below {}",
                                 cell.stage, cell.layers, -(slots / chunks))};
    }
  }
  take_mtp_from_the_end(job, cells);
  return {};
}

int recompute_count(const Job& job, const Value& counts, const Cell& cell) {
  if (counts.kind() == Value::Kind::boolean) return cell.size();
  const int count = entry(counts, cell);
  return is_matrix(counts) ? count : deal(count, static_cast<int>(job.vpp()), cell.chunk);
}

}  // namespace

Count spread_slots(const Job& job) {
  const Count ends = (job.embedding_takes_slot() ? 1 : 0) + (job.output_takes_slot() ? 1 : 0);
  return job.layers() + (job.mtp_takes_slots() ? job.mtp_layers() : 0) +
         (job.pp() * job.vpp() > 1 ? ends : 0);
}

void void_outdated_placement(Job& job) {
  if (job.level_of(Field::offset) > job.level_of(Field::layers_per_chunk)) {
    job.reset(Field::layers_per_chunk);
  } else if (job.level_of(Field::offset) < job.level_of(Field::layers_per_chunk)) {
    job.reset(Field::offset);
  }
  const Level changed =
      job.level_of(latest(job, {Field::pp, Field::vpp, Field::layers, Field::mtp_layers}));
  for (const Field field : kPlacementFields) {
    if (!job.is_set(field) || job.level_of(field) >= changed) continue;
    const bool holds = has_pipeline_shape(job, field) &&
                       (is_recompute_count(field) ||
                        total(job, job.get<Value>(field)) == expected_total(job, field));
    if (!holds) {
      job.reset(field);
      job.voided.set(index_of(field));
    }
  }
  if (job.level_of(Field::mtp_per_chunk) <
          job.level_of(latest(job, {Field::layers_per_chunk, Field::offset})) ||
      job.voided[index_of(Field::layers_per_chunk)]) {
    job.reset(Field::mtp_per_chunk);
  }
}

void lay_out_cells(const Job& job, std::vector<Cell>& cells) {
  const auto stages = static_cast<int>(job.pp());
  const bool turns_back = job.is_v_shaped();
  cells.clear();
  for (int chunk = 0; chunk < job.vpp(); ++chunk) {
    for (int step = 0; step < stages; ++step) {
      cells.push_back({chunk, turns_back && chunk == 1 ? stages - 1 - step : step});
    }
  }
}

Check place_layers(const Job& job, std::vector<Cell>& cells) {
  const Count slots = job.layers() + job.mtp_layers();
  const bool stated = has_placement(job);
  // The embedding and the output may each have a chunk to themselves.
  if (job.pp() * job.vpp() > (stated ? kMostLayers + 2 : std::max<Count>(spread_slots(job), 1))) {
    return Problem{latest(job, {Field::pp, Field::vpp, Field::layers}), "more chunks than layers",
                   fmt::format("pp x vpp ({} x {}) is more than the {} layers; lower pp or vpp",
                               job.pp(), job.vpp(), slots)};
  }
  for (const Field field : kPlacementFields) {
    if (Check problem = check_grid(job, field)) return problem;
  }
  lay_out_cells(job, cells);
  if (Check problem = count_layers(job, cells)) return problem;
  for (Cell& cell : cells) {
    cell.full = job.recompute() == Recompute::full && !job.is_set(Field::full_recompute)
                    ? cell.size()
                    : std::min(cell.size(), recompute_count(job, job.full_recompute(), cell));
    cell.selective =
        job.recompute() == Recompute::selective && !job.is_set(Field::selective_recompute)
            ? cell.size()
            : recompute_count(job, job.selective_recompute(), cell);
    cell.selective = std::min(cell.selective, cell.size() - cell.full);
  }
  for (const Value& range : job.recompute_ranges().list()) {
    if (range["first"].number() + range["count"].number() > static_cast<double>(slots)) {
      return Problem{Field::recompute_ranges, "a range is past the last layer",
                     fmt::format("recompute_ranges: {} runs past the last layer, {}; shorten it",
                                 to_text(range), slots - 1)};
    }
  }
  return {};
}

std::vector<RecomputeRange> parse_ranges(const Job& job) {
  std::vector<RecomputeRange> ranges;
  for (const Value& range : job.recompute_ranges().list()) {
    ranges.push_back(
        {static_cast<int>(range["first"].number()), static_cast<int>(range["count"].number()),
         static_cast<Recompute>(check_value(Field::recompute, range["mode"]).number()),
         range["ops"].is_null() ? std::nullopt : std::optional(parse_recompute_ops(range["ops"]))});
  }
  return ranges;
}

Value to_grid(const Job& job, const std::vector<Cell>& cells, int Cell::*member) {
  std::vector<Value::List> rows(job.vpp(), Value::List(job.pp()));
  for (const Cell& cell : cells) rows[cell.chunk][cell.stage] = cell.*member;
  return Value::list_of(rows);
}

}  // namespace memest
