// A diagnosis in words. No sentence claims more than the log and the job show.

#include "diagnosis/request.hpp"
#include "plan/paste.hpp"
#include "report/diagnosis.hpp"

namespace memest {
namespace {

std::string failure_place(const Failure& failure, bool has_stages) {
  const Figures& figures = failure.figures;
  std::string place;
  if (figures.rank()) {
    place = fmt::format(" on rank {}", *figures.rank());
  } else if (figures[Fact::device]) {
    place = fmt::format(" on device {}", *figures[Fact::device]);
  }
  if (figures[Fact::stage] && has_stages)
    place += fmt::format(" (stage {})", *figures[Fact::stage]);
  const std::string& phase = failure.phase;
  if (phase.empty()) return place;
  if (matches_any(kOutsideStep, phase)) return place + ", during " + phase;
  if (matches_any("forward backward", phase))
    return fmt::format("{}, in the {} pass", place, phase);
  return fmt::format("{}, in the {}{}", place, phase, phase == "optimizer" ? " step" : "");
}

std::string tensors_text(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 3;
  std::vector<std::string> quoted;
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMostNames)))
    quoted.push_back("\"" + name + "\"");
  if (names.size() > kMostNames)
    quoted.push_back(fmt::format("{} more", names.size() - kMostNames));
  return join(quoted, " or of ");
}

std::string size_or_nothing(double bytes) { return bytes > 0 ? format_size(bytes) : "nothing"; }

/// Each build of PyTorch reads a variable of its own.
std::string fragmentation_advice(const Failure& failure, const Log& log) {
  for (const auto& [backend, name] :
       {std::pair("cuda", "CUDA"), std::pair("hip", "HIP"), std::pair("npu", "NPU")}) {
    if (failure.backend == backend && log.settings["allocator"] != Value("expandable"))
      return fmt::format("Try PYTORCH_{}_ALLOC_CONF=expandable_segments:True.", name);
  }
  return "Leave the allocator more room.";
}

class FindingsWriter {
 public:
  FindingsWriter(Evaluator& evaluator, const Diagnosis& diagnosis)
      : diagnosis_(diagnosis),
        log_(diagnosis.log),
        estimate_(diagnosis.has_job ? &evaluator.estimate() : nullptr),
        engine_(diagnosis.has_job ? &session_of(evaluator).engine() : nullptr) {}

  std::vector<std::string> write() {
    if (const Failure* failure = diagnosis_.failure()) {
      say_failure(*failure);
      say_cause(*failure);
    } else if (diagnosis_.cause == FailureCause::host_memory) {
      say_host();
    } else {
      say_run();
    }
    say_suspects();
    if (!diagnosis_.differences.empty())
      say("The log states other settings: {}.", differences_text(diagnosis_.differences));
    for (const std::string& note : log_.notes) say("The log also shows that {}.", note);
    if (!diagnosis_.why_no_job.empty()) {
      say("The log states a job that memest cannot price: {}", diagnosis_.why_no_job);
    } else if (estimate_ == nullptr && !(log_.failures.empty() && log_.readings.empty())) {
      say("Pass the job's config after the log, to {}.",
          log_.failures.empty() ? "compare the readings with its estimate"
                                : "name the tensor and the changes that would fit");
    }
    return std::move(sentences_);
  }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    sentences_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void say_failure(const Failure& failure) {
    const Figures& figures = failure.figures;
    const bool has_stages = log_.settings["pp"].number() > 1 || figures[Fact::stage] > 0 ||
                            (estimate_ != nullptr && estimate_->stages.size() > 1);
    std::string request;
    if (const std::optional<double> bytes = figures[Fact::requested]) {
      request = ": it asked for " + format_size(*bytes);
      if (figures[Fact::free])
        request += " with " + size_or_nothing(*figures[Fact::free]) + " free";
    }
    say("Out of memory{}{}.", failure_place(failure, has_stages), request);
    if (log_.failures.size() > 1)
      say("The log has {} failures; this is about the one at line {}.", log_.failures.size(),
          failure.line);
    if (const auto& tensors = diagnosis_.tensors[diagnosis_.chief]; !tensors.empty())
      say("That is the size of {}.", tensors_text(tensors));
    if (matches_any(kOutsideStep, failure.phase))
      say("That lies outside a training step, which is all that memest prices.");
    if (const std::optional<Occupancy>& held = diagnosis_.occupancy) say_occupancy(failure, *held);
  }

  void say_occupancy(const Failure& failure, const Occupancy& held) {
    constexpr double kWorthNaming = 256 * kMiB;
    if (!held.least_peak()) {
      return say(
          "The allocator counts {} on a device of {}. Either the driver spilled into the host's "
          "memory, as on Windows, or some is unmapped, as under vLLM's sleep mode.",
          format_size(held.allocated), format_size(held.capacity));
    }
    std::vector<std::string> parts = {"tensors held " + size_or_nothing(held.allocated)};
    if (held.unallocated > 0)
      parts.push_back("the allocator's unused blocks " + format_size(held.unallocated));
    if (held.outside > 0) parts.push_back("the context and libraries " + format_size(held.outside));
    if (held.others > kWorthNaming) {
      parts.push_back((held.lists_processes ? "other processes " : "something else ") +
                      format_size(held.others));
    }
    say("Of the device's {}, {}.", format_size(held.capacity), join(parts));
    if (failure.figures[Fact::allowed] && held.room < failure.figures[Fact::free])
      say("The process had limited its pool to {}.", format_size(*failure.figures[Fact::allowed]));
    if (held.had_room()) {
      say("Those figures leave room for the request. The driver may limit the size of one block, "
          "or something that the message does not count held the rest.");
    }
  }

  std::string needs_text() const {
    std::string text = "about " + format_size(static_cast<double>(estimate_->required_bytes));
    if (estimate_->capacity)
      text += " of " + format_size(static_cast<double>(*estimate_->capacity));
    return estimate_->stages.size() > 1
               ? fmt::format("{} on stage {}", text, estimate_->required_stage)
               : text;
  }

  void say_cause(const Failure& failure) {
    const FailureCause cause = diagnosis_.cause;
    const Occupancy held = diagnosis_.occupancy.value_or(Occupancy{});
    if (cause == FailureCause::too_large) return say_too_large(held);
    if (cause == FailureCause::fragmentation) {
      say("The pool is fragmented: its unused blocks and the free memory together would have held "
          "the request. {}",
          fragmentation_advice(failure, log_));
    } else if (cause == FailureCause::other_process && held.lists_processes) {
      say("Other processes hold {} of the device. Stop them or use another device; if they are "
          "this job's own ranks, give each its own.",
          format_size(held.others));
    } else if (cause == FailureCause::other_process) {
      say("{} is neither free nor in this process's pool, which is more than libraries usually "
          "take. Look for another process on the device.",
          format_size(held.others));
    } else if (cause == FailureCause::outside_allocator && failure.is_outside_pool) {
      say("The request came from a library or the driver ({}) and not from the allocator, which "
          "does not give its cache back for it. The message does not show what held the device.",
          failure.backend);
    } else if (cause == FailureCause::outside_allocator) {
      say("The process holds {} outside the allocator's pool, which is more than a context and "
          "communicators usually take. Look for a library with buffers of its own.",
          format_size(held.outside));
    } else if (estimate_ != nullptr) {
      say("The job as stated does not explain this.");
    }
    if (estimate_ != nullptr) say("The job needs {}.", needs_text());
  }

  void say_too_large(const Occupancy& held) {
    if (estimate_ == nullptr || !estimate_->capacity) {
      if (held.capacity == 0 || !held.least_peak())
        return say(
            "Most likely the job is too large; the message does not show what held the device.");
      return say(
          "The job is too large: its tensors and the request come to {}, and its peak may lie "
          "later still.",
          format_size(*held.least_peak()));
    }
    if (estimate_->required_bytes > estimate_->capacity.value_or(0)) {
      say("The job is too large: it needs {}.", needs_text());
    } else {
      say("The job is too tight: memest expects it to need {}, and the run needed more.",
          needs_text());
    }
    if (held.capacity > 0 && held.is_crowded())
      say("It would not fit without the other processes either.");
  }

  void say_host() {
    say("Out of host memory, it seems: {}.", log_.host_kill);
    say("No device reported a failure. Ask for more of the host's memory, or use fewer data "
        "workers or less offload.");
    if (estimate_ != nullptr && estimate_->host_bytes > 0) {
      say("The job offloads {} for each device.",
          format_size(static_cast<double>(estimate_->host_bytes)));
    }
  }

  void say_run() {
    if (log_.readings.empty())
      return say("The log shows no failure for want of memory, and no reading that memest knows.");
    say("The log shows no failure for want of memory.");
    if (estimate_ == nullptr) return;
    const std::vector<Comparison>& stages = diagnosis_.comparisons;
    if (stages.empty()) return say("Its readings name no rank, so they belong to no known stage.");
    const auto other = std::ranges::find(stages, false, &Comparison::agrees);
    if (other == stages.end()) return say_agreement();
    const bool is_higher =
        other->measured_peak.value_or(other->measured_pool.value_or(0)) > other->peak;
    say("On stage {} the run used {} than the job as stated would.", other->stage,
        is_higher ? "more" : "less");
    if (!is_higher && estimate_->unmodelled.empty() && diagnosis_.differences.empty())
      say("Its batches may have been shorter than seq.");
    say_left_out();
  }

  void say_agreement() {
    const auto has_larger_pool = [](const Comparison& each) {
      return each.measured_pool > each.pool.high;
    };
    if (std::ranges::none_of(diagnosis_.comparisons, has_larger_pool))
      return say("Its readings agree with the estimate.");
    say("Its readings are near the estimate, but the allocator's pool is above the range. To plan "
        "with that pool, pass this log as --calibrate.");
  }

  void say_left_out() {
    if (!estimate_->unmodelled.empty())
      say("The estimate leaves some settings out, which may account for that.");
  }

  void say_suspects() {
    if (!diagnosis_.excess_peak) return;
    const Failure* failure = diagnosis_.failure();
    if (failure != nullptr) {
      say("Its tensors would peak at {}, but the run's came to at least {}.",
          format_size(peak_of(*engine_, failed_stage(*failure, *engine_))),
          format_size(*diagnosis_.excess_peak));
      if (matches_any(kOutsideStep, failure->phase)) return;
      say_left_out();
    }
    if (diagnosis_.suspects.empty())
      return say("No single setting that memest tried would use that.");
    for (const Suspect& suspect : diagnosis_.suspects) {
      say("With {} it would peak at {}{}.", set_options(suspect.set), format_size(suspect.peak),
          suspect.tensors.empty()
              ? ""
              : ", and the request is then the size of " + tensors_text(suspect.tensors));
    }
  }

  const Diagnosis& diagnosis_;
  const Log& log_;
  const Estimate* estimate_;
  const Engine* engine_;
  std::vector<std::string> sentences_;
};

}  // namespace

std::vector<std::string> findings_of(Evaluator& evaluator, const Diagnosis& diagnosis) {
  return FindingsWriter(evaluator, diagnosis).write();
}

}  // namespace memest
