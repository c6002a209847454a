#include "pricing/optimizer.hpp"

#include "pricing/shapes.hpp"
#include "pricing/state.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

using Of = OptimizerTensor::Of;

const Optimizer& optimizer_of(Call& c) {
  c.read(Field::optimizer);
  return c.job().optimizer();
}

double element_bytes(Call& c, const OptimizerTensor& tensor) {
  return tensor.bytes.evaluate([&](int id) { return read_variable(c, id); });
}

bool is_chosen(const Parameter& parameter, Of of) {
  if (!parameter.trainable) return false;
  const bool is_matrix =
      parameter.kind != Parameter::Kind::table && parameter.kind != Parameter::Kind::vector;
  if (of == Of::matrices || of == Of::largest_matrix) return is_matrix;
  return of != Of::others || !is_matrix;
}

/// For one weight, on one device.
double shaped_elements(const Parameter& parameter, const Expression& elements) {
  const double matrix = parameter.inputs * parameter.outputs;
  if (matrix == 0) return parameter.local;
  return parameter.local / matrix *
         elements.evaluate([&](int id) { return id == 0 ? parameter.outputs : parameter.inputs; });
}

/// `updated` is this rank's share of all the trained ones among `parameters`.
double elements_of(Call& c, const OptimizerTensor& tensor, const std::vector<Parameter>& parameters,
                   double updated) {
  if (!tensor.elements && tensor.of == Of::all) return updated;
  double elements = 0;
  for (const Parameter& parameter : parameters) {
    if (tensor.elements && is_chosen(parameter, tensor.of))
      elements += shaped_elements(parameter, *tensor.elements);
    if (!tensor.elements && is_chosen(parameter, Of::matrices))
      elements += parameter.local / (parameter.is_routed() ? c.expert_shard() : c.dense_shard());
  }
  if (tensor.elements) return elements;
  const double matrices = std::min(updated, elements);
  return tensor.of == Of::matrices ? matrices : updated - matrices;
}

/// The largest tensor is a rank's share of it. A matrix is one expert's, and whole over dp.
double largest_on_stage(Call& c, const OptimizerTensor& tensor) {
  double largest = 0;
  for (const BlockRun& run : c.stage()) {
    for (const Parameter& parameter : run.block->parameters) {
      if (!is_chosen(parameter, tensor.of)) continue;
      double elements = tensor.of == Of::largest ? parameter.local / c.dense_shard()
                                                 : parameter.inputs * parameter.outputs;
      if (tensor.elements) elements = shaped_elements(parameter, *tensor.elements);
      largest = std::max(largest, elements);
    }
  }
  return largest;
}

double bytes_on_stage(Call& c, const OptimizerTensor& tensor) {
  if (tensor.is_per_stage()) return largest_on_stage(c, tensor) * element_bytes(c, tensor);
  double elements = 0;
  for (const auto& [block, count] : c.stage()) {
    const auto [dense, experts] = parameter_groups(c, block->parameters);
    elements +=
        count * elements_of(c, tensor, block->parameters,
                            dense.trainable / dense.shard + experts.trainable / experts.shard);
  }
  return elements * element_bytes(c, tensor);
}

/// An offloaded optimizer steps on the host, and one in backward takes a weight at a time.
std::span<const OptimizerTensor> step_on_device(Call& c) {
  if (c.offload_optimizer()) return {};
  if (c.rules().is_eager() && c.optimizer_in_backward() && optimizer_step_bytes_per_element(c) > 0)
    return {};
  return optimizer_of(c).step;
}

}  // namespace

void optimizer_state(Call& c) {
  const auto [dense, experts] = trained_elements(c, true);
  const double updated =
      std::ceil((dense + experts) / (c.optimizer_spans_replicas() ? c.shard_replicas() : 1));
  const double moved = c.offload_optimizer() ? c.offload_fraction() : 0;
  const double idle =
      !c.offload_optimizer() && c.offload_idle_optimizer() ? c.offload_fraction() : 0;
  const auto state = [&](const char* name, double bytes) {
    c.emit(name, Life::held, bytes * (1 - moved - idle));
    c.emit(name, Life::between_steps, bytes * idle);
    c.emit(name, Life::on_host, bytes * (moved + idle));
  };
  state("master weights", updated * c.master_bytes());
  const Optimizer& optimizer = optimizer_of(c);
  for (const OptimizerTensor& tensor : optimizer.state) {
    if (tensor.is_per_stage()) continue;
    const double bytes = elements_of(c, tensor, c.parameters(), updated) * element_bytes(c, tensor);
    c.paged_optimizer() && tensor.is_paged ? c.emit(tensor.name.c_str(), Life::on_host, bytes)
                                           : state(tensor.name.c_str(), bytes);
  }
  if (optimizer.counts_steps && c.scheme().traits.counts_steps) {
    state("Adam's step counters", kFp32 * static_cast<double>(std::ranges::count(
                                              c.parameters(), true, &Parameter::trainable)));
  }
  if (c.scheme().traits.copies_gradients_in_pieces) return;
  c.emit("gradients in fp32, for the update", Life::between_steps,
         updated * (1 - moved) * c.gradient_copy_bytes(), Category::gradients);
}

void optimizer_stage_state(Call& c) {
  for (const OptimizerTensor& tensor : optimizer_of(c).state) {
    if (tensor.is_per_stage())
      c.emit(tensor.name.c_str(), Life::held, bytes_on_stage(c, tensor), Category::optimizer);
  }
}

void optimizer_step_tensors(Call& c) {
  for (const OptimizerTensor& tensor : step_on_device(c))
    c.emit(tensor.name.c_str(), Life::update_temp, bytes_on_stage(c, tensor));
}

void optimizer_temporaries(Call& c) {
  optimizer_stage_state(c);
  optimizer_step_tensors(c);
}

double optimizer_step_bytes(Call& c) {
  double bytes = 0;
  for (const OptimizerTensor& tensor : step_on_device(c)) bytes += bytes_on_stage(c, tensor);
  return bytes;
}

double optimizer_step_bytes_per_element(Call& c) {
  double bytes = 0;
  for (const OptimizerTensor& tensor : optimizer_of(c).step) {
    if (tensor.of != Of::all || tensor.elements) return 0;
    bytes += element_bytes(c, tensor);
  }
  return bytes;
}

}  // namespace memest
