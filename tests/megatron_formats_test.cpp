// The formats that hold Megatron's arguments under other names, and torchtitan's command line.
// Expected values follow each framework's own source, worked out by hand.

#include "support/recipes.hpp"

namespace memest::test {
namespace {

/// Options are written as on the command line; the result is the JSON report.
Value report_in(const Folder& folder, const std::string& words) {
  Words arguments = {"run", "--json", "--device", "H100"};
  for (const std::string& word : split(words)) arguments.push_back(word);
  const Finished finished = run_memest(arguments, folder.path());
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return parse(finished.out);
}

std::string refusal_in(const Folder& folder, const std::string& words) {
  Words arguments = {"run"};
  for (const std::string& word : split(words)) arguments.push_back(word);
  const Finished finished = run_memest(arguments, folder.path());
  CHECK(finished.status == 2);
  return finished.err;
}

void check_report(const Value& report, const std::string& fields) {
  const Value expected = parse("{ " + fields + " }");
  for (const auto& [name, value] : expected.map()) {
    INFO(name);
    CHECK(to_text(report["job"][name]) == to_text(value));
  }
  CHECK(to_text(report["warnings"]) == "[]");
}

const std::string kSizeFlags =
    " --num-layers 4 --hidden-size 64 --num-attention-heads 4 --vocab-size 1024 ";

const std::string kBridgeConfig = R"(_target_: megatron.bridge.training.config.ConfigContainer
model:
  _target_: megatron.bridge.models.gpt_provider.GPTModelProvider
  num_layers: 4
  hidden_size: 64
  ffn_hidden_size: 160
  num_attention_heads: 4
  num_query_groups: 2
  vocab_size: 1024
  seq_length: 8192
  position_embedding_type: rope
  normalization: RMSNorm
  gated_linear_unit: true
  activation_func: {_target_: torch.nn.functional.silu, _call_: false}
  attention_backend: {_target_: megatron.core.transformer.enums.AttnBackend, _args_: [3]}
  add_bias_linear: false
  share_embeddings_and_output_weights: false
  gradient_accumulation_fusion: false
  pipeline_model_parallel_size: 2
  pipeline_model_parallel_layout: [[embedding, decoder], [decoder, decoder, decoder, loss]]
  num_moe_experts: null
dataset: {seq_length: 128}
train: {micro_batch_size: 2, global_batch_size: 16}
ddp: {use_distributed_optimizer: true, data_parallel_sharding_strategy: optim_grads_params}
optimizer: {optimizer: adam, use_distributed_optimizer: false}
mixed_precision: {bf16: true, fp8_recipe: tensorwise, grad_reduce_in_fp32: false}
env_vars: {PYTORCH_CUDA_ALLOC_CONF: "expandable_segments:True"}
)";

TEST_CASE("Megatron-Bridge's saved config is read as Megatron's flags", "[megatron_formats]") {
  const Folder folder;
  folder.write("run_config.yaml", kBridgeConfig);
  const Value report = report_in(folder, "run_config.yaml --devices 4");
  check_report(report,
               "seq: 128, kv_heads: 2, dp: 2, micro_batches: 4, sharding: zero1, attention: eager, "
               "layers_per_chunk: [[1,3]], gradient_bytes: 2, fused_wgrad: false, fp8: none, "
               "allocator: expandable");
  // Two tables, then per layer q and o, k and v, the MLP and two norms, then the last norm.
  CHECK(to_number(report["parameters"]) ==
        2 * 1024 * 64 + 4 * (2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 160 + 2 * 64) + 64);
  check_report(
      report_in(folder, "run_config.yaml --devices 4 -- mixed_precision=bf16_with_mxfp8_mixed"),
      "fp8: mxfp8, fp8_weights: true, precision: mixed_bf16, gradient_bytes: 4");
}

TEST_CASE("Megatron-Bridge's CUDA graphs name their parts as saved", "[megatron_formats]") {
  const Folder folder;
  folder.write("c.yaml", kBridgeConfig);
  const std::string words =
      "c.yaml --devices 4 -- model.cuda_graph_impl=transformer_engine "
      "model.cuda_graph_modules=full ";
  CHECK(to_text(report_in(folder, words)["job"]["cuda_graphs"]) == "[layer]");
  CHECK(
      to_text(report_in(
          folder, words + R"(model.cuda_graph_scope=[{"_name_":"mlp"}])")["job"]["cuda_graphs"]) ==
      "[mlp]");
}

TEST_CASE("Messages name the file's own key and line", "[megatron_formats]") {
  const Folder folder;
  const auto with = [&](const std::string& line) {
    std::string text = kBridgeConfig;
    folder.write("c.yaml", text.replace(text.find("num_moe_experts: null"), 21, line));
    return std::string("c.yaml --devices 4");
  };
  CHECK_THAT(refusal_in(folder, with("num_moe_experts: many")),
             Contains("c.yaml:21 (num_moe_experts)"));
  CHECK_THAT(refusal_in(folder, with("sequence_parallel: maybe")),
             Contains("c.yaml:21 (sequence_parallel)") && Contains("true or false"));
  CHECK_THAT(to_text(report_in(folder, with("sequence_paralel: true"))["warnings"]),
             Contains("c.yaml:21") && Contains("'sequence_parallel'"));
  CHECK_THAT(to_text(report_in(folder, with("qk_l2_norm: true"))["unmodelled"]),
             Contains("qk_l2_norm: "));
}

TEST_CASE("A Python recipe is refused with what to pass instead", "[megatron_formats]") {
  const Folder folder;
  folder.write("recipe.py", "from megatron.bridge.recipes import llama\n");
  folder.write("registry.py", "from torchtitan.trainer import Trainer\n");
  folder.write("go.sh", "torchrun --nproc_per_node 8 run_recipe.py --recipe llama3_8b\n");
  CHECK_THAT(refusal_in(folder, "recipe.py"), Contains("run_config.yaml"));
  CHECK_THAT(refusal_in(folder, "go.sh"), Contains("run_config.yaml"));
  CHECK_THAT(refusal_in(folder, "registry.py"), Contains("--module M --config C"));
}

const std::string kNemoConfig = R"(trainer: {num_nodes: 2, devices: 4, precision: bf16}
model:
  micro_batch_size: 1
  global_batch_size: 16
  pipeline_model_parallel_size: 2
  virtual_pipeline_model_parallel_size: 2
  encoder_seq_length: 128
  max_position_embeddings: ${.encoder_seq_length}
  num_layers: 4
  hidden_size: 64
  ffn_hidden_size: ${multiply:3, ${.hidden_size}}
  num_attention_heads: 4
  override_vocab_size: 1024
  megatron_amp_O2: true
  fp8: false
  activation: fast-swiglu
  bias: false
  activations_checkpoint_granularity: selective
  activations_checkpoint_method: block
  activations_checkpoint_num_layers: 0
  optim: {name: mcore_distributed_optim, grad_sync_dtype: bf16}
)";

TEST_CASE("NeMo's names and references are resolved", "[megatron_formats]") {
  const Folder folder;
  folder.write("gpt.yaml", kNemoConfig);
  check_report(report_in(folder, "gpt.yaml"),
               "devices: 8, dp: 4, vpp: 2, ffn: 192, gated_mlp: true, mlp_bias: false, "
               "tie_embeddings: true, learned_positions: 128, recompute: selective, "
               "sharding: zero1, gradient_bytes: 2");
  folder.write("t5.yaml", "trainer: {devices: 8}\nmodel: {micro_batch_size: 1, encoder: {}}\n");
  CHECK_THAT(refusal_in(folder, "t5.yaml"), Contains("GPT-style"));
}

TEST_CASE("A plan is never written as flags for a file of keys", "[megatron_formats]") {
  const Folder folder;
  folder.write("gpt.yaml", kNemoConfig);
  folder.write("run_config.yaml", kBridgeConfig);
  for (const char* file : {"gpt.yaml", "run_config.yaml"}) {
    const Finished finished =
        run_memest({"search", file, "--devices", "4", "--device", "H100"}, folder.path());
    CHECK(finished.status == 0);
    CHECK_THAT(finished.out, !Contains("--tensor-model-parallel-size"));
  }
}

TEST_CASE("Primus follows extends, and takes variables from --env", "[megatron_formats]") {
  const Folder folder;
  folder.write("primus/configs/modules/megatron/pre.yaml",
               "{bf16: true, micro_batch_size: 2, recompute_granularity: full, img_h: 224}");
  folder.write("primus/configs/models/megatron/base.yaml",
               "{num_layers: 2, hidden_size: 64, num_attention_heads: 4, add_bias_linear: false}");
  folder.write("primus/configs/models/megatron/toy.yaml", "extends: [base.yaml]\nnum_layers: 4\n");
  folder.write("examples/toy.yaml", R"(modules:
  pre_trainer:
    framework: megatron
    config: pre.yaml
    model: ${MODEL:toy}.yaml
    overrides:
      seq_length: ${SEQ:128}
      tensor_model_parallel_size: ${TP}
      recompute_granularity: null
)");
  const std::string words = "examples/toy.yaml --devices 4 --set vocab=1024";
  check_report(report_in(folder, words + " --env TP=2"),
               "layers: 4, seq: 128, tp: 2, micro_batch: 2, recompute: none, mlp_bias: false");
  check_report(report_in(folder, words + " --env TP=1 --env MODEL=base --env SEQ=64"),
               "layers: 2, seq: 64");
  CHECK_THAT(refusal_in(folder, words), Contains("toy.yaml:8") && Contains("${TP}"));
}

TEST_CASE("FlagScale makes a flag of each leaf of its Hydra group", "[megatron_formats]") {
  const Folder folder;
  const std::string group = R"(
system: {precision: {bf16: true}, gradient_accumulation_fusion: false, save: "${experiment.out}"}
data: {tokenizer: {vocab_size: 1024}}
model: {hidden_size: 96, num_attention_heads: 4, seq_length: 128, swiglu: true, multiple_of: 64,
        hidden_dim_multiplier: 1.3, optimizer: {lr_scheduler: {lr: 0.1}}, num_layers: )";
  folder.write("train/small.yaml", group + "2}");
  folder.write("train/large.yaml", group + "6}");
  folder.write("train.yaml", R"(defaults: [_self_, {train: small}]
experiment:
  task: {type: train, backend: megatron}
  runner: {nnodes: 2}
  envs: {CUDA_VISIBLE_DEVICES: "0,1,2", PYTORCH_ALLOC_CONF: "expandable_segments:True"}
)");
  // Two thirds of 384 is 256; times 1.3 is 332, which rounds up to 384.
  check_report(report_in(folder, "train.yaml"),
               "layers: 2, ffn: 384, devices: 6, fused_wgrad: true, allocator: expandable");
  check_report(report_in(folder, "train.yaml -- train=large train.model.seq_length=64"),
               "layers: 6, seq: 64");
  check_report(report_in(folder, "train.yaml -- train=large"), "layers: 6");
  check_report(report_in(folder, "train/large.yaml --devices 2"), "layers: 6, dp: 2");
}

TEST_CASE("GPT-NeoX's files are read together", "[megatron_formats]") {
  const Folder folder;
  folder.write("model.yml", R"({
  "pipe_parallel_size": 0,  # none
  "model_parallel_size": 2, "num_layers": 4, "hidden_size": 96, "num_attention_heads": 4,
  "seq_length": 128, "pos_emb": "rotary", "activation": "swiglu", "intermediate_size": 500,
  "mlp_multiple_of": 32, "attention_config": [[["flash"], 4]], "no_weight_tying": True,
})");
  folder.write("train.yml", R"({"train_micro_batch_size_per_gpu": 2, "gas": 3,
  "zero_optimization": {"stage": 1}, "fp16": {"enabled": true}, "checkpoint_activations": true,
  "partition_activations": true})");
  folder.write("setup.yml", R"({"data_path": "data", "global_num_gpus": 8})");
  // A third of 500 is 166, which rounds up to 192.
  check_report(report_in(folder, "setup.yml model.yml train.yml --set vocab=1024"),
               "pp: 1, tp: 2, dp: 4, global_batch: 24, ffn: 192, attention: flash, "
               "tie_embeddings: false, precision: mixed_fp16, sharding: zero1, recompute: full, "
               "split_checkpoints: true, transformer_engine: false");
  CHECK_THAT(refusal_in(folder, "setup.yml"), Contains("does not recognise"));
  CHECK_THAT(refusal_in(folder, "model.yml absent.yml"), Contains("absent.yml"));
}

TEST_CASE("ms-swift's megatron has defaults of its own", "[megatron_formats]") {
  const RecipeFolder folder;
  const std::string command =
      "NNODES=2 NPROC_PER_NODE=2 megatron sft --model config.json --max_length 128 ";
  folder.write("plain.sh", command + "--sequence_parallel false --no_save_optim true\n");
  check_report(report_in(folder, "plain.sh"),
               "runtime: megatron, layers: 4, kv_heads: 2, ffn: 160, devices: 4, seq: 128, "
               "global_batch: 16, sharding: zero1, recompute: selective, loss: compiled, "
               "precision: mixed_bf16, gradient_bytes: 4, lora_rank: 0");
  CHECK_THAT(to_text(report_in(folder, "plain.sh")["assumptions"]), Contains("every sample"));
  folder.write("lora.sh", command +
                              "--tuner_type lora --recompute_granularity none "
                              "--gradient_accumulation_fusion false\n");
  check_report(report_in(folder, "lora.sh"), "lora_rank: 8, recompute: none, fused_wgrad: false");
  folder.write("unset.sh", command + "--tensor_model_parallel_size $TP\n");
  CHECK_THAT(refusal_in(folder, "unset.sh"), Contains("--env TP="));
}

TEST_CASE("slime packs its budget of tokens on each device", "[megatron_formats]") {
  const Folder folder;
  folder.write("models/toy.sh", R"sh(marks=(0 1 1 1)
printf -v FREQ "[%s]" "$(IFS=,; echo "${marks[*]}")"
MODEL_ARGS=(--num-experts 4 --moe-layer-freq "$FREQ")sh" +
                                    kSizeFlags + ")\n");
  folder.write("run.sh", R"sh(source "$(dirname "${BASH_SOURCE[0]}")/models/toy.sh"
JSON="{\"env_vars\": {\"LINK\": \"$(probe)\",
  \"PYTORCH_CUDA_ALLOC_CONF\": \"expandable_segments:True\"}}"
ray job submit --runtime-env-json="$JSON" -- python3 train.py ${MODEL_ARGS[@]} \
  --actor-num-gpus-per-node 4 --hf-checkpoint $ROOT/toy --rollout-batch-size 8 \
  --n-samples-per-prompt 4 --num-steps-per-rollout 2 --rollout-max-response-len 300 \
  --use-dynamic-batch-size --max-tokens-per-gpu 256 --context-parallel-size 2 \
  --sglang-mem-fraction-static 0.5 --eps-clip 0.2 "$@"
)sh");
  check_report(report_in(folder, "run.sh -- --colocate"),
               "seq: 512, micro_batch: 1, global_batch: 16, devices: 4, moe_layers: [0,1,1,1], "
               "sharding: zero1, precision: mixed_bf16, objective: grpo, rollout_fraction: 0.5, "
               "rollout_sleeps: true, allocator: expandable");
  // Without cp, the longest sample is above the budget.
  check_report(report_in(folder, "run.sh --cp 1 -- --loss-type sft_loss"),
               "seq: 300, objective: sft");
}

TEST_CASE("A list of layers in an array names no files", "[megatron_formats]") {
  const Folder folder;
  folder.write("run.sh", "N=3\nA=(--moe-layer-freq [0]*1+[1]*$N)\npython pretrain_gpt.py ${A[@]}" +
                             kSizeFlags + "--seq-length 128 --num-experts 4\n");
  check_report(report_in(folder, "run.sh --devices 1"), "moe_layers: [0,1,1,1]");
}

TEST_CASE("Pai's DeepSeek-V2 counts dense layers by --moe-layer-freq", "[megatron_formats]") {
  const Folder folder;
  const std::string flags = kSizeFlags + "--seq-length 128 --num-experts 4 --moe-layer-freq 1\n";
  folder.write("pai.sh", "python pretrain_deepseek.py" + flags);
  folder.write("plain.sh", "python pretrain_gpt.py" + flags);
  check_report(report_in(folder, "pai.sh --devices 1"), "dense_layers: 1");
  check_report(report_in(folder, "plain.sh --devices 1"), "dense_layers: 0");
}

TEST_CASE("A pattern that overrules --num-layers draws a warning", "[megatron_formats]") {
  CHECK_THAT(join(estimate_text(kSizeFlags.substr(1) + "--seq-length 128 "
                                                       "--hybrid-layer-pattern *-*-*",
                                "devices: 1")
                      .warnings),
             Contains("the pattern has 5 layers"));
}

TEST_CASE("The allocator follows PyTorch's variables", "[megatron_formats]") {
  const RecipeFolder folder;
  folder.write("run.sh", "python pretrain_gpt.py --seq-length 128" + kSizeFlags);
  const std::string words = "run.sh --devices 1 --env PYTORCH_NPU_ALLOC_CONF=";
  const Value both = report_in(folder, words + "max_split_size_mb:64,expandable_segments:True");
  check_report(both, "allocator: expandable");
  CHECK_THAT(to_text(both["assumptions"]), Contains("max_split_size_mb:64"));
  check_report(report_in(folder, words + "expandable_segments:False"), "allocator: caching");
  folder.write("axolotl.yaml", "{base_model: config.json, sequence_len: 64, micro_batch_size: 1}");
  check_report(report_in(folder, "axolotl.yaml"), "allocator: expandable");
  check_report(report_in(folder, "axolotl.yaml --env PYTORCH_ALLOC_CONF=max_split_size_mb:64"),
               "allocator: caching");
}

TEST_CASE("torchtitan's command line names a stock config", "[megatron_formats]") {
  const RecipeFolder folder;
  folder.write("run.sh",
               "PYTORCH_ALLOC_CONF=expandable_segments:True torchrun --nproc_per_node=16 "
               "-m torchtitan.train --module llama3 --config $CONFIG \"$@\"\n");
  check_report(report_in(folder, "run.sh --env CONFIG=llama3_70b"),
               "runtime: torchtitan, layers: 80, tp: 8, dp: 2, seq: 8192, micro_batch: 8, "
               "recompute: full, loss: chunked, loss_rows: 8192, allocator: expandable");
  // 16 ranks take 8192 tokens each, so 524288 are four rounds.
  check_report(report_in(folder,
                         "run.sh --env CONFIG=llama3_8b -- --training.max-context-length 4096 "
                         "--training.num_tokens_per_train_step 524288 activation-checkpoint:none"),
               "seq: 4096, micro_batch: 2, micro_batches: 4, recompute: none");
  check_report(report_in(folder,
                         "config.json run.sh --env CONFIG=mine -- "
                         "--parallelism.pipeline_parallel_degree 2 "
                         "--parallelism.num_pp_microbatches 6"),
               "layers: 4, pp: 2, seq: 2048, micro_batch: 8, micro_batches: 6");
  CHECK_THAT(refusal_in(folder, "run.sh --env CONFIG=llama3_8c"),
             Contains("did you mean 'llama3_8b'") && Contains("config.json"));
}

}  // namespace
TEST_CASE("Primus's adapters are priced where they are enabled", "[megatron_formats]") {
  const Folder folder;
  folder.write("toy.yaml", R"(modules:
  pre_trainer:
    framework: megatron
    overrides:
      {num_layers: 2, hidden_size: 64, num_attention_heads: 4, seq_length: 128, vocab_size: 1024,
       lora: {enabled: "${LORA}", dim: 4, alpha: 8, target_modules: [linear_proj]}}
)");
  const Value tuned = report_in(folder, "toy.yaml --devices 1 --env LORA=true");
  CHECK(to_number(tuned["trainable_parameters"]) == 2 * 4 * (64 + 64));
  check_report(tuned, "lora_rank: 4");
  check_report(report_in(folder, "toy.yaml --devices 1 --env LORA=false"), "lora_rank: 0");
}

TEST_CASE("the words after -- are further flags of a MODEL_ARGS file", "[megatron_formats]") {
  const Folder folder;
  folder.write("toy.yaml",
               "MODEL_ARGS: {--num-layers: 4, --hidden-size: 64, --num-attention-heads: 4, "
               "--vocab-size: 1024, --seq-length: 128}");
  const Value report = report_in(folder, "toy.yaml --devices 1 -- --seq-length 256 --swiglu");
  check_report(report, "seq: 256, gated_mlp: true");
  CHECK(to_text(report["unmodelled"]) == "[]");
  CHECK_THAT(refusal_in(folder, "toy.yaml --devices 1 -- --seq-length"),
             Contains("the words after --: --seq-length needs a value"));
}

TEST_CASE("a script that does not train as its flags suggest says so", "[megatron_formats]") {
  const Folder folder;
  const auto report_of = [&](const std::string& start) {
    folder.write("run.sh", "#!/bin/bash\n" + start + kSizeFlags + "--seq-length 128\n");
    return report_in(folder, "run.sh --devices 1");
  };
  CHECK_THAT(to_text(report_of("python tools/run_text_generation_server.py")["unmodelled"]),
             Contains("trains nothing"));
  CHECK_THAT(to_text(report_of("python train.py --model-provider llava_vlm")["unmodelled"]),
             Contains("the encoders"));
  CHECK_THAT(to_text(report_of("python pretrain_gpt.py --ai-framework mindspore")["unmodelled"]),
             Contains("MindSpore's own"));
  folder.write("run.sh", "#!/bin/bash\npython pretrain_gpt.py --seed 1\n" + kSizeFlags);
  CHECK_THAT(refusal_in(folder, "run.sh"), Contains("run.sh:3") && Contains("backslash"));
}

}  // namespace memest::test
