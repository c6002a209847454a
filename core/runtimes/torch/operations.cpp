#include "runtimes/torch/operations.hpp"

namespace memest::torch {
namespace {

/// peft runs an adapter in its own type, unless autocast narrows it.
void adapter(Call& c, const Linear& layer) {
  const double bytes =
      autocasts(c) || c.sharding() == Sharding::fsdp ? c.compute_bytes() : c.adapter_bytes();
  const double input_bytes = layer.reads_stream ? c.stream_bytes() : c.compute_bytes();
  const double input = layer.rows * layer.inputs * bytes;
  if (bytes != input_bytes || !layer.input_is_kept) c.saved("adapter input", input);
  c.backward(
      {{"gradient of the adapter's input",
        input + (bytes != input_bytes ? layer.rows * layer.inputs * input_bytes : 0)},
       {"gradients that wait", layer.pending + layer.rows * layer.outputs * c.compute_bytes()}});
  c.saved("adapter's low-rank activations", layer.rows * c.lora_rank() * bytes);
  const double output = layer.rows * layer.outputs * bytes;
  c.forward({{"outputs of the matrix and its adapter, and their sum",
              2 * output + layer.rows * layer.outputs * c.compute_bytes()}});
  backward_with_gradient(
      c, c.lora_rank() * (layer.inputs + layer.outputs),
      {{"gradients of the adapter's output", 2 * output},
       {"gradients that wait", layer.pending + layer.rows * layer.outputs * c.compute_bytes()}});
}

/// A norm written out in single operations, in fp32.
void rms_norm_steps(Call& c, const NormInput& input) {
  const double wide = input.rows * input.width * kFp32;
  const double narrow = input.rows * input.width * input.bytes;
  const bool upcasts = input.bytes != kFp32;
  if (upcasts || !input.is_kept) c.saved("norm input, fp32", wide, op::norm_input);
  // The gradient through the mean of squares takes four steps, while the direct one waits.
  c.backward({{"steps of the norm's gradient",
               (upcasts || input.is_kept || !input.is_stream ? 5 : 4) * wide}});
  c.saved("norm statistics", input.rows * kFp32, op::norm_input);
  const bool scales_wide = c.norm() == Norm::rms_fp32;
  if (scales_wide) c.saved("norm weight, fp32", input.width * kFp32);
  if (trains_all_weights(c))
    c.saved("normalised input", scales_wide ? wide : narrow, op::norm_input);
  c.backward(
      {{"gradients of the norm's output, input and weight", 3 * (scales_wide ? wide : narrow)}});
}

/// Tensors of the MLP's width that the activation keeps, its output aside.
double activation_keeps(Activation activation) {
  switch (activation) {
    case Activation::relu: return 0;  // it keeps its output
    case Activation::quick_gelu: return 2;
    case Activation::gelu_new: return 4;
    case Activation::gelu_fast: return 7;
    default: return 1;
  }
}

}  // namespace

void backward_with_gradient(Call& c, double weights, std::initializer_list<Temp> temps) {
  const std::size_t first = c.terms().size();
  c.backward(temps);
  const auto join = [&](const char* name, Life life, double bytes, Category category) {
    c.emit(name, life, weights * bytes, category, c.terms().size() > first);
  };
  if (c.sharding() == Sharding::fsdp) {
    // FSDP reduces a layer's gradients when its backward ends, and the root's at the very end.
    const bool in_layer = c.key().role == Role::layer;
    return join("whole gradients, before their reduction",
                in_layer ? Life::until_block_end : Life::until_chunk_end, c.compute_bytes(),
                Category::all_gather);
  }
  if (c.shard_gradients() || c.offload_params()) {
    return join("one weight's whole gradient", Life::backward_temp, c.gradient_bytes(),
                Category::all_gather);
  }
  join("gradients", Life::new_gradient, c.gradient_bytes(), Category::gradients);
}

void linear(Call& c, const Linear& layer) {
  const double weights = layer.copies * layer.inputs * layer.outputs;
  const double bytes = layer.is_routed ? expert_bytes(c) : c.compute_bytes();
  const double input = layer.rows * layer.inputs * bytes;
  const double output =
      layer.writes_stream && !autocasts(c) ? 0 : layer.rows * layer.outputs * bytes;
  const bool trains = trains_all_weights(c);
  const bool casts_weights =
      autocasts(c) && bytes < c.weight_bytes() && c.quantize() == Quantization::none;
  const bool casts_input = autocasts(c) && layer.reads_stream;
  if (casts_weights && trains) {
    backward_with_gradient(c, weights,
                           {{"a weight's gradient, before its cast", weights * c.compute_bytes()},
                            {"gradients that wait", layer.pending + input}});
  }
  if (casts_weights) c.saved("weights, cast", weights * c.compute_bytes());
  if (trains && (casts_input || !layer.input_is_kept)) {
    c.saved(layer.input_name, input / (layer.reads_stream ? c.sp() : 1),
            layer.reads_stream ? Bits{op::norm_output} : 0);
  }
  const Temp unpacked{"one matrix, dequantised",
                      c.quantize() == Quantization::none ? 0 : weights * c.compute_bytes()};
  c.forward({unpacked});
  backward_with_gradient(c, trains && !casts_weights ? weights : 0,
                         {{"gradients of a matmul's output and input", output + input},
                          {"gradients that wait", layer.pending},
                          {"a weight's gradient, before its cast",
                           trains && casts_weights ? weights * c.compute_bytes() : 0},
                          unpacked});
  if (has_adapter(c, layer.targets)) adapter(c, layer);
}

void norm(Call& c, const NormInput& input) {
  if (c.norm() != Norm::layer && !c.fused_norm()) return rms_norm_steps(c, input);
  const double size = input.rows * input.width * input.bytes;
  // The CPU's kernel keeps its statistics in the input's type.
  const double statistic = input.rows * (c.device().is_accelerator ? kFp32 : input.bytes);
  if (!input.is_kept) c.saved("norm input", size, op::norm_input);
  c.saved("norm statistics", (c.norm() == Norm::layer ? 2 : 1) * statistic, op::norm_input);
  c.backward({{"gradients of the norm's output and input", 2 * size}});
}

void mlp(Call& c, const Mlp& mlp) {
  const bool routed = mlp.experts > 0;
  const double inner = mlp.rows * mlp.width * (routed ? expert_bytes(c) : c.compute_bytes());
  const double outer = mlp.rows * c.hidden() * c.stream_bytes();
  const auto first = [&](double widths, Bits targets, bool input_is_kept, double pending) {
    linear(c, {routed ? "expert input" : "MLP input", mlp.rows, c.hidden(), widths * mlp.width,
               routed ? 0 : targets, !routed, input_is_kept, mlp.pending + pending,
               std::max(1.0, mlp.experts), false, routed});
  };
  const Bits rebuilt = op::ffn_act | (routed ? Bits{op::moe_act} : 0);
  const double kept = activation_keeps(c.activation()) * inner;
  if (!c.gated_mlp()) {
    first(1, target::up_proj, mlp.input_is_kept, 0);
    c.saved("activation input", kept > 0 || trains_all_weights(c) ? kept : inner);
    const double steps = activation_keeps(c.activation()) > 1 ? 3 : 2;
    c.backward(
        {{"gradients in the activation", steps * inner}, {"gradients that wait", mlp.pending}});
  } else {
    if (mlp.fused_gate) {
      first(2, target::gate_proj | target::up_proj, mlp.input_is_kept, 0);
      c.backward({{"gradients of the gate and up halves, and both joined", 4 * inner},
                  {"gradients that wait", mlp.pending}});
      c.saved("gate and up projections", kept + inner);
    } else {
      first(1, target::gate_proj, mlp.input_is_kept, outer);
      c.saved("gate projection", kept);
      first(1, target::up_proj, true, inner);
      c.saved("up projection", inner);
    }
    c.saved("activated gate", inner, rebuilt);
    c.backward({{"gradients of the product and its two factors", 3 * inner},
                {"gradients that wait", mlp.pending}});
  }
  const bool is_branch_end =
      !routed && c.hidden_dropout() == 0 && c.norms_per_layer() <= 2 && !c.post_norm();
  linear(c, {"input of the down projection", mlp.rows, mlp.width, c.hidden(),
             routed ? 0 : Bits{target::down_proj}, false, false, mlp.pending,
             std::max(1.0, mlp.experts), is_branch_end, routed});
}

}  // namespace memest::torch
