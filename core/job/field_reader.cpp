#include "job/field_reader.hpp"

namespace memest {

const char* keep_name(Names& names, std::string_view name) {
  const auto known = names.find(name);
  return (known != names.end() ? known : names.emplace(name).first)->c_str();
}

void FieldReader::note_read(std::string_view name, const Value& value) const {
  std::string& trace = *record_->trace;
  const std::string entry = fmt::format(" {}={}", name, to_text(value));
  if ((trace + " ").find(entry + " ") == std::string::npos) trace += entry;
}

void FieldReader::note_field(Field field) const {
  record_->fields_read.set(index_of(field));
  if (is_traced()) note_read(info(field).name, job_.value(field));
}

void FieldReader::note_quantity(const char* name, double (*quantity)(const Job&)) const {
  if (std::ranges::count(record_->quantities_read, quantity) == 0)
    record_->quantities_read.push_back(quantity);
  if (is_traced()) note_read(name, quantity(job_));
}

}  // namespace memest
