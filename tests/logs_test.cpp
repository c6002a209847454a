// Reading logs: the lines of each framework, and the noise around them.

#include "readers/logs.hpp"

#include <map>

#include "support/support.hpp"

namespace memest::test {
namespace {

constexpr std::string_view kFailureOfTorch2 =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB. GPU 2 has a total "
    "capacity of 24.00 GiB of which 512.00 MiB is free. Process 17 has 23.50 GiB memory in use. Of "
    "the allocated memory 22.00 GiB is allocated by PyTorch, and 256.00 MiB is reserved by PyTorch "
    "but unallocated.";

Log log_of(std::string_view text) {
  static const auto registry = builtin_registry();
  return read_log_text("run.log", text, log_formats(*registry));
}

void check_failure_of_torch2(const Log& log) {
  REQUIRE(log.failures.size() == 1);
  const Figures& figures = log.failures[0].figures;
  CHECK(figures[Fact::requested] == 1.5 * kGiB);
  CHECK(figures[Fact::device] == 2);
  CHECK(figures[Fact::capacity] == 24 * kGiB);
  CHECK(figures[Fact::free] == 512 * kMiB);
  CHECK(figures[Fact::reserved] == 22.25 * kGiB);
  CHECK(log.failures[0].processes == std::vector{23.5 * kGiB});
}

std::string phase_after(const Words& frames) {
  std::string text = "Traceback (most recent call last):\n";
  for (const std::string& frame : frames) text += "  File \"a.py\", line 1, " + frame + "\n";
  return log_of(text + std::string(kFailureOfTorch2)).failures.at(0).phase;
}

std::string dump_of(const std::string& arguments, const std::string& prefix = "") {
  std::string text = prefix + "------------ arguments ------------\n";
  for (const std::string& entry : split(arguments, ";")) {
    const std::string name = entry.substr(0, entry.find('='));
    text += fmt::format("{}  {:.<49} {}\n", prefix, name + " ", entry.substr(name.size() + 1));
  }
  return text + prefix + "-------- end of arguments --------\n";
}

constexpr const char* kDumpedSizes =
    "num_layers=4;encoder_num_layers=4;hidden_size=256;num_attention_heads=8;seq_length=512;"
    "micro_batch_size=2;global_batch_size=16;world_size=4;tensor_model_parallel_size=2;img_h=224;"
    "mask_prob=0.15;make_vocab_size_divisible_by=128;vocab_size=None;";
constexpr const char* kSizesAsFlags =
    "--num-layers 4 --hidden-size 256 --num-attention-heads 8 --seq-length 512 --micro-batch-size "
    "2 "
    "--global-batch-size 16 --tensor-model-parallel-size 2 --vocab-size 1000 ";
constexpr const char* kVocabularyLine =
    " > padded vocab (size: 1000) with 24 dummy tokens (new size: 1024)\n";

}  // namespace

TEST_CASE("a message reads the same wherever it is wrapped", "[logs]") {
  for (std::size_t width = 30; width < 120; ++width) {
    INFO(width);
    std::string text;
    for (std::size_t at = 0; at < kFailureOfTorch2.size(); at += width)
      text += std::string(kFailureOfTorch2.substr(at, width)) + "\r\n";
    check_failure_of_torch2(log_of(text));
  }
}

TEST_CASE("colour, progress bars, prefixes and UTF-16 hide nothing", "[logs]") {
  const std::string failure(kFailureOfTorch2);
  const Log noisy = log_of(" 3%|#  | 3/99\r 4%|#  | 4/99\x1b[1;31m[default1]:[rank9]: " + failure +
                           "\x1b[0m\n  traceback : " + failure + "\n");
  check_failure_of_torch2(noisy);
  CHECK(noisy.failures[0].figures.rank() == 9);
  CHECK(log_of("12: " + failure).failures.at(0).figures.rank() == 12);
  CHECK(!log_of("12:30:01 " + failure).failures.at(0).figures.rank());
  std::string wide = "\xFF\xFE";
  for (const char letter : failure) wide += {letter, '\0'};
  check_failure_of_torch2(log_of(wide));
}

TEST_CASE("two ranks that share a line keep their own figures", "[logs]") {
  const Log log = log_of(
      "HIP out of memory. Tried to allocate 2.00 MiB (GPU 3; 16.00 GiB total capacity; 15.00 GiB "
      "already allocated; 0 bytes free; 15.50 GiB reserved in total by PyTorch)HIP out of memory. "
      "Tried to allocate 4.00 MiB (GPU 1; 16.00 GiB total capacity; 14.00 GiB already allocated; "
      "1.00 KiB free; 1.00 GiB cached)");
  REQUIRE(log.failures.size() == 2);
  CHECK(log.failures[0].backend == "hip");
  CHECK(log.failures[0].figures[Fact::reserved] == 15.5 * kGiB);
  CHECK(log.failures[1].figures[Fact::device] == 1);
  CHECK(log.failures[1].figures[Fact::free] == 1024);
  CHECK(log.failures[1].figures[Fact::reserved] == 15 * kGiB);
}

TEST_CASE("the traceback gives the phase", "[logs]") {
  CHECK(phase_after({"in compute_loss", "in forward"}) == "forward");
  CHECK(phase_after({"in forward", "in cross_entropy", "in forward"}) == "loss");
  CHECK(phase_after({"in backward", "in forward"}) == "backward");
  CHECK(phase_after({"in backward\n engine.step()"}) == "optimizer");
  CHECK(phase_after({"in run\n optimizer.step(closure)", "in forward"}) == "forward");
  CHECK(phase_after({"in evaluate", "in forward", "in cross_entropy"}) == "evaluation");
  CHECK(phase_after({"in forward_backward_no_pipelining"}).empty());
  const std::string warning = "torch/optim/lr_scheduler.py:1: UserWarning\n";
  CHECK(log_of(warning + std::string(kFailureOfTorch2)).failures.at(0).phase.empty());
}

TEST_CASE("source that is printed around a frame gives no phase", "[logs]") {
  const auto phase = [](const std::string& lines) {
    return log_of("Traceback (most recent call last)\n" + lines + std::string(kFailureOfTorch2))
        .failures.at(0)
        .phase;
  };
  CHECK(phase("----> 8 out = net(x)\n      9 loss.backward()\nnet.py in forward(x)\n") ==
        "forward");
  CHECK(phase("│ ❱ 9 │ loss.backward() │\n│   10 │ optimizer.step() │\n") == "backward");
}

TEST_CASE("the rarer wordings of a failure", "[logs]") {
  const auto [line, backend] = GENERATE(table<std::string, std::string>({
      {"CUDA Error: out of memory at cumem_allocator.cpp:1", "cuda"},
      {"cuda runtime error (2) : out of memory at a.cu:1", "cuda"},
      {"allocate device memory failed.[FUNC:Init]", "npu"},
      {"Device memory isn't enough and alloc failed, alloc size:4096", "mindspore"},
      {"can NOT allocate memory block with size larger than 4GB! Tried to allocate 5.00 GiB",
       "xpu"},
  }));
  CHECK(log_of(line).failures.at(0).backend == backend);
}

TEST_CASE("a corrupt size is no want of memory", "[logs]") {
  const Log log = log_of("CUDA out of memory. Tried to allocate more than 1EB memory.");
  CHECK(log.failures.empty());
  CHECK_THAT(join(log.notes), Contains("corrupt"));
}

TEST_CASE("words about memory are not yet a failure", "[logs]") {
  const Log log = log_of(
      "If you hit CUDA out of memory, lower the batch\n"
      "ncclUnhandledCudaError: Call to CUDA function failed.\n"
      "Memory not enough: current free memory size[10] is smaller than required size[20].\n"
      "Sending process 5 closing signal SIGKILL\n"
      "[utils.py:1:see_memory_usage] MA 1.0 GB  Max_MA 2.0 GB  CA 3.0 GB  Max_CA 3 GB\n");
  CHECK(log.failures.empty());
  CHECK(log.readings.empty());
  CHECK(log.host_kill.empty());
  CHECK_THAT(log_of("  exitcode  : -9 (pid: 4)").host_kill, Contains("signal 9"));
}

TEST_CASE("the readings of the Trainer, its wrappers and nanotron", "[logs]") {
  const auto only = [](std::string_view text) {
    const Log log = log_of(text);
    REQUIRE(log.readings.size() == 1);
    return log.readings[0].figures;
  };
  CHECK(only("before_init_mem_gpu = 100MB\ninit_mem_gpu_alloc_delta = 20MB\n"
             "train_mem_gpu_alloc_delta = -5MB\n'train_mem_gpu_peaked_delta': 1048576")
            [Fact::max_allocated] == 116 * kMiB);
  const Figures swift = only("{'global_step/max_steps': '5/90', 'memory(GiB)': 12.5}");
  CHECK(swift[Fact::max_reserved] == 12.5 * kGiB);
  CHECK(swift[Fact::iteration] == 5);
  CHECK(only("{'memory/max_allocated (GiB)': '3.5'}")[Fact::max_allocated] == 3.5 * kGiB);
  CHECK(only("GPU memory usage while training: 2.000GB (+1.000GB cache, +0.500GB misc)")
            [Fact::device_used] == 3.5 * kGiB);
  const Figures nanotron = only(
      "[After model building] Memory usage: 1.00MiB. Peak allocated: 1.00MiB Peak reserved: "
      "2.00MiB\n"
      "[INFO|DP=0|PP=1|TP=0]: Memory usage: 5.00MiB. Peak allocated 7.00MiB. Peak reserved: "
      "8.00MiB");
  CHECK(nanotron[Fact::max_allocated] == 7 * kMiB);
  CHECK(nanotron[Fact::stage] == 1);
}

TEST_CASE("a long log keeps a bounded list, and in it the highest reading", "[logs]") {
  std::string text;
  for (int step = 1; step <= 5000; ++step)
    text += fmt::format("step: {} loss: 1 memory: {}GiB(50%)\n", step, step == 4321 ? 41 : 40);
  const Log log = log_of(text);
  CHECK(log.readings.size() == 2001);
  CHECK(log.omitted == 2999);
  CHECK(log.readings.back().figures[Fact::iteration] == 4321);
  CHECK(log.capacity == 80 * kGiB);
}

TEST_CASE("a dump is the job of the flags that made it", "[logs]") {
  const auto [arguments, flags] = GENERATE(table<std::string, std::string>({
      {"bf16=True;add_bias_linear=False;swiglu=True;attention_backend=AttnBackend.auto;"
       "cp_comm_type=['p2p'];hybrid_attention_ratio=0.0;expert_tensor_parallel_size=2;"
       "main_grads_dtype=torch.float32;masked_softmax_fusion=True;recompute_granularity=selective;"
       "recompute_modules=['mlp', "
       "'core_attn'];eval_micro_batch_size=2;inprocess_active_world_size=4",
       "--bf16 --disable-bias-linear --swiglu --recompute-granularity selective "
       "--recompute-modules mlp core_attn"},
      {"bf16=True;num_experts=4;moe_layer_freq=[0, 1, 1, 1];sequence_parallel=True;"
       "gradient_accumulation_fusion=False",
       "--bf16 --num-experts 4 --moe-layer-freq [0,1,1,1] --sequence-parallel "
       "--no-gradient-accumulation-fusion"},
      {"fp16=True;DDP_impl=local;activations_checkpoint_method=block;"
       "activations_checkpoint_num_layers=3",
       "--fp16 --use-legacy-models --transformer-impl local --recompute-granularity full "
       "--recompute-method block --recompute-num-layers 3"},
  }));
  const Estimate logged =
      estimate_text(dump_of(kDumpedSizes + arguments, "[default0]:") + kVocabularyLine);
  const Estimate launched = estimate_text(kSizesAsFlags + flags, "devices: 4");
  CHECK(logged.peak_bytes == launched.peak_bytes);
  CHECK(logged.parameters == launched.parameters);
  CHECK(logged.warnings == launched.warnings);
  CHECK(logged.unmodelled.size() == launched.unmodelled.size());
}

TEST_CASE("a dump is found in a log that is too large for a config", "[logs]") {
  const Estimate estimate = estimate_text(dump_of(std::string(kDumpedSizes) + "warp_drive=True") +
                                          kVocabularyLine + std::string(5 << 20, 'x'));
  CHECK(estimate.job["tp"] == Value(2));
  CHECK_THAT(join(estimate.assumptions), Contains("does not know: warp_drive"));
}

TEST_CASE("a data file adds patterns, and a wrong one names its line", "[logs]") {
  const Folder folder;
  const std::string log = folder.write("run.log", "worker 3> acme: no room for 6 MB\n");
  folder.write("good/acme.yaml",
               "memest_log: 1\nprefixes: ['worker {rank}>']\n"
               "failures: [{match: 'acme: no room for {requested}', backend: acme}]\n");
  const Finished good = run_memest({"--hooks-dir", folder.path("good"), "diagnose", log});
  CHECK_THAT(good.out, Contains("Out of memory on rank 3: it asked for 6.0 MiB"));
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"readings: ['peak {max_alocated}']", "did you mean 'max_allocated'"},
           {"readings: ['{allocated} in use']", "literal text"},
           {"readings: ['peak {*}']", "must be followed"},
           {"failures: [no room]", "needs a `backend`"}}) {
    folder.write("bad/acme.yaml", "memest_log: 1\n" + line);
    const Finished bad = run_memest({"--hooks-dir", folder.path("bad"), "diagnose", log});
    CHECK(bad.status == 2);
    CHECK_THAT(bad.err, Contains("acme.yaml:2") && Contains(cause));
  }
}

}  // namespace memest::test
