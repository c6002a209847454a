#pragma once

#include "estimate/summary.hpp"
#include "evaluator/plugin_check.hpp"
#include "evaluator/session.hpp"

namespace memest {

struct ReportOptions {
  bool colour = false;
  bool verbose = false;      ///< Lists the layers of every stage.
  std::optional<int> stage;  ///< Details this stage, not the highest.
  Details details = {};

  bool lists_layers(int of_stage) const { return stage ? *stage == of_stage : verbose; }
};

/// The options, with the details of an evaluator's job.
ReportOptions with_details(Evaluator& evaluator, ReportOptions options);
std::string run_table(const Estimate& estimate, const ReportOptions& options);
Value run_document(const Estimate& estimate, const ReportOptions& options);

/// The parts of `run_table` that other commands share.
std::string verdict_line(const Estimate& estimate, bool colour);
std::string peak_place(const PeakMoment& peak);
std::string job_line(const Estimate& estimate);
std::string notes_text(const Estimate& estimate);

std::string show_text(Evaluator& evaluator);
Value show_document(Evaluator& evaluator);

/// Without `with_job`, says only what loads.
std::string plugins_text(const std::vector<Match>& matches, bool with_job);
Value plugins_document(const std::vector<Match>& matches, bool with_job);

std::string check_text(const PluginCheck& check);
Value check_document(const PluginCheck& check);

/// The reference page for fields, variables and slots, in Markdown.
std::string reference_text(PluginSet& plugins);
Value reference_document(PluginSet& plugins);

/// What `memest list` prints, for one of devices, formats and models.
Value list_document(const Registry& registry, std::string_view what);
std::string list_text(const Registry& registry, std::string_view what);

constexpr int kSchema = 1;

}  // namespace memest
