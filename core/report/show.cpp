// What `memest show` prints, and the Evaluator's printing methods.

#include <iostream>
#include <sstream>

#include "report/files.hpp"
#include "report/plot/plot.hpp"
#include "report/report.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

std::string origin_of(const Module& module, Field field) {
  const Model& model = module.model();
  const Level level = module.job().level_of(field);
  for (std::size_t index = model.hooks().size(); index > 0; --index) {
    if (module.hook_changes()[index - 1][index_of(field)])
      return "hook " + model.hooks()[index - 1].id;
  }
  if (level == level::fallback) return "default";
  if (level == level::derived || level == level::unset) return "derived";
  const bool follows = std::ranges::any_of(model.spec().followers, [&](const Follower& each) {
    return each.field == field && each.level == level;
  });
  return follows || level == model.stated().level_of(field) ? model.spec().origin(field) : "a hook";
}

/// A name, its value and its origin, for each field that has a value.
std::vector<std::tuple<std::string, Value, std::string>> described_fields(Session& session) {
  const Engine& engine = session.engine();
  std::vector<std::tuple<std::string, Value, std::string>> fields;
  for (const Field field : all_fields()) {
    const Value& value = session.estimate().job[info(field).name];
    fields.emplace_back(info(field).name, value,
                        value.is_null() ? "unset" : origin_of(engine.decoder(), field));
  }
  for (const Extensions::OwnField& field : session.extensions().fields) {
    const auto is_listed = [&](const auto& row) { return std::get<0>(row) == field.name; };
    if (session.estimate().job[field.name].is_null() || !field.is_known()) continue;
    std::erase_if(fields, is_listed);
    std::string origin = "a plugin";
    for (const Setting& setting : engine.model().spec().plugin_settings) {
      if (fold_key(setting.name) == field.name) origin = setting.place;
    }
    fields.emplace_back(field.name, session.estimate().job[field.name], origin);
  }
  for (const Module& module : engine.earlier_modules()) {
    for (const Field field : all_fields()) {
      const bool is_stated = module.model().stated().is_stated(field);
      const bool is_own = is_stated || module.job().level_of(field) > level::format;
      if (!is_own && field != Field::seq && field != Field::freeze) continue;
      fields.emplace_back(module.model().spec().module_name + "." + info(field).name,
                          module.job().value(field), is_own ? origin_of(module, field) : "derived");
    }
  }
  return fields;
}

/// A slot's formulas, strongest first, as target, text and origin.
std::vector<Row> formulas_of(Session& session, Slot slot) {
  std::vector<Row> rows;
  const std::vector<Binding>& bindings = session.model().bindings()[slot];
  for (auto binding = bindings.rbegin(); binding != bindings.rend(); ++binding) {
    if (binding->origin == "census" && session.engine().job().census().is_null()) continue;
    rows.push_back(
        {binding->target, binding->text.empty() ? "(callback)" : binding->text, binding->origin});
  }
  if (rows.empty())
    rows.push_back(
        {info(slot).name, slot == Slot::micro_factor ? "(the schedule)" : "0", "built-in"});
  return rows;
}

char letter_of(LayerType type) {
  switch (type) {
    case LayerType::embedding: return 'E';
    case LayerType::no_recompute: return 'N';
    case LayerType::selective_recompute: return 'S';
    case LayerType::full_recompute: return 'F';
    case LayerType::output: break;
  }
  return 'O';
}

/// A chunk's blocks as runs: 1E 2F 1N.
std::vector<std::string> partition_of(const StageEstimate& stage, int chunk) {
  std::vector<std::pair<int, LayerType>> runs;
  for (const LayerEstimate& layer : stage.layer_log) {
    if (layer.chunk != chunk) continue;
    if (runs.empty() || runs.back().second != layer.type) runs.emplace_back(0, layer.type);
    ++runs.back().first;
  }
  std::vector<std::string> words;
  words.reserve(runs.size());
  for (const auto& [count, type] : runs)
    words.push_back(fmt::format("{}{}", count, letter_of(type)));
  return words;
}

/// Keeps one long cell from widening its whole column.
void push_row(std::vector<Row>& rows, Row row) {
  constexpr std::size_t kWidest = 28;
  if (row[2].size() > kWidest) row = {row[0], row[1], "", row[2] + "  " + row[3]};
  rows.push_back(std::move(row));
}

}  // namespace

ReportOptions with_details(Evaluator& evaluator, ReportOptions options) {
  options.details = details_of(session_of(evaluator).engine());
  return options;
}

Bytes Evaluator::estimate_peak(bool verbose, std::optional<int> stage) {
  if (verbose || stage)
    std::cout << run_table(estimate(), with_details(*this, {.verbose = verbose, .stage = stage}));
  return estimate().peak_bytes;
}

void Evaluator::plot(const std::string& path) { write_whole(path, plot_svg(*this)); }

void Evaluator::print_ccfg(std::ostream& out) {
  std::vector<Row> rows;
  for (const auto& [name, value, origin] : described_fields(*session_)) {
    push_row(rows, {"", name, value.is_null() ? "-" : to_text(value), origin});
  }
  out << "Fields\n" << columns(rows, "llll");
}

void Evaluator::print_ctx(std::ostream& out) {
  std::vector<Row> rows;
  for (const char* name :
       {"tokens", "stream_tokens", "seq_chunks", "vocab_rows", "expert_rows", "expert_dp",
        "dense_shard", "expert_shard", "vpp_less_mem", "swap_os", "dropless_tok_factor"}) {
    rows.push_back({"", name, to_text(get(name))});
  }
  out << "What formulas read besides\n" << columns(rows, "lll");
  print_node_eval(out << '\n');
}

void Evaluator::print_node_eval(std::ostream& out) {
  std::vector<Row> rows;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    for (const Row& row : formulas_of(*session_, static_cast<Slot>(slot)))
      push_row(rows, {"", row[0], row[1], row[2]});
  }
  out << "Formulas, the strongest of each slot first\n" << columns(rows, "llll");
}

void Evaluator::print_stages(std::ostream& out) {
  std::vector<Row> rows = {{"", "stage", "chunk", "in flight", "blocks"}};
  for (const StageEstimate& stage : estimate().stages) {
    for (int chunk = 0; chunk < std::ssize(stage.chunks); ++chunk) {
      rows.push_back({"", std::to_string(stage.stage), std::to_string(chunk),
                      std::to_string(stage.chunks[chunk].in_flight),
                      join(partition_of(stage, chunk), " ")});
    }
  }
  out << "Stages (E embedding; N, S, F layers with no, selective, full recompute; O output)\n"
      << columns(rows, "lrrrl");
}

std::string show_text(Evaluator& evaluator) {
  std::ostringstream out;
  evaluator.print_ccfg(out);
  evaluator.print_ctx(out << '\n');
  evaluator.print_stages(out << '\n');
  return out.str() + notes_text(evaluator.estimate());
}

Value show_document(Evaluator& evaluator) {
  Session& session = session_of(evaluator);
  Value::Map fields;
  for (const auto& [name, value, origin] : described_fields(session)) {
    fields.emplace_back(name, Value::Map{{"value", value}, {"origin", origin}});
  }
  Value::Map slots;
  for (std::size_t slot = 0; slot < kSlotCount; ++slot) {
    Value::List formulas;
    for (const Row& row : formulas_of(session, static_cast<Slot>(slot))) {
      formulas.emplace_back(
          Value::Map{{"target", row[0]}, {"formula", row[1]}, {"origin", row[2]}});
    }
    slots.emplace_back(kSlots[slot].name, formulas);
  }
  Value::List stages;
  for (const StageEstimate& stage : session.estimate().stages) {
    Value::List chunks;
    for (int chunk = 0; chunk < std::ssize(stage.chunks); ++chunk) {
      chunks.emplace_back(Value::Map{{"in_flight", stage.chunks[chunk].in_flight},
                                     {"blocks", Value::list_of(partition_of(stage, chunk))}});
    }
    stages.emplace_back(
        Value::Map{{"stage", stage.stage}, {"in_flight", stage.in_flight}, {"chunks", chunks}});
  }
  return Value::Map{{"schema", kSchema},
                    {"job", session.estimate().job},
                    {"fields", fields},
                    {"slots", slots},
                    {"stages", stages}};
}

}  // namespace memest
