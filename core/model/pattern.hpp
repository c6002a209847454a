#pragma once

#include <deque>

#include "job/extensions.hpp"
#include "model/layer_kind.hpp"

namespace memest {

/// A model's layers under one job, as a pattern of kinds. It keeps its storage from one job to the
/// next, so the same job gives the same addresses.
class Pattern {
 public:
  explicit Pattern(const Extensions& extensions);

  /// Gives each layer its kind, and each kind its parts. The job must outlive the calls that
  /// follow.
  Check lay_out(const Job& job);
  /// Whether a part needs this field, and its kind lacks it.
  bool lacks(Field field) const;
  /// Lists the operations of a complete and valid job, and checks its degrees against them.
  Check describe(Record* record, bool traces);

  std::span<const LayerKind* const> kinds() const { return used_; }
  /// MTP layers count too.
  const LayerKind& kind_of(int layer) const { return *by_layer_[layer]; }
  /// The first layer from `layer` up to `end` that is of another kind; else `end`.
  int end_of_run(int layer, int end) const;
  /// The parts that follow the embedding, and those that come before the final norm.
  const LayerKind& after_embedding() const { return ends_[0]; }
  const LayerKind& before_output() const { return ends_[1]; }
  /// Whether a part takes this property from the job's `properties`.
  bool takes_property(std::string_view part, std::string_view name) const;
  /// A built-in part, for an MTP layer, or for a formula that prices a part that its block lacks.
  const DescribedPart& spare(Part::Slots slots, const Job& job, Record* record);

 private:
  /// What tells kinds apart.
  struct Variant {
    std::string_view name;
    const Extensions::OwnKind* assigned = nullptr;
    bool is_moe = false;
    bool windowed = false;
    const Job* edited = nullptr;  ///< The job that a user's code made for these layers.

    bool operator==(const Variant&) const = default;
  };
  struct Stored : LayerKind {
    Variant variant;
    std::optional<Job> own_job;
    Value definition;
  };
  /// All that the layout follows from. A search lays the layers out again only when this differs.
  struct Basis {
    std::array<double, 9> numbers{};
    std::array<Value, 5> trees;
    std::vector<std::uint8_t> assigned_kinds;
  };
  /// A part in a kind's list, with the properties that it has there.
  struct Listed {
    const NamedPart* entry;
    Value properties = {};
  };

  Variant variant_of(int layer) const;
  Check add_kind(const Variant& variant);
  bool keeps_basis(const Job& job);
  Check lay_out_anew();
  Check set_own_sizes(Stored& kind) const;
  const NamedPart* part_named(std::string_view name, const Stored& kind) const;
  Check list_stated_parts(const Stored& kind);
  Check list_parts(const Stored& kind);
  Check take_listed_parts(Stored& kind);
  Check check_properties() const;
  Check describe(Stored& kind, Record* record, bool traces);
  void list_usual_parts(const Job& job, bool is_moe);
  const NamedPart* builtin(Part::Slots slots, const Job& job) const;

  const Extensions& extensions_;
  const NamedPart* norm_;
  const NamedPart* attention_;
  const NamedPart* latent_attention_;
  const NamedPart* mlp_;
  const NamedPart* experts_;
  const NamedPart* mtp_;

  const Job* job_ = nullptr;
  std::optional<Basis> basis_;
  std::array<Stored, 2> ends_;
  std::deque<Stored> stored_;
  std::vector<const LayerKind*> used_;  // the first of `stored_`
  std::vector<const LayerKind*> by_layer_;
  std::vector<Listed> listed_;
  std::map<std::pair<Part::Slots, const Job*>, DescribedPart> spares_;
  Names names_;
};

}  // namespace memest
