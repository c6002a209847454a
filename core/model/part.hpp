#pragma once

#include "job/field_reader.hpp"
#include "model/operation.hpp"
#include "model/property.hpp"

namespace memest {

/// A piece of a layer, such as attention or an MLP. It lists its operations, and all else follows
/// from those: parameters, adapters, FLOPs, what tp must divide, what recompute and offload drop.
struct Part {
  /// Which of the public slots price it. Any other part has `part.params` and `part.activations`.
  enum class Slots : std::uint8_t { norm, attention, mlp, experts, mtp, part };

  Slots slots = Slots::part;
  std::function<void(Description&)> describe;
  std::vector<Field> needs = {};  ///< Fields without which it cannot be described.
  Check (*check)(const Job&) = nullptr;
  /// Unrelated matrices read its input, so no kernel can fuse the norm before it into one.
  bool has_several_readers = false;
  std::vector<Property> properties = {};
  std::string description = {};
  std::string version = {};  ///< Of its plugin.
};
using NamedPart = Shelf<Part>::Entry;

/// A part's operations under one job, in forward order.
struct DescribedPart {
  const NamedPart* entry = nullptr;
  const Part* part = nullptr;
  std::vector<std::optional<double>> stated;  ///< For each of the part's properties.
  std::vector<Operation> operations;
  std::vector<OwnTensor> tensors;
  bool read_carried_field = false;
  std::string trace;  ///< What describing it read, where a slot is traced.

  /// What the operations came from. A search describes a part again only when that differs.
  struct Basis {
    const Part* part = nullptr;
    bool windowed = false;
    std::vector<std::pair<Field, double>> fields;
    std::vector<std::pair<double (*)(const Job&), double>> quantities;
  } basis;

  Operations stretch(Stretch wanted) const;
  /// The first operation of a type, or null.
  const Operation* find(Operation::Type type) const;
};

/// What a part reads the job through, and adds its operations to.
class Description : public FieldReader {
 public:
  /// Fills `described` from its part. With `windowed`, this layer uses the job's sliding window.
  static void describe(DescribedPart& described, const Job& job, bool windowed, Record* record,
                       bool traces, Names& names);

  double window() { return windowed_ ? sliding_window() : 0; }
  /// A property of the part: a number, or the index of a word. Throws for an unknown name.
  double property(std::string_view name);
  double property_at(std::size_t index);
  Names& names() { return names_; }
  std::size_t size() const { return described_.operations.size() + described_.tensors.size(); }

  /// The operations that follow belong to this stretch.
  void begin(Stretch stretch) { stretch_ = stretch; }
  void add(const Operation& operation);
  /// A tensor of the last operation. Throws if there is none.
  void add(const OwnTensor& tensor);

 private:
  static void describe_anew(DescribedPart& described, const Job& job, bool windowed, Record* record,
                            bool traces, Names& names);
  Description(DescribedPart& described, const Job& job, bool windowed, Record* record, Names& names)
      : FieldReader(job, record), described_(described), names_(names), windowed_(windowed) {}

  DescribedPart& described_;
  Names& names_;
  std::vector<std::optional<double>> properties_ = described_.stated;
  bool windowed_;
  Stretch stretch_ = Stretch::whole;
  Operation::Source next_source_ = Operation::Source::part_input;
};

}  // namespace memest
