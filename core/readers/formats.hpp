#pragma once

#include <string>
#include <vector>

#include "job/spec.hpp"
#include "readers/document.hpp"

namespace memest {

struct ReadOptions {
  std::string format;  ///< Forces the format; empty tells it from the content.
};

/// Adds one input to `spec`, over all before it. A folder stands for its config.json.
void read_file(const std::string& path, const ReadOptions& options, Spec& spec);
void read_text(const Source& source, const ReadOptions& options, Spec& spec);
void read_document(const Value& document, const std::string& name, const ReadOptions& options,
                   Spec& spec);

std::vector<std::string> format_names();

// One reader for each format. `path` is the file that the document came from.
void read_job_file(const Value& document, const std::string& path, Spec& spec);
void read_mindformers(const Value& document, const std::string& path, Spec& spec);
void read_hyperparallel(const Value& document, const std::string& path, Spec& spec);

}  // namespace memest
