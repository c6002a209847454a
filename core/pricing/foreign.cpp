// The terms of formulas from outside the core: expressions, plugins and users' functions.

#include "pricing/builtins.hpp"

namespace memest {
namespace {

constexpr const char* kCountsTwice = "reads micro_factor and also emits SAVED, which counts twice";

/// The `recompute_ops` and the `offload_ops` that reach the tensors of a slot.
std::pair<Bits, Bits> switches_of(Slot slot) {
  switch (slot) {
    case Slot::attn_qkv: return {op::mla_up_proj, offload::qkv_linear};
    case Slot::attn_score:
      return {op::core_attn | op::attn_inputs | op::softmax, offload::core_attn};
    case Slot::attn_proj: return {0, offload::attn_proj};
    case Slot::norm_activations: return {op::norm_input, offload::attn_norm | offload::mlp_norm};
    case Slot::ffn_activations: return {op::mlp | op::ffn_act, 0};
    case Slot::ffn_moe_activations:
      return {op::moe | op::moe_act | op::ffn_act, offload::expert_fc1 | offload::moe_act};
    case Slot::layer_activations:
    case Slot::part_activations: return {~Bits{0}, ~Bits{0}};
    default: return {};
  }
}

}  // namespace

int Call::at(Where where) {
  if (where == Where::micro_factor) {
    if (frame_.emitted_saved) fail(kCountsTwice);
    frame_.read_micro_factor = true;
    // A recomputed part is rebuilt for one micro-batch at a time.
    if (frame_.dropped) return 1;
  }
  block_.depends_on |= bit(where);
  return block_.position[index_of(where)];
}

const char* Call::lasting(std::string_view name) const {
  return record_ != nullptr ? keep_name(record_->names, name) : slot_name();
}

void Call::count_foreign(const char* name, Split split, double count) {
  double ranks = key().role == Role::layer ? job_.number(Field::tp) : memest::vocab_ranks(job_);
  if (split == Split::replicated) ranks = 1;
  if (split == Split::routed) ranks = job_.number(Field::ep) * job_.number(Field::etp);
  parameter({name, count, count / ranks, split});
}

Meaning Call::meaning_of_foreign(std::string_view name, std::optional<Meaning> stated) {
  const Meaning natural = info(frame_.binding->slot).natural;
  const Meaning meant = stated.value_or(natural);
  const bool states_time = meant.unit == Meaning::Unit::count && natural.is(Life::saved);
  if (meant.unit != natural.unit && !states_time)
    fail(fmt::format("{} has a class that does not belong in this slot", in_quotes(name)));
  if (key().role == Role::rank && !meant.is(Life::held) && !meant.is(Life::update_temp) &&
      !meant.is(Life::on_host) && !meant.is(Life::outside_pool))
    fail(fmt::format("{} must be HELD, STEP_TEMP, HOST or OUTSIDE_POOL in a rank slot",
                     in_quotes(name)));
  if (!frame_.read_micro_factor) {
    frame_.emitted_saved = frame_.emitted_saved || meant.is(Life::saved);
    return meant;
  }
  if (stated && stated->is(Life::saved)) fail(kCountsTwice);
  // The formula has multiplied already, so the host must not.
  if (!meant.is(Life::saved) && !(meant.is(Life::held) && natural.is(Life::saved))) return meant;
  return meaning::bytes(frame_.dropped ? Life::saved : Life::during_passes);
}

/// A plugin that binds a recompute mode has seen to that mode itself.
void Call::note_loose_tensor() {
  const Binding& binding = *frame_.binding;
  if (record_ == nullptr || binding.plugin_path.empty() || frame_.dropped || frame_.offloaded)
    return;
  const auto [ops, offloads] = switches_of(binding.slot);
  const auto note = [&](const char* setting) {
    add_once(
        record_->notes.unmodelled,
        fmt::format(
            "{}: the tensors that {} emits in {} belong to no operation, and are priced as kept",
            setting, binding.origin, binding.target));
  };
  if (recomputes(ops) && !binding.scope.recompute) note("selective recompute");
  if ((job_.offload_ops() & offloads) != 0) note("offload_ops");
}

void Call::emit_foreign(std::string_view name, std::optional<Meaning> stated, double size) {
  if (!is_size(size)) fail_size(std::string(name).c_str(), size);
  const Meaning meant = meaning_of_foreign(name, stated);
  if (meant.counts_parameters()) return count_foreign(lasting(name), meant.split, size);
  if (meant.unit == Meaning::Unit::count) return work(lasting(name), size);
  Life life = meant.life;
  if (life == Life::saved && size > 0 && !frame_.has_operation) note_loose_tensor();
  const bool is_temp = life == Life::forward_temp || life == Life::backward_temp;
  const bool joins =
      is_temp && frame_.operation_open && !block_.terms.empty() && block_.terms.back().life == life;
  if (is_temp && info(frame_.binding->slot).natural.is(Life::buffer))
    life = life == Life::forward_temp ? Life::forward_buffer : Life::backward_buffer;
  dropped_if(frame_.operation_is_rerun, [&] {
    offloaded_if(frame_.operation_is_offloaded,
                 [&] { emit_joining(lasting(name), life, size, joins); });
  });
  frame_.operation_open = is_temp && (joins || size > 0);
}

void Call::add_foreign(Operation operation) {
  const Meaning natural = info(frame_.binding->slot).natural;
  if (natural.counts_parameters()) return count_parameters(*this, operation);
  if (!natural.is(Life::saved))
    fail("an operation belongs in a slot of parameters or of activations");
  if (operation.flops > 0)
    work(operation.name, operation.flops * tokens() / (operation.cut == Cut::none ? 1 : tp()));
  if (operation.type != Operation::Type::kernel) rules().keep(*this, {&operation, 1});
  end_operation();
  frame_.has_operation = true;
  frame_.operation_is_rerun = recomputes(operation.rerun_by);
  frame_.operation_is_offloaded =
      rules().offloads_operations() && (offload_ops() & operation.offloaded_by) != 0;
}

}  // namespace memest
