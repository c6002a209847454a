// From the final norm's output to the loss, for each objective and each kernel.

#include "runtimes/torch/operations.hpp"

namespace memest::torch {
namespace {

/// The rows that have logits.
double scored_rows(Call& c) {
  if (!c.job().is_set(Field::completion)) return c.tokens();
  return std::min(c.tokens(), c.micro_batch() * std::ceil((c.completion() + 1) / c.cp()));
}
double row_of_logits(Call& c) { return c.vocab_rows() / c.vocab_ranks(); }

/// Bytes of a logit as the objective reads it. Under autocast, accelerate widens a model's outputs.
double read_logit_bytes(Call& c) {
  if (c.job().is_set(Field::logit_bytes)) return c.logit_bytes();
  return c.autocast() ? kFp32 : c.compute_bytes();
}

void whole_output_matmul(Call& c) {
  const double width = embedding_width(c);
  const double columns = row_of_logits(c);
  if (!c.tie_embeddings() || !c.key().shares_embedding || !trains_all_weights(c)) {
    return linear(c, {.type = Operation::Type::linear,
                      .name = "output matrix",
                      .input_name = "output layer input",
                      .source = Operation::Source::norm,
                      .inputs = width,
                      .outputs = columns,
                      .targets = target::lm_head});
  }
  const double table = table_size(c);
  const double narrow = autocasts(c) ? table * c.compute_bytes() : 0;
  c.saved("weights, cast", narrow);
  c.saved("output layer input", c.tokens() * width * c.compute_bytes());
  backward_with_output_gradient(c, 1,
                                {{"gradients of a matmul's output and input",
                                  c.tokens() * (columns + width) * c.compute_bytes()}});
}

/// The matmul's gradients are those of the scored rows alone.
void output_matmul(Call& c) {
  const double share = scored_rows(c) / c.tokens();
  if (share == 1) return whole_output_matmul(c);
  const double input = scored_rows(c) * embedding_width(c) * c.compute_bytes();
  c.saved("weights, cast", autocasts(c) ? table_size(c) * c.compute_bytes() : 0);
  c.saved("output layer input", trains_all_weights(c) ? input : 0);
  backward_with_output_gradient(c, 1,
                                {{"gradients of a matmul's output and input",
                                  share * logits(c) * c.compute_bytes() + input}});
}

/// Liger's fused linear cross-entropy: the logits exist for one chunk of rows at a time, and the
/// gradients are made in forward.
void liger_loss(Call& c) {
  const double columns = row_of_logits(c);
  const double chunks = std::ceil(columns / c.hidden());
  const double rows =
      std::min(c.tokens(), std::exp2(std::ceil(std::log2(std::ceil(c.tokens() / chunks)))));
  const double table = trains_all_weights(c) ? table_size(c) : 0;
  backward_with_gradient(c, c.tie_embeddings() ? 0 : table, {});
  if (c.tie_embeddings())
    c.emit("the output layer's part of the tied gradient", Life::until_chunk_end,
           table * c.gradient_bytes());
  c.saved("gradients that the loss makes in forward", stream(c) + table * c.stream_bytes());
  c.forward({{"output layer input", stream(c)},
             {"one chunk of logits", rows * columns * c.compute_bytes()},
             {"one chunk's gradient of the output matrix", table * (c.compute_bytes() + kFp32)}});
}

/// TRL's chunked loss: each chunk is a checkpoint that multiplies in fp32. With no rows it is Cut
/// Cross Entropy, whose kernel never writes a logit.
void recomputed_loss(Call& c) {
  const double chunk = std::min(c.loss_rows(), scored_rows(c)) * row_of_logits(c) * kFp32;
  const double widened = chunk > 0 && c.weight_bytes() < kFp32 ? table_size(c) * kFp32 : 0;
  const double trained = trains_all_weights(c) ? 1 : 0;
  c.saved("output layer input", stream(c));
  backward_with_output_gradient(
      c, 1,
      {{"gradient of the output layer's input", stream(c)},
       {"the output matrix, fp32", widened},
       {"one chunk's gradient of the output matrix, fp32", trained * widened},
       {"one chunk's log-softmax, and the gradients of that and its logits", 3 * chunk}});
  c.forward({{"the output matrix, fp32", widened},
             {"one chunk's logits and log-softmax, and two steps to their entropy", 4 * chunk}});
}

void cross_entropy(Call& c) {
  const double narrow = scored_rows(c) * row_of_logits(c) * c.compute_bytes();
  const double wide = scored_rows(c) * row_of_logits(c) * kFp32;
  const double share =
      c.job().is_set(Field::loss_rows) ? std::min(1.0, c.loss_rows() / scored_rows(c)) : 1;
  if (c.loss() != Loss::unfused) {
    c.saved("logits", narrow);
    return c.backward(
        {{"gradient of the logits", c.loss() == Loss::compiled ? share * narrow : 0}});
  }
  c.saved("log-softmax of the logits, fp32", wide);
  c.forward({{"logits", share * narrow}, {"logits in fp32", narrow == wide ? 0 : share * wide}});
  c.backward({{"gradients of the log-softmax and the logits, fp32", 2 * share * wide}});
}

/// TRL takes each token's log-probability one sequence at a time, and logs their entropy.
void log_probabilities(Call& c) {
  constexpr double kEntropyRows = 128;
  const double bytes = read_logit_bytes(c);
  const double row = row_of_logits(c) * bytes;
  const double all = scored_rows(c) * row;
  const double shifted = all - c.micro_batch() * row;
  const double one_sequence = shifted / c.micro_batch();
  const bool is_widened = bytes > c.compute_bytes();
  const Temp narrow{"logits, before they are widened",
                    is_widened ? all / bytes * c.compute_bytes() : 0};
  if (c.job().only_infers) {
    return c.forward({{"logits", all},
                      is_widened && narrow.bytes > one_sequence
                          ? narrow
                          : Temp{"one sequence's log-softmax", one_sequence}});
  }
  if (bytes == kFp32) {
    c.saved("logits, fp32", all);
    c.forward({narrow});
    c.backward(
        {{"gradients of the logits, from their sums and from the chosen ones", 2 * shifted}});
  } else {
    c.backward({{"gradients of each sequence's logits, and those joined", 2 * shifted}});
    c.emit("logits", Life::until_forward_end, all);
    c.saved("log-softmax of the logits", shifted);
    c.backward({{"gradients of one sequence's log-softmax and logits", 2 * one_sequence}});
  }
  const bool compares_now = !generates(c.objective()) && c.reference_model() != Reference::none;
  c.forward({{"the reference's logits", compares_now ? all : 0},
             {"logits, copied for their entropy", c.micro_batch() > 1 ? shifted : 0},
             {"three steps to one chunk's entropy", 3 * std::min(kEntropyRows * row, shifted)}});
}

/// The loss reads one value for each token. A model that keeps its output layer makes logits too.
void values(Call& c) {
  c.saved("input of the value head", normed(c));
  if (c.job().has_value_head()) return;
  const double widened = c.logit_bytes() > c.compute_bytes() ? c.logit_bytes() : 0;
  c.forward({{"logits that nothing reads", logits(c) * (c.compute_bytes() + widened)}});
}

}  // namespace

void loss(Call& c) {
  if (c.job().is_critic || c.objective() == Objective::reward) return values(c);
  if (c.loss() == Loss::chunked)
    return c.job().is_set(Field::loss_rows) ? recomputed_loss(c) : liger_loss(c);
  output_matmul(c);
  if (c.logit_softcap())
    c.saved("soft-capped logits", scored_rows(c) * row_of_logits(c) * c.compute_bytes());
  scores_tokens(c.objective()) && c.loss() == Loss::unfused ? log_probabilities(c)
                                                            : cross_entropy(c);
}

}  // namespace memest::torch
