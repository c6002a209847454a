#include "report/diagnosis.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

/// 1.1B parameters in bf16 under Adam, with fp32 logits of 4096 x 32768 x 4 bytes: 512 MiB.
constexpr const char* kSmallJob =
    "runtime: transformers, device: H100, precision: bf16, layers: 16, hidden: 2048, heads: 16, "
    "kv_heads: 16, ffn: 8192, vocab: 32768, seq: 4096";

/// A device at a failure, in bytes.
struct Scene {
  double requested;
  double allocated;
  double unallocated = 0;
  double others = 0;
  double outside = 512 * kMiB;
  double free = 2 * kMiB;
};

std::string as_torch_prints(double bytes) {
  if (bytes <= 1024) return fmt::format("{} bytes", bytes);
  if (bytes <= kGiB) return fmt::format("{:.2f} MiB", bytes / kMiB);
  return fmt::format("{:.2f} GiB", bytes / kGiB);
}

std::string failure_in(const std::string& frame, const Scene& scene, int rank = 0) {
  const double own = scene.allocated + scene.unallocated + scene.outside;
  return fmt::format(
      "[rank{0}]: Traceback (most recent call last):\n[rank{0}]:   File \"a.py\", line 1, in {1}\n"
      "[rank{0}]: CUDA out of memory. Tried to allocate {2}. GPU 0 has a total capacity of {3} of "
      "which {4} is free. Process 1 has {5} memory in use. Including non-PyTorch memory, this "
      "process has {6} memory in use. Of the allocated memory {7} is allocated by PyTorch, and {8} "
      "is reserved by PyTorch but unallocated.\n",
      rank, frame, as_torch_prints(scene.requested),
      as_torch_prints(own + scene.others + scene.free), as_torch_prints(scene.free),
      as_torch_prints(scene.others), as_torch_prints(own), as_torch_prints(scene.allocated),
      as_torch_prints(scene.unallocated));
}

Value diagnosed(const std::string& log, Evaluator evaluator) {
  const Folder folder;
  const Diagnosis diagnosis = diagnose(evaluator, folder.write("run.log", log));
  return diagnosis_document(evaluator, diagnosis);
}

Evaluator diagnosed_job(const std::string& fields = "") {
  return {{.set = parse("{ " + fields + " }").map(), .log_level = 0}, toy_job(kSmallJob)};
}

double peak_of_small_job(const std::string& fields = "") {
  return static_cast<double>(diagnosed_job(fields).estimate().peak_bytes);
}

std::string megatron_reading(int iteration, double peak, double pool, double device) {
  return fmt::format(
      "[Rank 0] (after {} iterations) memory (MB) | allocated: 1 | max allocated: {:.2f} | "
      "reserved: "
      "{:.2f} | max reserved: {:.2f} | total device memory used: {:.2f}\n",
      iteration, peak / kMiB, pool / kMiB, pool / kMiB, device / kMiB);
}

/// The frame in which a term is made; null for one that no pass makes.
std::pair<const char*, const char*> phase_and_frame(const Term& term, const Block& block) {
  if (term.life == Life::backward_temp) return {"backward", "backward"};
  if (term.life == Life::update_temp) return {"optimizer", "step, at optimizer.step()"};
  if (term.life != Life::saved && term.life != Life::forward_temp) return {nullptr, nullptr};
  if (block.key.role == Role::output) return {"loss", "cross_entropy"};
  return {"forward", "forward"};
}

}  // namespace

TEST_CASE("a log written from a job's estimate gives back its tensor and phase", "[diagnose]") {
  std::mt19937 random(16);
  for (int round = 0; round < 60; ++round) {
    const std::string fields = random_fields(random);
    INFO(fields);
    const Value sizes = parse("{hidden: 4096, ffn: 10240, vocab: 65536, seq: 8192, device: H100}");
    Evaluator evaluator({.log_level = 0}, merged(toy_job(fields), sizes));
    const Engine& engine = session_of(evaluator).engine();
    const auto stage = static_cast<int>(random() % engine.stages().size());
    std::vector<std::pair<const Term*, const Block*>> made;
    std::vector<const Block*> blocks = {engine.stages()[stage].rank};
    for (const PlacedRun& run : engine.runs(stage, 0)) blocks.push_back(run.block);
    for (const Block* block : blocks) {
      for (const Term& term : block->terms) {
        if (term.size > 20 * kMiB && phase_and_frame(term, *block).first != nullptr)
          made.emplace_back(&term, block);
      }
    }
    REQUIRE(!made.empty());
    const auto [term, block] = made[random() % made.size()];
    const auto [phase, frame] = phase_and_frame(*term, *block);
    const std::string name = term->name;
    const double requested = std::ceil(term->size / (2 * kMiB)) * 2 * kMiB;
    const auto rank = static_cast<int>(engine.job().devices() / engine.job().pp() * stage);
    const std::string log =
        failure_in(frame, {requested, engine.stages()[stage].peak() - term->size}, rank);

    const Folder folder;
    const Diagnosis diagnosis = diagnose(evaluator, folder.write("run.log", log));
    REQUIRE(diagnosis.failure() != nullptr);
    CHECK(diagnosis.failure()->phase == phase);
    CHECK(diagnosis.failure()->figures[Fact::stage] == stage);
    CHECK_THAT(diagnosis.tensors[0], Catch::VectorContains(name));
    CHECK(diagnosis.cause == FailureCause::too_large);
  }
}

TEST_CASE("the causes are told apart", "[diagnose]") {
  const double logits = 512 * kMiB;
  const double rest = peak_of_small_job() - logits;
  const auto result = [&](const Scene& scene) {
    return diagnosed(failure_in("cross_entropy", scene), diagnosed_job());
  };
  const Value too_large = result({logits, rest - 2 * kGiB});
  CHECK(too_large["cause"] == Value("too_large"));
  CHECK_THAT(to_text(too_large["failures"].list()[0]["tensors"]), Contains("logits in fp32"));
  REQUIRE(!too_large["changes"].list().empty());
  for (const Value& change : too_large["changes"].list())
    CHECK(change["required_bytes"].number() < rest - kGiB);

  const Value fragmented = result({logits, rest, 8 * kGiB});
  CHECK(fragmented["cause"] == Value("fragmentation"));
  CHECK(!fragmented["changes"].list().empty());
  CHECK(result({logits, rest, 0, 30 * kGiB})["cause"] == Value("other_process"));
  CHECK(result({logits, rest, 0, 0, 12 * kGiB})["cause"] == Value("outside_allocator"));
  // The job would not fit in the whole device either.
  CHECK(result({logits, rest / 4, 0, rest / 4})["cause"] == Value("too_large"));
}

TEST_CASE("a request that had room does not make the job too large", "[diagnose]") {
  const Value result =
      diagnosed(failure_in("forward", {.requested = kGiB, .allocated = kGiB, .free = 60 * kGiB}),
                diagnosed_job());
  CHECK(result["cause"] == Value("unexplained"));
  CHECK_THAT(to_text(result["findings"]), Contains("leave room for the request"));
}

TEST_CASE("the advice on fragmentation names the backend's variable", "[diagnose]") {
  std::string log = failure_in(
      "forward", {.requested = kGiB, .allocated = kGiB, .unallocated = 60 * kGiB, .free = 0});
  log.replace(log.find("CUDA"), 4, "HIP");
  CHECK_THAT(to_text(diagnosed(log, diagnosed_job())["findings"]),
             Contains("PYTORCH_HIP_ALLOC_CONF") && Contains("with nothing free"));
}

TEST_CASE("a run that used more than its job names the setting that would", "[diagnose]") {
  const double logits = 4 * 512 * kMiB;
  const Value result =
      diagnosed(failure_in("cross_entropy", {logits, peak_of_small_job("seq: 16384") - logits}),
                diagnosed_job());
  CHECK(result["cause"] == Value("unexplained"));
  CHECK_THAT(to_text(result["findings"]), Contains("With --set seq=16384"));
}

TEST_CASE("a tight job that needed somewhat more is too large, and gets changes", "[diagnose]") {
  const double shown = 1.15 * peak_of_small_job();
  const Value result =
      diagnosed(failure_in("cross_entropy", {512 * kMiB, shown - 512 * kMiB}), diagnosed_job());
  REQUIRE(result["estimate"]["verdict"] == Value("tight"));
  CHECK(result["cause"] == Value("too_large"));
  CHECK(!result["changes"].list().empty());
}

TEST_CASE("a log fills in what the job leaves open, and a difference is told", "[diagnose]") {
  const std::string header =
      "Instantaneous batch size per device = 2\nGradient Accumulation steps = 3\n"
      "Total train batch size (w. parallel, distributed & accumulation) = 24\n"
      "Number of trainable parameters = 4,000,000\n";
  const Value result = diagnosed(header, diagnosed_job("micro_batch: 1"));
  CHECK(result["estimate"]["job"]["devices"] == Value(4));
  CHECK_THAT(to_text(result["findings"]),
             Contains("micro_batch 2 (the job has 1)") && Contains("trainable_parameters 4M"));
}

TEST_CASE("a first step is compared without Adam's moments", "[diagnose]") {
  // With two micro-batches the peak is in the passes, where two bf16 moments are 4 bytes a weight.
  Evaluator job = diagnosed_job("micro_batches: 2");
  const auto peak = static_cast<double>(job.estimate().peak_bytes);
  const double first = peak - 4 * static_cast<double>(job.estimate().parameters);
  const auto stage = [&](int iteration) {
    const std::string log = megatron_reading(iteration, first, first, first);
    return diagnosed(log, diagnosed_job("micro_batches: 2"))["stages"].list().at(0);
  };
  CHECK(stage(1)["peak_bytes"].number() == first);
  CHECK(stage(1)["agrees"] == Value(true));
  CHECK(stage(2)["agrees"] == Value(false));
}

TEST_CASE("calibration gives back the trial's figures, and scales no tensor", "[diagnose]") {
  const Folder folder;
  const Estimate preset = diagnosed_job().estimate();
  const auto peak = static_cast<double>(preset.peak_bytes);
  const auto calibrated = [&](double live, const std::string& fields = "") {
    Evaluator evaluator = diagnosed_job(fields);
    calibrate(evaluator, folder.write("trial.log", "CUDA capacity: Acme with 50.00GiB memory\n" +
                                                       megatron_reading(2, live, 1.25 * live,
                                                                        1.25 * live + kGiB)));
    return evaluator.estimate();
  };
  const Estimate same = calibrated(peak);
  CHECK(same.peak_bytes == preset.peak_bytes);
  CHECK(same.capacity == Bytes{50} << 30U);
  CHECK(static_cast<double>(same.required_bytes) == Approx(1.25 * peak + kGiB).margin(kMiB));
  CHECK(same.required_range[1] - same.required_range[0] <
        preset.required_range[1] - preset.required_range[0]);
  CHECK(same.warnings.empty());

  const Estimate other = calibrated(2 * peak);
  CHECK(other.peak_bytes == preset.peak_bytes);
  CHECK(static_cast<double>(other.required_bytes) == Approx(1.25 * peak + kGiB).margin(kMiB));
  CHECK_THAT(join(other.warnings), Contains("other settings"));
  CHECK(calibrated(peak, "capacity: 30GB").capacity == Bytes{30} << 30U);
}

TEST_CASE("calibration carries over to a plan", "[diagnose]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", to_text(toy_job(kSmallJob)));
  const double peak = peak_of_small_job();
  const std::string log =
      folder.write("trial.log", megatron_reading(2, peak, 1.5 * peak, 1.5 * peak + kGiB));
  const Value plan = parse(run_memest({"max", "seq", job, "--calibrate", log, "--json"}).out);
  CHECK(plan["required_bytes"].number() ==
        Approx(1.5 * plan["peak_bytes"].number() + kGiB).margin(kMiB));
  const Finished empty =
      run_memest({"run", job, "--calibrate", folder.write("empty.log", "hello")});
  CHECK(empty.status == 2);
  CHECK_THAT(empty.err, Contains("shows no figure of device memory"));
}

TEST_CASE("diagnose exits 0 whatever it finds, and a log's text stays text", "[diagnose]") {
  const Folder folder;
  const std::string log = folder.write("run.log",
                                       "--- arguments ---\n  hidden_size ...... 64\n  "
                                       "normalization ...... \x1b]0;title\x07\xC2\x9B\n");
  const Finished text = run_memest({"diagnose", log});
  CHECK(text.status == 0);
  CHECK_THAT(text.out, Contains("cannot price"));
  CHECK(text.out.find_first_of("\x1b\x07\x9B") == std::string::npos);
  CHECK(parse(run_memest({"diagnose", log, "--json"}).out)["outcome"] == Value("unknown"));
  CHECK(run_memest({"diagnose", folder.path("absent.log")}).status == 2);
  CHECK_THAT(run_memest({"diagnose", folder.write("run.gz", "\x1F\x8B\x08")}).err,
             Contains("zcat"));
}

}  // namespace memest::test
