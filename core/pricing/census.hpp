#pragma once

#include "pricing/call.hpp"

// Measured figures for a kind of block, in place of its formulas.

namespace memest {

/// Gives each layer the entry of the job's census that lists it.
void assign_measured_kinds(Job& job);

/// Why an entry does not hold for this job, as "was taken with ..."; empty if it does.
std::string census_mismatch(const Job& job, const Value& entry);

/// The entry for a block; null if there is none.
const Value& census_entry(const Job& job, const BlockKey& key);

/// Each prices a block from the job's census, or passes if that has no figures for it.
Outcome census_activations(Call& call);
Outcome census_parameters(Call& call);

/// The measured parameters of one layer; 0 if the entry has none.
double measured_parameters(const Value& entry);
/// Their name in a block whose formulas count otherwise.
constexpr std::string_view kMeasuredParameters = "measured parameters";

}  // namespace memest
