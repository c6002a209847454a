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

void FieldReader::note_number(const char* name, double value) const {
  if (is_traced()) note_read(name, value);
}

}  // namespace memest
