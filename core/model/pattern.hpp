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
  /// A built-in part, for an MTP layer, or for a formula that prices a part that its block lacks.
  const DescribedPart& spare(Part::Slots slots, const Job& job, Record* record);

 private:
  /// What tells kinds apart.
  struct Variant {
    std::string_view name;
    const Extensions::OwnKind* assigned = nullptr;
    bool is_moe = false;
    bool windowed = false;

    bool operator==(const Variant&) const = default;
  };
  struct Stored : LayerKind {
    Variant variant;
    std::optional<Job> own_job;
  };

  Variant variant_of(int layer) const;
  Check add_kind(const Variant& variant);
  Check set_own_sizes(Stored& kind, const Value& definition) const;
  Check list_parts(const Stored& kind, const Value& definition);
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
  std::deque<Stored> stored_;
  std::vector<const LayerKind*> used_;  // the first of `stored_`
  std::vector<const LayerKind*> by_layer_;
  std::vector<const NamedPart*> listed_;
  std::map<std::pair<Part::Slots, const Job*>, DescribedPart> spares_;
  Names names_;
};

}  // namespace memest
