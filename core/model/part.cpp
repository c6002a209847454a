#include "model/part.hpp"

namespace memest {

Operations DescribedPart::stretch(Stretch wanted) const {
  const auto belongs = [&](const Operation& operation) { return operation.stretch == wanted; };
  const auto first = std::ranges::find_if(operations, belongs);
  return {first, std::find_if_not(first, operations.end(), belongs)};
}

const Operation* DescribedPart::find(Operation::Type type) const {
  const auto found = std::ranges::find(operations, type, &Operation::type);
  return found == operations.end() ? nullptr : &*found;
}

void Description::describe(DescribedPart& described, const Job& job, bool windowed, Record* record,
                           bool traces, Names& names) {
  DescribedPart::Basis& basis = described.basis;
  // A plugin's part may read what a record does not hold.
  if (record != nullptr || !described.entry->plugin_path.empty()) {
    basis.part = nullptr;
    return describe_anew(described, job, windowed, record, traces, names);
  }
  const auto holds_field = [&](const auto& read) { return job.number(read.first) == read.second; };
  const auto holds = [&](const auto& read) { return read.first(job) == read.second; };
  if (basis.part == described.part && basis.windowed == windowed &&
      std::ranges::all_of(basis.fields, holds_field) &&
      std::ranges::all_of(basis.quantities, holds)) {
    return;
  }
  Record reads;
  describe_anew(described, job, windowed, &reads, false, names);
  basis.part = described.part;
  basis.windowed = windowed;
  basis.fields.clear();
  basis.quantities.clear();
  for (std::size_t index = 0; index < kFieldCount; ++index) {
    const auto field = static_cast<Field>(index);
    if (reads.fields_read[index]) basis.fields.emplace_back(field, job.number(field));
  }
  for (const auto quantity : reads.quantities_read)
    basis.quantities.emplace_back(quantity, quantity(job));
}

void Description::describe_anew(DescribedPart& described, const Job& job, bool windowed,
                                Record* record, bool traces, Names& names) {
  described.operations.clear();
  described.tensors.clear();
  described.trace.clear();
  std::string* const outer_trace = record != nullptr ? record->trace : nullptr;
  if (record != nullptr) record->trace = traces ? &described.trace : nullptr;
  Description description(described, job, windowed, record, names);
  described.part->describe(description);
  described.read_carried_field = description.read_carried_field();
  if (record != nullptr) record->trace = outer_trace;
  // The tensors have stopped moving.
  std::span<const OwnTensor> left = described.tensors;
  for (auto operation = described.operations.begin(); !left.empty(); ++operation) {
    operation->tensors = left.first(operation->tensors.size());
    left = left.subspan(operation->tensors.size());
  }
}

double Description::property(std::string_view name) {
  const std::vector<Property>& known = described_.part->properties;
  const auto found = std::ranges::find(known, name, &Property::name);
  if (found == known.end()) refuse("the part declares no property {}", in_quotes(name));
  return property_at(found - known.begin());
}

double Description::property_at(std::size_t index) {
  const Property& property = described_.part->properties[index];
  std::optional<double>& value = properties_[index];
  if (!value)
    value = property.fallback ? (*property.fallback)(*this) : property.stated_default.number();
  if (is_traced()) note_read(property.name, *value);
  return *value;
}

void Description::add(const Operation& operation) {
  using Source = Operation::Source;
  Operation& added = described_.operations.emplace_back(operation);
  added.stretch = stretch_;
  if (added.type == Operation::Type::weights || added.is_detached) return;
  if (added.source == Source::previous) added.source = next_source_;
  next_source_ = Source::previous;
  if (added.type == Operation::Type::norm) next_source_ = Source::norm;
  if (added.type == Operation::Type::attention) next_source_ = Source::attention;
}

void Description::add(const OwnTensor& tensor) {
  if (described_.operations.empty())
    refuse("{} belongs to no operation; add that first", in_quotes(tensor.name));
  described_.tensors.push_back(tensor);
  std::span<const OwnTensor>& own = described_.operations.back().tensors;
  own = std::span(described_.tensors).last(own.size() + 1);
}

}  // namespace memest
