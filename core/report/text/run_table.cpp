// What `memest run` shows a person.

#include "estimate/summary.hpp"
#include "report/report.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

constexpr int kBarWidth = 20;

std::string size(Bytes bytes) { return format_size(static_cast<double>(bytes)); }

/// One unit for a whole table, so that its figures line up.
struct Unit {
  explicit Unit(Bytes largest) : is_gib(static_cast<double>(largest) >= kGiB) {}
  std::string operator()(Bytes bytes) const {
    return fmt::format("{:.{}f}", static_cast<double>(bytes) / (is_gib ? kGiB : kMiB),
                       is_gib ? 2 : 1);
  }
  const char* name() const { return is_gib ? "GiB" : "MiB"; }
  bool is_gib;
};

/// `#` up to capacity, which `|` marks, and `!` past it.
std::string bar(Bytes bytes, const Estimate& estimate) {
  const auto scale = static_cast<double>(
      std::max({estimate.required_bytes, estimate.capacity.value_or(0), Bytes{1}}));
  const auto cells = [&](Bytes amount) { return static_cast<double>(amount) / scale * kBarWidth; };
  const auto used = static_cast<std::size_t>(std::ceil(cells(bytes)));
  if (!estimate.capacity) return fmt::format("{:<{}}", std::string(used, '#'), kBarWidth);
  const auto room = static_cast<std::size_t>(cells(*estimate.capacity));
  const std::size_t over = bytes > *estimate.capacity ? std::max(used, room + 1) - room : 0;
  return fmt::format("{:.<{}}|{:<{}}", std::string(std::min(used, room), '#'), room,
                     std::string(over, '!'), kBarWidth - room);
}

std::string recompute_text(const StageEstimate& stage) {
  std::vector<std::string> parts;
  if (stage.full_recompute > 0) parts.push_back(fmt::format("{} full", stage.full_recompute));
  if (stage.selective_recompute > 0)
    parts.push_back(fmt::format("{} sel", stage.selective_recompute));
  return parts.empty() ? "-" : join(parts, " ");
}

std::string stage_rows(const Estimate& estimate) {
  const Unit unit(estimate.required_bytes);
  std::vector<Row> rows = {
      {"stage", "layers", "recompute", "in flight", "static", "dynamic", "peak", "needs",
       estimate.capacity ? fmt::format("of {} {}", unit(*estimate.capacity), unit.name())
                         : fmt::format("({})", unit.name())}};
  for (const StageEstimate& stage : estimate.stages) {
    const bool is_marked = stage.stage == estimate.peak_stage && estimate.stages.size() > 1;
    rows.push_back({std::to_string(stage.stage), layers_text(stage.layers, stage.mtp_layers),
                    recompute_text(stage), std::to_string(stage.in_flight),
                    unit(stage.static_bytes), unit(stage.dynamic_bytes), unit(stage.peak_bytes),
                    unit(stage.required_bytes),
                    bar(stage.required_bytes, estimate) + (is_marked ? " peak" : "")});
  }
  return columns(rows, "rrrrrrrrl");
}

std::string category_rows(const StageEstimate& stage) {
  const Unit unit(stage.peak_bytes);
  Breakdown parts = stage.breakdown;
  std::ranges::stable_sort(parts, std::greater(), &Breakdown::value_type::second);
  std::vector<Row> rows;
  for (const auto& [category, bytes] : parts) {
    if (unit(bytes) == unit(0)) continue;
    const double share = static_cast<double>(bytes) / static_cast<double>(stage.peak_bytes);
    rows.push_back({"", category, fmt::format("{} {}", unit(bytes), unit.name()),
                    fmt::format("{:.0f}%", 100 * share),
                    std::string(std::lround(2 * kBarWidth * share), '#')});
  }
  return fmt::format("\nStage {} peaks at {}, in {}:\n", stage.stage, size(stage.peak_bytes),
                     peak_place(stage.peak)) +
         columns(rows, "llrrl");
}

std::string phase_rows(const Estimate& estimate, const std::vector<PhaseEstimate>& phases) {
  if (phases.size() < 2) return "";
  const Unit unit(estimate.peak_bytes);
  std::vector<Row> rows;
  rows.reserve(phases.size());
  for (const PhaseEstimate& phase : phases) {
    rows.push_back(
        {"", phase.name, fmt::format("{} {}", unit(phase.peak_bytes), unit.name()),
         phase.cached_sequences
             ? fmt::format("the KV cache holds up to {} sequence{} of {} tokens",
                           *phase.cached_sequences, phase.cached_sequences == 1.0 ? "" : "s",
                           estimate.job["seq"].number())
             : ""});
  }
  return "\nThe phases of a step peak at:\n" + columns(rows, "llrl");
}

std::string overhead_line(const Details& details, int stage) {
  if (stage >= std::ssize(details.overheads) || details.overheads[stage].empty()) return "";
  std::vector<std::string> parts;
  for (const auto& [name, bytes] : details.overheads[stage])
    parts.push_back(fmt::format("{} {}", printable(name), size(bytes)));
  return wrapped("", fmt::format("Beyond its tensors it needs: {}.", join(parts, "; ")));
}

std::string host_line(const Estimate& estimate, const HostLoad& node) {
  if (estimate.host_bytes == 0) return "";
  const std::string whole =
      fmt::format(", and {} for a node of {}", size(node.bytes), node.devices);
  return fmt::format("The host holds {} more for each device{}.\n", size(estimate.host_bytes),
                     node.devices > 1 ? whole : "");
}

std::string layer_rows(const StageEstimate& stage) {
  static constexpr std::array modes = {"-", "none", "selective", "full", "-"};
  const Unit unit(0);
  std::vector<Row> rows = {{"", "chunk", "layer", "kind", "recompute", "static", "saved",
                            "in flight", "buffers", "dynamic", "backward"}};
  for (const LayerEstimate& layer : stage.layer_log) {
    rows.push_back({"", std::to_string(layer.chunk),
                    is_body(layer.type) ? std::to_string(layer.layer) : "-",
                    layer.module.empty() ? layer.kind : layer.module + " " + layer.kind,
                    modes[index_of(layer.type)], unit(layer.static_bytes), unit(layer.saved_bytes),
                    std::to_string(layer.in_flight), unit(layer.buffer_bytes),
                    unit(layer.dynamic_bytes), unit(layer.working_bytes)});
  }
  return fmt::format("\nLayers of stage {}, in MiB:\n", stage.stage) + columns(rows, "lrrllrrrrrr");
}

std::string listed(std::string_view label, const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items)
    text += wrapped(fmt::format("{:<12}", text.empty() ? label : ""), item);
  return text;
}

}  // namespace

std::string peak_place(const PeakMoment& peak) {
  std::string when = peak.phase == "loss" ? "the loss" : fmt::format("the {} phase", peak.phase);
  if (peak.phase == "optimizer") when = "the optimizer step";
  if (peak.phase == "forward" || peak.phase == "backward") {
    when = fmt::format("the {} pass of {}{}", peak.phase,
                       peak.block.starts_with("layer") ? "" : "the ", peak.block);
  }
  return when;
}

std::string verdict_line(const Estimate& estimate, bool colour) {
  const std::string who =
      estimate.stages.size() > 1 ? fmt::format("stage {}", estimate.required_stage) : "each device";
  static constexpr std::array limits = {"", "at most ", "at least ", "roughly "};
  const Bound bound = bound_of(estimate);
  std::string needs =
      fmt::format("{} needs {}{}", who, limits[index_of(bound)], size(estimate.required_bytes));
  if (estimate.capacity) needs += " of " + size(*estimate.capacity);
  if (estimate.required_range[0] != estimate.required_range[1]) {
    needs += fmt::format(" (likely range {} to {})", size(estimate.required_range[0]),
                         size(estimate.required_range[1]));
  }
  const auto say = [&](const char* word, Colour shade) {
    return fmt::format("{}: {}\n", coloured(word, colour ? shade : Colour::plain), needs);
  };
  for (const std::string& warning : estimate.warnings) {
    if (!warning.starts_with(kCannotRun)) continue;
    needs = fmt::format("{}. As priced, {}", printable(warning.substr(kCannotRun.size())), needs);
    return say("Cannot run", Colour::red);
  }
  const bool may_need_more = bound == Bound::lower || bound == Bound::unknown;
  const bool may_need_less = bound == Bound::upper || bound == Bound::unknown;
  switch (estimate.verdict) {
    case Verdict::fits:
      return may_need_more ? say("Fits, but for what is left out", Colour::yellow)
                           : say("Fits", Colour::green);
    case Verdict::tight:
      // The allocator empties its cache before it fails, which may be enough.
      return say(estimate.required_bytes > estimate.capacity ? "Tight, fits only at best"
                                                             : "Tight, may not fit",
                 Colour::yellow);
    case Verdict::exceeds:
      return say(may_need_less ? "Does not fit, but for what is left out" : "Does not fit",
                 Colour::red);
    default: return say("No verdict without --device", Colour::plain);
  }
}

std::string job_line(const Estimate& estimate) {
  const Value& job = estimate.job;
  std::vector<std::string> degrees;
  for (const char* degree : {"dp", "tp", "pp", "vpp", "cp", "ep"}) {
    if (job[degree].number() > 1)
      degrees.push_back(fmt::format("{} {}", degree, job[degree].number()));
  }
  if (job["pp"].number() > 1) degrees.push_back(job["schedule"].text());
  if (job["sharding"].text() != "none" && job["devices"].number() > 1)
    degrees.push_back(job["sharding"].text());
  std::string method = job["runtime"].text();
  if (job["objective"].text() != "sft" && job["objective"].is_text())
    method += ", " + job["objective"].text();
  if (job["lora_rank"].number() > 0)
    method += job["quantize"].text() == "none" ? ", LoRA" : ", QLoRA";
  std::string name = job["name"].is_null() ? job["model_type"].text() : job["name"].text();
  std::string device = job["device"].text();
  if (device.empty()) device = job["devices"].number() > 1 ? "devices" : "device";
  return wrapped(
      "",
      fmt::format("{} ({}) on {} {}{}{}; seq {}, batch {} x {}; {}", name.empty() ? "model" : name,
                  format_count(static_cast<double>(estimate.parameters)), job["devices"].number(),
                  device, degrees.empty() ? "" : ": ", join(degrees), job["seq"].number(),
                  job["micro_batch"].number(), job["micro_batches"].number(), method));
}

std::string notes_text(const Estimate& estimate) {
  std::vector<std::string> hooks;
  for (const AppliedHook& hook : estimate.hooks) {
    constexpr std::size_t kMostSlots = 6;
    std::string text = hook.id + (hook.version.empty() ? "" : " " + hook.version);
    if (!hook.module.empty()) text += " on " + hook.module;
    if (!hook.fields.empty()) text += "; sets " + join(hook.fields);
    if (!hook.slots.empty()) {
      text +=
          "; binds " + (hook.slots.size() > kMostSlots ? fmt::format("{} slots", hook.slots.size())
                                                       : join(hook.slots));
    }
    hooks.push_back(text);
  }
  if (hooks.empty()) hooks.emplace_back("none");
  // Plain defaults share a paragraph; the other assumptions are sentences.
  std::vector<std::string> defaults;
  std::vector<std::string> assumed;
  for (const std::string& item : estimate.assumptions) {
    const std::vector<std::string> words = split(item);
    const bool is_default = words.size() == 3 && words[1] == "=";
    (is_default ? defaults : assumed).push_back(is_default ? join(words, "") : item);
  }
  if (!defaults.empty()) assumed.insert(assumed.begin(), join(defaults));
  return "\n" + listed("Hooks", hooks) + listed("Assumed", assumed) +
         listed("Left out", estimate.unmodelled) +
         listed("Accuracy", {estimate.job["runtime"].text() + ": " + estimate.validation});
}

std::string run_table(const Estimate& estimate, const ReportOptions& options) {
  std::string text = verdict_line(estimate, options.colour) + job_line(estimate) + "\n" +
                     stage_rows(estimate) + phase_rows(estimate, options.details.phases) +
                     category_rows(stage_of(estimate, options.stage.value_or(estimate.peak_stage)));
  text += overhead_line(options.details, options.stage.value_or(estimate.peak_stage)) +
          host_line(estimate, options.details.node);
  if (estimate.step_seconds && estimate.job["device"].text() != "cpu")
    text += fmt::format("A step takes roughly {}.\n", format_seconds(*estimate.step_seconds));
  for (const StageEstimate& stage : estimate.stages) {
    if (options.lists_layers(stage.stage)) text += layer_rows(stage);
  }
  return text + notes_text(estimate);
}

std::string to_table(const Estimate& estimate) { return run_table(estimate, {}); }

}  // namespace memest
