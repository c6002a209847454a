#include "readers/formats.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr const char* kSmallSizes = R"(
hidden_size: 64
intermediate_size: 160
num_hidden_layers: 4
num_attention_heads: 4
num_key_value_heads: 2
vocab_size: 1000
)";

Value small_config(const std::string& keys) {
  return merged(parse(kSmallSizes), parse("{ " + keys + " }"));
}

Spec spec_of(const Value& config) {
  Spec spec(builtin_registry());
  read_document(config, "config.json", {}, spec);
  return spec;
}

Job small_job(const std::string& keys) { return spec_of(small_config(keys)).job(); }

std::vector<int> marked_layers(const Job& job, bool (Job::*is_marked)(Count) const) {
  std::vector<int> layers;
  for (int layer = 0; layer < job.layers(); ++layer) {
    if ((job.*is_marked)(layer)) layers.push_back(layer);
  }
  return layers;
}

constexpr const char* kMindSpeedModel = R"(
model_id: small_vl
image_encoder:
  vision_encoder: {num_layers: 2, pipeline_num_layers: [2, 0], hidden_size: 32, ffn_hidden_size: 48,
                   num_attention_heads: 2, patch_size: 4, spatial_merge_size: 2, freeze: true}
  vision_projector: {model_id: lnmlp, input_size: 32, ffn_hidden_size: 128, hidden_size: 64}
text_decoder: {num_layers: 4, pipeline_num_layers: [1, 3], hidden_size: 64, ffn_hidden_size: 160,
               num_attention_heads: 4, vocab_size: 1000, seq_length: 2048, bf16: true}
audio_encoder: {num_layers: 2}
text_encoder: null
)";

}  // namespace

TEST_CASE("a bare model type has the size of its class's defaults", "[hugging_face]") {
  // Counted by transformers 5.17 on the meta device.
  const auto [type, parameters] = GENERATE(table<const char*, std::int64_t>({
      {"llama", 6738415616},        {"mixtral", 46702792704},      {"qwen3", 12049461248},
      {"qwen3_moe", 15350731776},   {"deepseek_v3", 671026404352}, {"kimi_k2", 671026404352},
      {"gpt_oss", 116829156672},    {"mistral", 7241732096},       {"gpt2", 124439808},
      {"gpt_neox", 20554567680},    {"phi3", 3821079552},          {"qwen2_moe", 14315784192},
      {"deepseek_v2", 38612307968}, {"gemma", 8537680896},         {"gemma2", 2614341888},
      {"gemma3_text", 2628658432},  {"llava", 7062902784},         {"qwen2", 12049846272},
      {"starcoder2", 3030371328},   {"olmo2", 6888624128},         {"phi", 1418270720},
      {"qwen2_5_vl", 75789228800},  {"glm4_moe", 103481200640},    {"opt", 125239296},
      {"falcon", 6921720704},       {"olmoe", 13361612800},        {"granite", 6738415616},
  }));
  CAPTURE(type);
  CHECK(estimate_text(fmt::format("model_type: {}", type), "seq: 1024").parameters == parameters);
}

TEST_CASE("a key counts only in the families that read it", "[hugging_face]") {
  const auto count = [](const std::string& keys) {
    return estimate_text(to_text(small_config(keys)), "seq: 128").parameters;
  };
  const std::int64_t plain = 2 * 64000 + 4 * (2 * 64 * 64 + 2 * 64 * 32 + 3 * 64 * 160 + 128) + 64;
  CHECK(count("model_type: llama") == plain);
  CHECK(count("model_type: llama, tie_word_embeddings: true") == plain - 64000);
  CHECK(count("model_type: llama, attention_bias: true") == plain + 768);
  CHECK(count("model_type: mistral, attention_bias: true") == plain);
  CHECK(count("model_type: qwen2, attention_bias: false") == plain + 512);
  CHECK(count("architectures: [Qwen2ForCausalLM]") == plain + 512);
}

TEST_CASE("null turns off what an absent key leaves on", "[hugging_face]") {
  CHECK(small_job("model_type: mistral").sliding_window() == 4096);
  CHECK(small_job("model_type: mistral, sliding_window: null").sliding_window() == 0);
  CHECK(small_job("model_type: deepseek_v3").q_lora_rank() == 1536);
  CHECK(small_job("model_type: kimi_k2, q_lora_rank: null").q_lora_rank() == 0);
  CHECK(small_job("model_type: gemma2").logit_softcap());
  CHECK_FALSE(small_job("model_type: gemma2, final_logit_softcapping: null").logit_softcap());
}

TEST_CASE("each family marks its own layers", "[hugging_face]") {
  using Layers = std::vector<int>;
  const auto windowed = [](const std::string& keys) {
    return marked_layers(small_job(keys), &Job::is_windowed_layer);
  };
  CHECK(windowed("model_type: mistral") == Layers{0, 1, 2, 3});
  CHECK(windowed("model_type: gemma2") == Layers{0, 2});
  CHECK(windowed("model_type: gemma3_text, sliding_window_pattern: 3") == Layers{0, 1, 3});
  CHECK(windowed("model_type: qwen2, max_window_layers: 1").empty());
  CHECK(windowed("model_type: qwen2, use_sliding_window: true").empty());
  CHECK(windowed("model_type: qwen3, use_sliding_window: true, max_window_layers: 2") ==
        Layers{2, 3});
  CHECK(windowed("model_type: gemma2, layer_types: [full_attention, sliding_attention, "
                 "full_attention, full_attention]") == Layers{1});
  CHECK(small_job("model_type: gemma3_text").rotary_tables() == 1);
  CHECK(small_job("model_type: gemma3_text, sliding_window_pattern: 2").rotary_tables() == 2);
  CHECK(marked_layers(
            small_job("model_type: qwen3_moe, decoder_sparse_step: 2, mlp_only_layers: [1]"),
            &Job::is_moe_layer) == Layers{3});
}

TEST_CASE("a model that is stored quantised stays so under LoRA", "[hugging_face]") {
  const auto job_with = [](const std::string& stored, const std::string& set) {
    return estimate_text(
               to_text(small_config("model_type: llama, quantization_config: {" + stored + "}")),
               set)
        .job;
  };
  const std::string bnb = "quant_method: bitsandbytes, load_in_4bit: true";
  CHECK(job_with(bnb, "lora_rank: 4")["quantize"] == "nf4");
  CHECK(job_with(bnb, "lora_rank: 4")["quantized_bytes"] == 0.5 + 4.0 / 64);
  CHECK(job_with(bnb, "lora_rank: 4, quantize: none")["quantize"] == "none");
  CHECK(job_with(bnb, "seq: 16")["quantize"] == "none");
  CHECK(job_with("quant_method: gptq, bits: 4", "lora_rank: 4")["quantize"] == "int4");
  CHECK_THAT(
      join(spec_of(small_config("model_type: llama, quantization_config: {quant_method: awq, "
                                "modules_to_not_convert: [mlp]}"))
               .notes.unmodelled),
      Contains("excludes") && Contains("(adds memory)"));
  CHECK(job_with("quant_method: fp8", "lora_rank: 4")["quantize"] == "none");
}

TEST_CASE("a config lists what is not priced, and names a bad key", "[hugging_face]") {
  const Notes notes =
      spec_of(
          small_config("model_type: qwen3_moe, quantization_config: {bits: 4}, hidden_act: mish, "
                       "router_jitter_noise: 0.1, output_router_logits: false"))
          .notes;
  CHECK(notes.unmodelled.size() == 3);
  CHECK_THAT(join(notes.unmodelled),
             Contains("quantization_config") && Contains("mish") && Contains("jitter"));
  const Spec deep = spec_of(small_config("model_type: glm4_moe, num_nextn_predict_layers: 1"));
  CHECK(deep.job().mtp_layers() == 0);
  CHECK_THAT(join(deep.notes.assumptions), Contains("MTP"));
  CHECK_THROWS_WITH(small_job("model_type: llama, hidden_size: wide"), Contains("hidden_size"));
  CHECK_THROWS_WITH(small_job("model_type: qwen3_moe, decoder_sparse_step: 0"),
                    Contains("decoder_sparse_step"));
}

TEST_CASE("an unknown model type needs a plugin", "[hugging_face]") {
  const std::string type = GENERATE("mamba9", "common", "clip_vision_model");
  const Value config = small_config("model_type: " + type);
  CHECK(spec_of(config).job().hidden() == 64);
  CHECK_THROWS_WITH(estimate_text(to_text(config)), Contains(type) && Contains("plugin"));
  CHECK_THROWS_WITH(estimate_text("model_type: " + type), Contains(type) && Contains("plugin"));
}

TEST_CASE("a config keeps the runtime of an earlier file", "[hugging_face]") {
  CHECK(small_job("model_type: llama").text(Field::runtime) == "transformers");
  Spec spec = spec_of(parse("{memest: 1, runtime: megatron}"));
  read_document(small_config("model_type: llama"), "config.json", {}, spec);
  CHECK(spec.job().text(Field::runtime) == "megatron");
}

TEST_CASE("a multimodal config gives an encoder and a projector", "[hugging_face]") {
  const Spec spec =
      spec_of(parse("{model_type: gemma3, mm_tokens_per_image: 4, vision_config: {image_size: 64, "
                    "patch_size: 8}}"));
  REQUIRE(spec.modules.size() == 2);
  CHECK(spec.job().image_tokens() == 4);
  CHECK(spec.modules[0].job().patches_per_token() == 16);
  CHECK(spec.modules[1].job().role() == ModuleRole::projector);
  CHECK_THAT(
      spec_of(parse("{model_type: llava, vision_config: {model_type: eye9}}")).unknown_structure,
      Contains("eye9"));
}

TEST_CASE("MindSpeed-MM places and freezes each sub-model", "[hugging_face]") {
  const Spec spec = spec_of(parse(kMindSpeedModel));
  REQUIRE(spec.modules.size() == 2);
  CHECK(spec.job().pp() == 2);
  CHECK(spec.modules[0].job().freeze());
  CHECK_FALSE(spec.modules[1].job().freeze());
  CHECK(spec.modules[1].job().merged_patches() == 4);
  CHECK(spec.notes.unmodelled ==
        Words{"audio_encoder: this sub-model is not counted (adds memory)"});
  const Estimate estimate = estimate_text(kMindSpeedModel, "micro_batches: 2");
  CHECK(estimate.stages[0].layers == 1);
  CHECK(estimate.stages[1].layers == 3);
  CHECK_THROWS_WITH(estimate_text("image_encoder: {vision_encoder: {}}"), Contains("text_decoder"));
}

}  // namespace memest::test
