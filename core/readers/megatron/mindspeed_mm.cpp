// MindSpeed-MM's model JSON: a language model, a vision encoder and a projector, each with
// Megatron's keys. The degrees other than pp, and the batch, are in the launch script.

#include "readers/builtin.hpp"

namespace memest {
namespace {

void read_sub_model_activation(const Section& keys, Spec& spec) {
  const Entry activation = keys["activation_func"];
  const std::string name = fold_key(activation.text());
  if (activation && find_choice(kActivations, name))
    return spec.set(Field::activation, name, activation.place());
  spec.imply(Field::activation, "gelu",
             activation ? activation.place() : "the default of activation_func");
}

/// `pipeline_num_layers` holds a count for each stage, or such a list for each chunk.
Entry read_sub_model_placement(const Section& keys, Spec& spec) {
  Entry entry = keys["pipeline_num_layers"];
  if (!entry) return entry;
  if (entry.value.list().empty()) {
    refuse("{}: must be a list of the layers on each stage, such as [16, 16]", entry.place());
  }
  if (!entry.value.list().front().is_list()) {
    entry = {Value::List{entry.value}, entry.place()};
  }
  spec.set(Field::layers_per_chunk, entry.value, entry.place());
  return entry;
}

}  // namespace

void read_mindspeed_mm(const Value& table, const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  if (!root["text_decoder"]) {
    refuse("{}: the model has no text_decoder; memest prices models that end in a language model",
           input.path);
  }
  apply_table(table, root, input.path);
  const Section decoder = root.section("text_decoder");
  read_sub_model_activation(decoder, spec);
  if (const Entry placement = read_sub_model_placement(decoder, spec)) {
    const Value::List& chunks = placement.value.list();
    decoder.set(Field::pp, chunks.front().list().size(), placement);
    decoder.set(Field::vpp, chunks.size(), placement);
  }
  const Section image = root.section("image_encoder");
  if (const Section encoder = image.section("vision_encoder"); !encoder.is_empty()) {
    read_sub_model_activation(encoder, spec.module("vision"));
    read_sub_model_placement(encoder, spec.module("vision"));
  }
  if (const Section projector = image.section("vision_projector"); !projector.is_empty())
    read_sub_model_activation(projector, spec.module("projector"));
  root.warn_of_unknown_keys();
}

}  // namespace memest
