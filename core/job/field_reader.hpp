#pragma once

#include <bitset>
#include <set>

#include "job/quantities.hpp"
#include "job/spec.hpp"

namespace memest {

/// Keeps the names that hooks pass, which do not outlive their call.
using Names = std::set<std::string, std::less<>>;
const char* keep_name(Names& names, std::string_view name);

/// What is kept of an evaluation that will be reported. It costs time, so a search keeps none.
struct Record {
  std::bitset<kFieldCount> fields_read;
  std::vector<double (*)(const Job&)> quantities_read;
  Value::Map config_read;        ///< What plugins read of the input files, by path.
  std::string* trace = nullptr;  ///< Takes each name and value, while a traced formula runs.
  Names names;
  Notes notes;
};

/// How parts and formulas read a job. Counts come as doubles, so that products cannot wrap.
class FieldReader {
 public:
  FieldReader(const Job& job, Record* record) : job_(job), record_(record) {}

  [[gnu::always_inline]] double read(Field field) {
    if (is_carried(field)) read_carried_field_ = true;
    if (record_ != nullptr) [[unlikely]] {
      note_field(field);
    }
    // A formula counts sequences, where the user may count pairs.
    return field == Field::micro_batch ? job_.sequences() : job_.number(field);
  }
#define MEMEST_ACCESSOR(name, Type, ...)                                          \
  auto name() {                                                                   \
    using Result = std::conditional_t<std::is_same_v<Type, Count>, double, Type>; \
    return static_cast<Result>(read(Field::name));                                \
  }
  MEMEST_NUMBER_FIELDS(MEMEST_ACCESSOR)
#undef MEMEST_ACCESSOR

#define MEMEST_QUANTITY(name) \
  double name() { return noted(#name, memest::name); }
  MEMEST_QUANTITY(has_autograd)
  MEMEST_QUANTITY(tokens)
  MEMEST_QUANTITY(stream_tokens)
  MEMEST_QUANTITY(seq_chunks)
  MEMEST_QUANTITY(sp)
  MEMEST_QUANTITY(vocab_rows)
  MEMEST_QUANTITY(vocab_ranks)
  MEMEST_QUANTITY(expert_rows)
  MEMEST_QUANTITY(balanced_expert_rows)
  MEMEST_QUANTITY(dense_shard)
  MEMEST_QUANTITY(expert_shard)
#undef MEMEST_QUANTITY
  double read(const Quantity& quantity) { return noted(quantity.name, quantity.read); }

  const Job& job() const { return job_; }
  /// Null unless the evaluation will be reported.
  Record* record() const { return record_; }
  bool read_carried_field() const { return read_carried_field_; }
  bool is_traced() const { return record_ != nullptr && record_->trace != nullptr; }
  /// Only while `is_traced`.
  void note_read(std::string_view name, const Value& value) const;

 protected:
  const Job& job_;
  Record* record_;
  bool read_carried_field_ = false;

 private:
  // Out of line, so that the readers that call them stay small enough to be inlined.
  [[gnu::cold]] void note_field(Field field) const;
  [[gnu::cold]] void note_quantity(const char* name, double (*quantity)(const Job&)) const;
  [[gnu::always_inline]] double noted(const char* name, double (*quantity)(const Job&)) const {
    if (record_ != nullptr) [[unlikely]] {
      note_quantity(name, quantity);
    }
    return quantity(job_);
  }
};

}  // namespace memest
