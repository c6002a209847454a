#include "job/quantities.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

double as_number(bool flag) { return flag ? 1 : 0; }

double dense_weight_divisor(const Job& job) { return job.number(Field::tp) * dense_shard(job); }
double expert_weight_divisor(const Job& job) { return job.number(Field::etp) * expert_shard(job); }
double dense_gradient_divisor(const Job& job) {
  return job.shard_gradients() ? dense_weight_divisor(job) : job.number(Field::tp);
}
double sharded_kinds(const Job& job) {
  if (job.sharding() == Sharding::none) return 0;
  return job.shard_gradients() ? 3 : 2;
}

constexpr const char* kDenseDivisor = "tp x dense_shard";

constexpr std::array kQuantities = {
    Quantity{"tokens", tokens, "Tokens that one device works on in one pass"},
    Quantity{"stream_tokens", stream_tokens, "Rows of the residual stream: tokens / sp"},
    Quantity{"seq_chunks", seq_chunks, "Pieces per sequence"},
    Quantity{"vocab_rows", vocab_rows, "The vocabulary with its padding"},
    Quantity{"expert_rows", expert_rows, "Rows that the busiest device's experts work on"},
    Quantity{"expert_dp", expert_dp, "Ranks that hold the same routed expert"},
    Quantity{"dense_shard", dense_shard, "Ranks that share out the state of a dense weight"},
    Quantity{"expert_shard", expert_shard, "The same for a routed expert"},
    Quantity{.name = "has_autograd",
             .read = has_autograd,
             .help = "1 where the runtime is eager PyTorch, which runs a model's own code",
             .first_minor = 1},
    Quantity{.name = "trains_weights",
             .read = [](const Job& job) { return as_number(job.trains_all_weights()); },
             .help = "1 where the model's own weights are trained",
             .first_minor = 1},
    Quantity{"sp", sp, "tp under sequence parallelism, else 1", Field::sequence_parallel,
             [](double ranks) { return Value(ranks > 1); }},
    Quantity{"n_ffMM", [](const Job& job) { return job.gated_mlp() ? 3.0 : 2.0; },
             "Matrices in an MLP: 2, or 3 with a gate", Field::gated_mlp,
             [](double count) { return count == 2 || count == 3 ? Value(count == 3) : Value(); }},
    Quantity{"has_fa",
             [](const Job& job) { return as_number(job.attention() != Attention::eager); },
             "Attention is fused", Field::attention,
             [](double fused) { return Value(fused != 0 ? "flash" : "eager"); }},
    Quantity{"has_op", [](const Job& job) { return as_number(job.sharding() != Sharding::none); },
             "State is sharded; setting it shards the weights too", Field::sharding,
             [](double sharded) { return Value(sharded != 0 ? "zero3" : "none"); }},
    Quantity{
        "shard_recompute_input",
        [](const Job& job) { return job.split_checkpoints() ? job.number(Field::tp) : sp(job); },
        "Ranks that a recomputed layer's input is split over", Field::split_checkpoints,
        [](double ranks) { return Value(ranks > 1); }},
    Quantity{"shard_output_activ", vocab_ranks, "Ranks that the logits are split over",
             Field::replicate_vocab, [](double ranks) { return Value(ranks <= 1); }},
    Quantity{"s_fa",
             [](const Job& job) {
               return job.number(Field::seq) /
                      (job.attention() == Attention::eager ? 1 : job.number(Field::heads));
             },
             "seq / heads with fused attention, else seq"},
    Quantity{"d_exp", expert_dp, "expert_dp"},
    Quantity{"n_attBMM", [](const Job&) { return 2.0; }, "Products in attention: 2"},
    Quantity{"n_ffBMM", [](const Job&) { return 0.0; },
             "0: n_ffMM counts an expert's matrices too"},
    Quantity{"n_attParamCast", [](const Job&) { return 0.0; },
             "0: no cast weight grows with the tokens"},
    Quantity{"n_ffParamCast", [](const Job&) { return 0.0; }, "The same"},
    Quantity{"n_softmax", [](const Job&) { return 1.0; }, "Softmaxes in attention: 1"},
    Quantity{"n_gather", [](const Job&) { return 4.0; }, "Tensor-parallel collectives a pass: 4"},
    Quantity{"n_dropout",
             [](const Job& job) {
               return 2 * as_number(job.hidden_dropout() > 0) +
                      as_number(job.attention_dropout() > 0);
             },
             "Dropout masks in a layer"},
    Quantity{"shard_p_os_non_exp", dense_weight_divisor, kDenseDivisor},
    Quantity{"shard_p_os_non_exp_partial", dense_weight_divisor, kDenseDivisor},
    Quantity{"shard_p_os_exp_partial", dense_weight_divisor, kDenseDivisor},
    Quantity{"shard_p_os_exp", expert_weight_divisor, "etp x expert_shard"},
    Quantity{"shard_embed", [](const Job& job) { return vocab_ranks(job) * dense_shard(job); },
             "Ranks that share out the embedding's state"},
    Quantity{"shard_grad_non_exp", dense_gradient_divisor, "Ranks that share out a dense gradient"},
    Quantity{"shard_grad_exp_partial", dense_gradient_divisor, "The same for a shared expert"},
    Quantity{"shard_grad_exp",
             [](const Job& job) {
               return job.shard_gradients() ? expert_weight_divisor(job) : job.number(Field::etp);
             },
             "The same for a routed expert"},
    Quantity{"comm_d_non_exp", sharded_kinds, "0 unsharded, 2 sharded, 3 with gradients too"},
    Quantity{"comm_d_exp", sharded_kinds, "The same"},
    Quantity{"comm_t", [](const Job& job) { return as_number(job.tp() > 1); }, "tp is above 1"},
    Quantity{"comm_cp", [](const Job& job) { return as_number(job.cp() > 1); }, "cp is above 1"},
    Quantity{"comm_ep", [](const Job& job) { return as_number(job.ep() > 1); }, "ep is above 1"},
};

}  // namespace

double balanced_expert_rows(const Job& job) {
  const double routed = stream_tokens(job) * job.number(Field::top_k);
  // Without sequence parallelism the tensor-parallel ranks hold the same tokens already.
  const double senders = job.sequence_parallel()
                             ? job.number(Field::etp)
                             : std::max(1.0, job.number(Field::etp) / job.number(Field::tp));
  if (job.dropless()) return std::ceil(routed * senders * job.dropless_tok_factor());
  const double experts = std::max(1.0, job.number(Field::experts));
  const double factor = job.capacity_factor() > 0 ? job.capacity_factor() : 1;
  return std::ceil(routed * factor / experts) * experts * senders;
}

double expert_rows(const Job& job) {
  const Value::List& counts = job.tokens_per_expert().list();
  if (counts.empty() || !job.dropless()) return balanced_expert_rows(job);
  // Experts go to ranks in consecutive blocks.
  const std::size_t block = std::max<std::size_t>(1, counts.size() / job.ep());
  double busiest = 0;
  double rows = 0;
  for (std::size_t expert = 0; expert < counts.size(); ++expert) {
    rows = (expert % block == 0 ? 0 : rows) + counts[expert].number();
    busiest = std::max(busiest, rows);
  }
  return std::ceil(busiest / job.number(Field::cp));
}

std::span<const Quantity> all_quantities() { return kQuantities; }

const Quantity* find_quantity(std::string_view name) {
  const std::string wanted = fold_key(name);
  for (const Quantity& quantity : kQuantities) {
    const std::string_view own = quantity.name;
    if (own.size() == wanted.size() && fold_key(own) == wanted) return &quantity;
  }
  return nullptr;
}

std::optional<std::pair<Field, Value>> resolve_setting(std::string_view name, const Value& value) {
  if (const std::optional<Field> field = find_field(name)) return std::pair(*field, value);
  const Quantity* quantity = find_quantity(name);
  if (quantity == nullptr) return std::nullopt;
  if (quantity->write == nullptr) {
    refuse("{} follows from other fields ({}); set those instead", quantity->name, quantity->help);
  }
  const std::optional<bool> flag = to_flag(value);
  const std::optional<double> number = flag ? as_number(*flag) : to_number(value);
  Value meaning = number ? quantity->write(*number) : Value();
  if (meaning.is_null()) {
    refuse("{} cannot be {}. It means: {}", quantity->name, in_quotes(to_text(value)),
           quantity->help);
  }
  return std::pair(quantity->field, std::move(meaning));
}

}  // namespace memest
