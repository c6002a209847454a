// Counts parameters, operation by operation. Every runtime shares these.

#include "model/parts/parts.hpp"
#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

using Kind = Parameter::Kind;

void whole_vector(Call& c, const char* name, double size) {
  c.parameter({name, size, size, Split::replicated, Kind::vector});
}

/// DeepSpeed gives every weight its place in flat buffers.
bool lacks_gradient(Call& c, const Operation& operation) {
  return (operation.is_detached || c.key().is_unread) && c.rules().is_eager() &&
         !c.scheme().traits.keeps_one_type;
}

void adapter_of(Call& c, const Operation& operation) {
  if (!has_adapter(c, operation)) return;
  const Shape shape = shape_of(c, operation);
  const double copies = operation.is_routed() ? c.experts() : 1;
  const bool is_whole = operation.cut == Cut::none && !operation.is_routed();
  const auto half = [&](const char* name, double count, double inputs, double outputs) {
    c.parameter({.name = name,
                 .count = copies * count,
                 .local = shape.copies * inputs * outputs,
                 .split = is_whole ? Split::replicated : operation.split,
                 .kind = Kind::adapter,
                 .trainable = !operation.is_frozen,
                 .inputs = inputs,
                 .outputs = outputs,
                 .lacks_gradient = lacks_gradient(c, operation)});
  };
  const double rank = c.lora_rank();
  half("LoRA A", rank * operation.inputs, shape.inputs, rank);
  half("LoRA B", rank * operation.outputs, rank, shape.outputs);
  if (!operation.is_routed() && c.dora())
    half("DoRA's magnitudes", operation.outputs, 1, shape.outputs);
}

void weights_of(Call& c, const Operation& operation) {
  const Shape shape = shape_of(c, operation);
  const double copies = operation.is_routed() ? c.experts() : 1;
  const bool is_whole = operation.cut == Cut::none && !operation.is_routed();
  const Split split = is_whole ? Split::replicated : operation.split;
  const auto vector = [&](const char* name) {
    c.parameter({.name = name,
                 .count = copies * operation.outputs,
                 .local = shape.copies * shape.outputs,
                 .split = split,
                 .kind = Kind::vector,
                 .trainable = !operation.is_frozen,
                 .lacks_gradient = lacks_gradient(c, operation)});
  };
  const auto matrix = [&](const char* name, Kind kind, double count, const Shape& local) {
    c.parameter({.name = name,
                 .count = count,
                 .local = local.weights(),
                 .split = split,
                 .kind = kind,
                 .trainable = !operation.is_frozen,
                 .inputs = local.inputs,
                 .outputs = local.outputs,
                 .lacks_gradient = lacks_gradient(c, operation)});
  };
  if (operation.type == Operation::Type::weights) return vector(operation.name);
  const double count = copies * operation.inputs * operation.outputs;
  if (operation.type == Operation::Type::table)
    return matrix(operation.name, Kind::table, count,
                  {.inputs = shape.outputs, .outputs = shape.inputs});
  const bool is_router = operation.type == Operation::Type::route;
  matrix(operation.name, is_router ? Kind::router : Kind::matrix, count, shape);
  if (operation.bias) vector(is_router ? "router bias" : "bias");
  adapter_of(c, operation);
}

void norm_weights(Call& c, const Operation& norm) {
  Operation vector{.type = Operation::Type::weights,
                   .name = norm.name,
                   .outputs = norm.inputs,
                   .is_detached = norm.is_detached};
  // Of an end whose copy is trained, only the vocabulary's matrix is.
  vector.is_frozen = c.job().original_bytes.has_value();
  if (has_weight(norm.norm)) weights_of(c, vector);
  vector.name = "norm bias";
  if (norm.norm == Norm::layer || norm.bias) weights_of(c, vector);
}

void count_all(Call& c, Operations operations) {
  for (const Operation& operation : operations) count_parameters(c, operation);
}

void attention_params(Call& c) {
  c.scaled(attention_scale(c), [&] { count_all(c, c.part(Part::Slots::attention).operations); });
}

void norm_params(Call& c) {
  for (const DescribedPart& part : c.kind().parts) {
    if (part.part->slots == Part::Slots::norm) count_all(c, part.operations);
  }
}

void mlp_params(Call& c) { count_all(c, c.part(Part::Slots::mlp).operations); }

void expert_params(Call& c) {
  const DescribedPart& experts = c.part(Part::Slots::experts);
  for (const Stretch stretch :
       {Stretch::router, Stretch::into_latent, Stretch::routed, Stretch::from_latent})
    count_all(c, experts.stretch(stretch));
}

void shared_expert_params(Call& c) {
  count_all(c, c.part(Part::Slots::experts).stretch(Stretch::shared));
}

void mtp_params(Call& c) { count_all(c, c.part(Part::Slots::mtp).operations); }

void part_params(Call& c) {
  if (c.priced_part() != nullptr) count_all(c, c.part(c.priced_part()->part->slots).operations);
}

void layer_params(Call& c) {
  if (c.key().mtp && c.mtp_shares_weights() && c.at(Where::layer) > c.layers()) return;
  if (c.key().mtp) c.include(Slot::mtp_params);
  if (prices_norms(c)) c.include(Slot::norm_params);
  for (const DescribedPart& part : c.kind().parts) {
    switch (part.part->slots) {
      case Part::Slots::attention: c.include(Slot::attn_params, part); break;
      case Part::Slots::mlp: c.include(Slot::ffn_params, part); break;
      case Part::Slots::part: c.include(Slot::part_params, part); break;
      case Part::Slots::experts:
        c.include(Slot::ffn_routed_params, part);
        c.include(Slot::ffn_shared_params, part);
        break;
      default: break;
    }
  }
}

// The two ends of a module are no layers, and have no parts.

void end_norm(Call& c, const char* name) { count_parameters(c, norm_over(c, name, c.hidden())); }

void end_matrix(Call& c, const char* name, double inputs, double outputs, bool bias = false) {
  weights_of(c, {.type = Operation::Type::linear,
                 .name = name,
                 .inputs = inputs,
                 .outputs = outputs,
                 .bias = bias});
}

Parameter vocabulary_matrix(Call& c, const char* name) {
  const double rows = c.vocab_rows() / c.vocab_ranks();
  const double width = embedding_width(c);
  return {.name = name,
          .count = c.vocab() * width,
          .local = rows * width,
          .split = Split::dense,
          .kind = Kind::table,
          .inputs = width,
          .outputs = rows};
}

/// What PEFT puts beside a vocabulary's matrix: the original of a trained copy, or an adapter.
void beside_vocabulary_matrix(Call& c, Bits name) {
  Parameter original = vocabulary_matrix(c, "frozen original");
  original.kind = Kind::original;
  original.trainable = false;
  if (c.job().original_bytes > 0) c.parameter(original);
  adapter_of(c, {.type = Operation::Type::linear,
                 .inputs = embedding_width(c),
                 .outputs = c.vocab(),
                 .targets = name});
}

void encoder_inputs(Call& c) {
  end_matrix(c, "patch embedding", c.patch_inputs(), c.hidden(), c.patch_bias());
  if (!c.class_token()) return;
  whole_vector(c, "class token", c.hidden());
  end_norm(c, "norm before the layers");
}

void projector_params(Call& c) {
  if (!c.end_parts().empty()) return;
  if (c.norms_per_layer() > 0) end_norm(c, "projector norm");
  const double input = c.hidden() * c.merged_patches();
  if (c.ffn() > 0) end_matrix(c, "projector's first matrix", input, c.ffn(), c.mlp_bias());
  end_matrix(c, "projector", c.ffn() > 0 ? c.ffn() : input, c.projected_width(), c.mlp_bias());
}

void embedding_params(Call& c) {
  if (c.role() == ModuleRole::encoder) {
    encoder_inputs(c);
  } else {
    c.parameter(vocabulary_matrix(c, "embedding"));
    beside_vocabulary_matrix(c, target::embed_tokens);
  }
  const double positions = c.learned_positions() * c.hidden();
  c.parameter({"position table", positions, positions, Split::replicated, Kind::table});
  if (embedding_width(c) != c.hidden())
    end_matrix(c, "projection from the embedding", embedding_width(c), c.hidden());
}

void output_params(Call& c) {
  if (c.role() == ModuleRole::projector) return projector_params(c);
  if (c.final_norm()) end_norm(c, "final norm");
  if (c.role() == ModuleRole::encoder) return;
  if (embedding_width(c) != c.hidden())
    end_matrix(c, "projection to the embedding", c.hidden(), embedding_width(c));
  if (c.job().has_value_head()) return whole_vector(c, "value head", embedding_width(c));
  beside_vocabulary_matrix(c, target::lm_head);
  if (c.output_bias())
    c.parameter(
        {"output bias", c.vocab(), c.vocab_rows() / c.vocab_ranks(), Split::dense, Kind::vector});
  Parameter matrix = vocabulary_matrix(c, "output matrix");
  if (c.tie_embeddings()) {
    // Counted with the embedding; a stage without that holds a copy of its own.
    matrix.count = 0;
    if (c.key().shares_embedding) return;
  }
  c.parameter(matrix);
}

}  // namespace

void count_parameters(Call& c, const Operation& operation) {
  switch (operation.type) {
    case Operation::Type::weights:
    case Operation::Type::table:
    case Operation::Type::linear:
    case Operation::Type::route: return weights_of(c, operation);
    case Operation::Type::norm: return norm_weights(c, operation);
    default: return;
  }
}

std::span<const Builtin> parameter_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(embedding_params, dense), MEMEST_BUILTIN(layer_params, dense),
      MEMEST_BUILTIN(output_params, dense),    MEMEST_BUILTIN(attention_params, dense),
      MEMEST_BUILTIN(norm_params, replicated), MEMEST_BUILTIN(mlp_params, dense),
      MEMEST_BUILTIN(expert_params, routed),   MEMEST_BUILTIN(shared_expert_params, shared),
      MEMEST_BUILTIN(mtp_params, dense),       MEMEST_BUILTIN(part_params, dense)};
  return builtins;
}

}  // namespace memest
