// What PEFT's LoRA layers keep.

#include "runtimes/torch/operations.hpp"

namespace memest::torch {
namespace {

/// An adapter on stacked experts is added to their weights, which then take a gradient.
void merged_adapter(Call& c, const Operation& matrix, const Shape& shape) {
  const double merged = shape.weights() * c.compute_bytes();
  const double product = shape.weights() * (c.autocast() ? c.compute_bytes() : c.adapter_bytes());
  c.forward({{"the adapter's product, and that scaled", 2 * product}});
  backward_with_gradient(c, shape.copies * c.lora_rank() * (shape.inputs + shape.outputs),
                         {{"gradients of the merged weights and of the product", 2 * product}});
  c.saved(matrix.input_name, shape.rows * shape.inputs * element_bytes(c, true));
  c.saved("the experts' weights, with their adapters added", merged);
  c.forward({{"the adapter's product", merged},
             {"the experts' weights, dequantised", is_quantized(c, true) ? merged : 0}});
  c.backward({{"gradient of the merged weights", merged}});
}

/// DoRA divides by the norm of the adapted matrix, which it builds whole in each forward.
void magnitude(Call& c, const Shape& shape, double bytes) {
  const double outputs = shape.rows * shape.outputs;
  const double wide = shape.weights() * c.adapter_bytes();
  const bool repeats_matmul = c.lora_dropout() > 0;
  c.saved("DoRA: the matrix, for its second matmul", repeats_matmul ? shape.weights() * bytes : 0);
  c.forward({{"DoRA: an identity matrix", shape.inputs * shape.inputs * c.adapter_bytes()},
             {"DoRA: the adapter's product, and that scaled", 2 * shape.weights() * bytes},
             {"DoRA: the matrix, widened, and its sum with those", 2 * wide}});
  c.saved("DoRA: outputs of the matrix and of its adapter",
          outputs * (bytes + (repeats_matmul ? bytes : c.compute_bytes())));
  const Temp scaled{"DoRA: those outputs, scaled", 3 * outputs * c.adapter_bytes()};
  c.forward({scaled});
  c.backward({scaled});
}

}  // namespace

/// PEFT casts an adapter's input to the adapter's type, which autocast or FSDP may narrow again.
void adapter(Call& c, const Operation& matrix, const Shape& shape, Surroundings around) {
  if (matrix.is_routed()) return merged_adapter(c, matrix, shape);
  const bool is_gathered = c.scheme().traits.casts_whole_model;
  const bool is_narrowed = c.autocast() || autocasts(c) || is_gathered;
  const double bytes = is_narrowed ? c.compute_bytes() : c.adapter_bytes();
  const double input_bytes = reads_norm(matrix) ? c.stream_bytes() : c.compute_bytes();
  const double inputs = shape.rows * shape.inputs;
  const double outputs = shape.rows * shape.outputs;
  const bool is_recast = !is_gathered && bytes < c.adapter_bytes();
  const bool casts = bytes != input_bytes || is_recast;
  const bool drops = c.lora_dropout() > 0;
  const double weights = c.lora_rank() * (shape.inputs + shape.outputs);
  if (is_recast) c.saved("adapter weights, cast", weights * bytes);
  const Temp waiting{"gradients that wait", around.waiting + outputs * c.compute_bytes()};
  if (drops) {
    // The CPU has no fused dropout, and keeps its noise in the input's type.
    const double wide = is_gathered ? bytes : c.adapter_bytes();
    c.saved("adapter's dropout mask", inputs * (c.device().is_accelerator ? c.mask_bytes() : wide));
    c.backward({{"gradients around the adapter's dropout", 2 * inputs * wide}, waiting});
  }
  if (casts || drops || !around.input_is_kept) c.saved("adapter input", inputs * bytes);
  if (drops && is_recast)
    c.forward({{"adapter input, widened, and that dropped", 2 * inputs * c.adapter_bytes()}});
  c.backward(
      {{"gradient of the adapter's input", inputs * (bytes + (casts ? input_bytes : 0))}, waiting});
  c.saved("adapter's low-rank activations", shape.rows * c.lora_rank() * bytes);
  c.forward({{"outputs of the matrix and its adapter, and their sum",
              outputs * (2 * bytes + c.compute_bytes())}});
  backward_with_gradient(c, weights,
                         {{"gradients of the adapter's output", 2 * outputs * bytes}, waiting});
  if (c.dora()) magnitude(c, shape, bytes);
}

}  // namespace memest::torch
