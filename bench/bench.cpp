// Measures memest against its speed targets. Run it in a release build on an idle machine.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <ctime>

#include "evaluator/session.hpp"
#include "plan/balance.hpp"
#include "plan/search.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

std::string case_path(std::string_view name) {
  return fmt::format("{}/{}/default.yaml", MEMEST_CASES, name);
}

template <class Work>
double wall_seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Runs the program with its output thrown away. An exit status of 1 says that the job does not
/// fit.
rusage run_quietly(std::vector<std::string> words) {
  words.insert(words.begin(), MEMEST_PROGRAM);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  rusage usage{};
  pid_t child = 0;
  int status = 0;
  const bool ran = posix_spawn(&child, argv[0], &quiet, nullptr, argv.data(), environ) == 0 &&
                   wait4(child, &status, 0, &usage) == child;
  posix_spawn_file_actions_destroy(&quiet);
  if (!ran || !WIFEXITED(status) || WEXITSTATUS(status) > 1) refuse("{} failed", join(words, " "));
  return usage;
}

double cpu_seconds(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

double mebibytes(const rusage& usage) { return static_cast<double>(usage.ru_maxrss) / 1024; }

void bench_run() {
  rusage usage{};
  std::array<double, 51> times{};
  for (double& time : times)
    time = wall_seconds([&] { usage = run_quietly({"run", case_path("deepseek3")}); });
  std::ranges::sort(times);
  fmt::print("run deepseek3: median {:.1f} ms, {:.1f} MiB (targets: 10 ms, 30 MiB)\n",
             1000 * times[times.size() / 2], mebibytes(usage));
}

/// The least CPU time of three runs, with the limits' layers, stages and micro-batches divided by
/// `divisor`. The job does not fit, so `explain` looks for remedies too.
double seconds_near_limits(const std::string& command, const std::string& fields, int divisor) {
  const int stages = kMostStages / divisor;
  const std::string all = fmt::format(
      "layers={} pp={} micro_batches={} hidden=1024 heads=8 ffn=4096 vocab=32000 seq=4096 "
      "capacity=4GB {}",
      kMostLayers / divisor, stages, kMostMicroBatches / kMostStages * stages, fields);
  std::vector<std::string> words = {command, "--device", "H100"};
  for (const std::string& field : split(all, " ")) words.insert(words.end(), {"--set", field});
  double least = cpu_seconds(run_quietly(words));
  for (int again = 0; again < 2; ++again) least = std::min(least, cpu_seconds(run_quietly(words)));
  return least;
}

void bench_limits() {
  fmt::print("at the limits, CPU seconds and times a tenth the size (targets: 3 s, 15)\n");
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
      fmt::print("  {:7} {:5.2f} s {:5.1f}  {}\n", command, seconds,
                 seconds / seconds_near_limits(command, fields, 10), fields);
    }
  }
}

void bench_all_plans() {
  const rusage usage = run_quietly({"search", case_path("deepseek3"), "--top", "0"});
  fmt::print("search deepseek3 --top 0: {:.0f} MiB\n", mebibytes(usage));
}

/// The time includes that of the candidates that are rejected before they are priced.
void bench_search(std::string_view name, int rounds) {
  Evaluator evaluator(case_path(name));
  const Engine& engine = session_of(evaluator).engine();
  SearchOptions options{{kSearchFields.begin(), kSearchFields.end()}, budget_of(engine.job()), 10};
  Count evaluated = 0;
  const auto work = [&] {
    evaluated = 0;
    for (int round = 0; round < rounds; ++round) evaluated += search(engine, options).evaluated;
  };
  const std::clock_t start = std::clock();
  const double alone = wall_seconds(work);
  const double cpu = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  options.threads = 2;
  const double paired = wall_seconds(work);
  fmt::print(
      "search {}: {} candidates, {:.0f} per CPU-second; two threads {:.2f} times one (targets: "
      "50000, 1.6)\n",
      name, evaluated / rounds, static_cast<double>(evaluated) / cpu, alone / paired);
}

void bench_balance() {
  Evaluator evaluator(case_path("deepseek3"));
  const Engine& engine = session_of(evaluator).engine();
  const double seconds = wall_seconds([&] {
    balance(engine, budget_of(engine.job()));
    balance_expressibly(engine, budget_of(engine.job()));
  });
  fmt::print("balance deepseek3 on 16 stages: {:.3f} s (target: 1 s)\n", seconds);
}

}  // namespace
}  // namespace memest

int main() {
  try {
    memest::bench_run();
    memest::bench_limits();
    memest::bench_all_plans();
    memest::bench_balance();
    memest::bench_search("llama3", 10);
    memest::bench_search("deepseek3", 1);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
