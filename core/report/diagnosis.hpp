#pragma once

#include "diagnosis/diagnosis.hpp"

// What `diagnose` prints. The evaluator is the one that was diagnosed.

namespace memest {

/// Whole sentences, the outcome first.
std::vector<std::string> findings_of(Evaluator& evaluator, const Diagnosis& diagnosis);

std::string diagnosis_text(Evaluator& evaluator, const Diagnosis& diagnosis);
Value diagnosis_document(Evaluator& evaluator, const Diagnosis& diagnosis);

}  // namespace memest
