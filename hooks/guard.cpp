#include "hooks/guard.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <memory>

namespace memest {

/// What one thread is doing. Signal handlers read it, so it is made of atomics.
struct alignas(64) Activity {
  std::atomic<bool> is_taken = false;
  std::atomic<const char*> path = nullptr;
  std::atomic<const char*> doing = nullptr;
  std::atomic<std::time_t> since = 0;
};

namespace {

constexpr int kBrokenPlugin = 3;
/// A call that is found to have run this long at a check is given up: 6 to 8 seconds after its
/// start.
constexpr std::time_t kPatienceSeconds = 6;
constexpr std::time_t kCheckEverySeconds = 1;
constexpr std::size_t kSignalStackBytes = 65536;
constexpr auto kRelaxed = std::memory_order_relaxed;

std::atomic<bool> is_guarding = false;
std::array<Activity, 1025> activities;
thread_local Activity* own_activity = nullptr;

std::time_t now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec;
}

/// Returns unless the thread was in a plugin. Safe in a signal handler.
void blame(const Activity* activity, const char* what) {
  const char* path = activity != nullptr ? activity->path.load(kRelaxed) : nullptr;
  if (path == nullptr) return;
  for (const char* piece : {"memest: error: ", path, ": in ", activity->doing.load(kRelaxed),
                            ": the plugin ", what, "; fix it, or move it out of the folder\n"}) {
    if (write(STDERR_FILENO, piece, std::strlen(piece)) < 0) break;
  }
  _exit(kBrokenPlugin);
}

void on_crash(int signal) {
  const char* what = signal == SIGABRT ? "aborted" : "crashed";
  blame(own_activity, what);
  // A thread that memest never sent into a plugin may be one that a plugin started.
  if (own_activity == nullptr) {
    for (const Activity& activity : activities) blame(&activity, what);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_alarm(int /*signal*/) {
  for (const Activity& activity : activities) {
    const bool is_inside = activity.path.load(std::memory_order_acquire) != nullptr;
    if (is_inside && now() - activity.since.load(kRelaxed) > kPatienceSeconds) {
      blame(&activity, "gave no answer for several seconds");
    }
  }
}

/// Gives a thread its record, and a stack on which a stack overflow can still be reported.
struct ThreadGuard {
  ThreadGuard() {
    for (Activity& activity : activities) {
      if (activity.is_taken.exchange(true)) continue;
      own_activity = &activity;
      break;
    }
    const stack_t own{.ss_sp = stack->data(), .ss_flags = 0, .ss_size = stack->size()};
    sigaltstack(&own, &before);
  }
  ThreadGuard(const ThreadGuard&) = delete;
  ThreadGuard& operator=(const ThreadGuard&) = delete;
  /// `exit` runs this too, so a plugin that calls it is caught here.
  ~ThreadGuard() {
    blame(own_activity, "ended the program");
    sigaltstack(&before, nullptr);
    if (own_activity != nullptr) own_activity->is_taken = false;
    own_activity = nullptr;
  }

  using Stack = std::array<char, kSignalStackBytes>;
  /// Not cleared, so that its pages are never touched unless a signal comes.
  std::unique_ptr<Stack> stack = std::make_unique_for_overwrite<Stack>();
  stack_t before{};
};

}  // namespace

void guard_against_plugins() {
  struct sigaction action {};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
  action.sa_handler = on_alarm;
  sigaction(SIGALRM, &action, nullptr);
  const itimerval timer{{kCheckEverySeconds, 0}, {kCheckEverySeconds, 0}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  is_guarding = true;
}

InPlugin::InPlugin(const std::string& path, const char* doing) : activity_(own_activity) {
  if (activity_ == nullptr && is_guarding.load(kRelaxed)) {
    thread_local const ThreadGuard guard;
    activity_ = own_activity;
  }
  if (activity_ == nullptr) return;
  outer_path_ = activity_->path.load(kRelaxed);
  outer_doing_ = activity_->doing.load(kRelaxed);
  if (outer_path_ == nullptr) activity_->since.store(now(), kRelaxed);
  activity_->doing.store(doing, kRelaxed);
  activity_->path.store(path.c_str(), std::memory_order_release);
}

InPlugin::~InPlugin() {
  if (activity_ == nullptr) return;
  activity_->path.store(outer_path_, kRelaxed);
  if (outer_doing_ != nullptr) activity_->doing.store(outer_doing_, kRelaxed);
}

}  // namespace memest
