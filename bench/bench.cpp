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

void bench_run() {
  std::string program = MEMEST_PROGRAM;
  std::string command = "run";
  std::string path = case_path("deepseek3");
  const std::array<char*, 4> words = {program.data(), command.data(), path.data(), nullptr};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  rusage usage{};
  std::array<double, 51> times{};
  for (double& time : times) {
    time = wall_seconds([&] {
      pid_t child = 0;
      int status = 0;
      if (posix_spawn(&child, words[0], &quiet, nullptr, words.data(), environ) != 0 ||
          wait4(child, &status, 0, &usage) != child || status != 0) {
        refuse("{} run failed", program);
      }
    });
  }
  posix_spawn_file_actions_destroy(&quiet);
  std::ranges::sort(times);
  fmt::print("run deepseek3: median {:.1f} ms, {:.1f} MiB (targets: 10 ms, 30 MiB)\n",
             1000 * times[times.size() / 2], static_cast<double>(usage.ru_maxrss) / 1024);
}

/// The time includes that of the candidates that are rejected before they are priced.
void bench_search(std::string_view name, int rounds) {
  Evaluator evaluator(case_path(name));
  const Engine& engine = session_of(evaluator).engine();
  SearchOptions options{
      {kSearchFields.begin(), kSearchFields.end()}, budget_of(engine.job(), 0), 10};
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
    balance(engine, budget_of(engine.job(), 0));
    balance_expressibly(engine, budget_of(engine.job(), 0));
  });
  fmt::print("balance deepseek3 on 16 stages: {:.3f} s (target: 1 s)\n", seconds);
}

}  // namespace
}  // namespace memest

int main() {
  try {
    memest::bench_run();
    memest::bench_balance();
    memest::bench_search("llama3", 10);
    memest::bench_search("deepseek3", 1);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
