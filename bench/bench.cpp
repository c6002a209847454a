// memest_bench [OLD_PROGRAM] measures the program against its speed targets, most of which are
// shares of the CPU time of release 0.1. `./dev bench` builds both in release mode and runs this.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "support/text.hpp"

namespace memest {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kDeepSeek = MEMEST_CASES "/deepseek3/default.yaml";
constexpr const char* kScript = MEMEST_CASES "/../examples/pretrain.sh";

struct Usage {
  double seconds = 0;  ///< Of CPU time, the kernel's included.
  double mebibytes = 0;
};

/// Runs a program with its output thrown away. An exit status of 1 says that the job does not fit.
Usage run_quietly(const std::string& program, Words words) {
  words.insert(words.begin(), program);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_WRONLY, 0);
  rusage usage{};
  pid_t child = 0;
  int status = 0;
  const bool ran = posix_spawn(&child, argv[0], &quiet, nullptr, argv.data(), environ) == 0 &&
                   wait4(child, &status, 0, &usage) == child;
  posix_spawn_file_actions_destroy(&quiet);
  if (!ran || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
    refuse("`{}` failed; run it to see why", join(words, " "));
  return {static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
              static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
          static_cast<double>(usage.ru_maxrss) / 1024};
}

/// The run with the median time.
Usage median(std::vector<Usage> runs) {
  std::ranges::sort(runs, {}, &Usage::seconds);
  return runs[runs.size() / 2];
}

Usage median_of_three(const Words& words) {
  std::vector<Usage> runs(3);
  for (Usage& run : runs) run = run_quietly(MEMEST_PROGRAM, words);
  return median(runs);
}

const char* verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

void bench_run(const char* name, const char* file, double target, const std::string& old_program) {
  constexpr int kRounds = 301;
  std::vector<Usage> runs;
  std::vector<Usage> old_runs;
  // In turn, so that a change in the machine's load falls on both.
  for (int round = 0; round < kRounds; ++round) {
    runs.push_back(run_quietly(MEMEST_PROGRAM, {"run", file}));
    if (!old_program.empty()) old_runs.push_back(run_quietly(old_program, {"run", file}));
  }
  const Usage usage = median(runs);
  fmt::print("run, {}: {:.2f} ms, {:.1f} MiB\n", name, 1000 * usage.seconds, usage.mebibytes);
  if (old_runs.empty()) return;
  const double old_seconds = median(old_runs).seconds;
  const double share = usage.seconds / old_seconds;
  fmt::print("  {:.2f} of the old {:.2f} ms (target: at most {}, {})\n", share, 1000 * old_seconds,
             target, verdict(share <= target));
}

void print_search(const char* name, const Usage& usage, double target, double old_seconds) {
  fmt::print("search, DeepSeek-V3, {}: {:.3f} s\n", name, usage.seconds);
  if (old_seconds == 0) return;
  const double gain = old_seconds / usage.seconds;
  fmt::print("  {:.1f} times as fast as the old {:.2f} s (target: at least {}, {})\n", gain,
             old_seconds, target, verdict(gain >= target));
}

/// The old program's whole search varies the nine fields. It is slow, so it runs only once.
void bench_search(const std::string& old_program) {
  constexpr double kMostMebibytes = 100;
  const Words whole = {"search", kDeepSeek, "--threads", "1"};
  Words narrow = whole;
  narrow.insert(narrow.end(),
                {"--vary", "tp,pp,cp,ep,vpp,micro_batch,sequence_parallel,sharding,recompute"});
  const Usage narrow_usage = median_of_three(narrow);
  const double old_seconds = old_program.empty() ? 0 : run_quietly(old_program, whole).seconds;
  print_search("nine fields", narrow_usage, 20, old_seconds);
  const Usage usage = median_of_three(whole);
  print_search("every field", usage, 5, old_seconds);
  fmt::print("  {:.0f} MiB (target: under {}, {})\n", usage.mebibytes, kMostMebibytes,
             verdict(usage.mebibytes < kMostMebibytes));
}

void bench_balance() {
  const double seconds = median_of_three({"balance", kDeepSeek}).seconds;
  fmt::print("balance, DeepSeek-V3 on 16 stages: {:.3f} s (target: at most 1, {})\n", seconds,
             verdict(seconds <= 1));
}

/// One step's lines, with colour, a progress bar and a reading.
std::string lines_of_step(int step) {
  return fmt::format(
      "[rank0]:[titan] 14:02:12,311 - root - INFO - \x1b[31mstep: {0}  \x1b[32mloss: 2.0412  "
      "\x1b[36mmemory: 40.12GiB(50.71%)  \x1b[34mtps: 5,610\x1b[39m\n"
      " [11:01:10.120033] iteration {0}/500000 | consumed samples: 64 | elapsed time per iteration "
      "(ms): 14210.7 | learning rate: 1.0E-07 | global batch size: 64 | lm loss: 1.05E+01 |\n"
      "\r 12%|\u2588\u258f        | {0}/500000 [01:10<2:28:01,  9.95s/it]"
      "{{'loss': 1.9312, 'grad_norm': 4.1, 'learning_rate': 1e-06, 'epoch': 0.12}}\n"
      "node2:811:930 [1] NCCL INFO AllReduce: opCount {0} sendbuff 0x7f3a count 1048576 datatype "
      "7\n",
      step);
}

void bench_log() {
  constexpr double kLeastSpeed = 100;
  constexpr std::size_t kBytes = std::size_t{1} << 28U;
  // It has no name, so nothing is left behind. The program inherits it.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  std::size_t written = 0;
  for (int step = 1; written < kBytes; ++step) {
    const std::string lines = lines_of_step(step);
    if (!file || std::fputs(lines.c_str(), file.get()) < 0) refuse("cannot write a temporary log");
    written += lines.size();
  }
  std::fflush(file.get());
  const Usage usage = median_of_three({"diagnose", fmt::format("/dev/fd/{}", fileno(file.get()))});
  const double speed = static_cast<double>(written) / 1e6 / usage.seconds;
  fmt::print("diagnose, a log of 256 MiB: {:.0f} MB/s in {:.1f} MiB (target: at least {}, {})\n",
             speed, usage.mebibytes, kLeastSpeed, verdict(speed >= kLeastSpeed));
}

/// With the most layers, stages and micro-batches that memest takes, divided by `divisor`. The job
/// does not fit, so `explain` looks for remedies too.
double seconds_near_limits(const std::string& command, const std::string& fields, int divisor) {
  const int layers = 10000 / divisor;
  const int stages = 1024 / divisor;
  const std::string all = fmt::format(
      "layers={} pp={} micro_batches={} hidden=1024 heads=8 ffn=4096 vocab=32000 seq=4096 "
      "capacity=4GB {}",
      layers, stages, 64 * stages, fields);
  Words words = {command, "--device", "H100"};
  for (const std::string& field : split(all, " ")) words.insert(words.end(), {"--set", field});
  return median_of_three(words).seconds;
}

void bench_limits() {
  fmt::print("at the limits: seconds, and times a job a tenth the size (targets: 3 and 15)\n");
  for (const std::string fields :
       {"schedule=1f1b", "schedule=1f1b vpp=8", "schedule=1f1b vpp=8 micro_batch_group=1",
        "schedule=gpipe vpp=8", "schedule=zero_bubble vpp=8", "schedule=zero_bubble_v",
        "schedule=dualpipe_v", "schedule=seqpipe seq_split=1024",
        "schedule=seqvpp vpp=8 seq_split=1024", "schedule=seqsmartvpp vpp=8 seq_split=8",
        "vpp=8 experts=8 top_k=2 ep=2 dp=2 moe_layers=[0,1,1] overlap_ep=true",
        "vpp=8 sliding_window=512 sliding_layers=[1,1,0] offload_activations=true",
        "vpp=8 runtime=torchtitan recompute=full recompute_group=2"}) {
    for (const char* command : {"run", "explain"}) {
      const double seconds = seconds_near_limits(command, fields, 1);
      const double growth = seconds / seconds_near_limits(command, fields, 10);
      fmt::print("  {:7} {:5.2f} {:5.1f} {:6} {}\n", command, seconds, growth,
                 verdict(seconds <= 3 && growth <= 15), fields);
    }
  }
}

void bench(const Words& arguments) {
  if (arguments.size() > 1 || (!arguments.empty() && arguments[0].starts_with('-')))
    refuse("usage: memest_bench [OLD_PROGRAM]");
  const std::string old_program = arguments.empty() ? "" : arguments[0];
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  fmt::print("All times are CPU time.\n");
  bench_run("DeepSeek-V3", kDeepSeek, 0.75, old_program);
  bench_run("a Megatron script", kScript, 0.6, old_program);
  bench_search(old_program);
  bench_balance();
  bench_log();
  bench_limits();
}

}  // namespace
}  // namespace memest

int main(int argc, char** argv) {
  try {
    memest::bench({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "memest_bench: %s\n", error.what());
    return 1;
  }
}
