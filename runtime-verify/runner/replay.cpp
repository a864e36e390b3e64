#include "runtime-verify/runner/replay.h"

#include <unistd.h>

#include "runtime-verify/formats/files.h"

namespace warplint::verify {
namespace {

Replay answer(const formats::Bundle& bundle, Answer kind, const std::string& reason) {
  constexpr std::array kWords{"not reproduced", "cannot replay", "confirmed"};
  return {kind,
          {.check = bundle.check,
           .level = kind == Answer::kConfirmed ? Level::kError : Level::kWarning,
           .message = bundle.message,
           .place = bundle.place,
           .kernels = {readable_name(bundle.launch.symbol)},
           .replay = cat(kWords[static_cast<size_t>(kind)], ": ", reason)}};
}

/// A cause shows under several names, so the same line counts as much as the same check.
bool is_same_fault(const formats::Bundle& bundle, const Finding& seen) {
  const auto is_there = [&](const SourcePlace& place) { return place.known() && is_same_line(place, bundle.place); };
  return seen.check == bundle.check || is_there(seen.place) || std::ranges::any_of(seen.callers, is_there) ||
         std::ranges::any_of(seen.callees, is_there) || std::ranges::any_of(seen.notes, is_there, &Note::place);
}

}  // namespace

Replay judge_replay(const formats::Bundle& bundle, const RunResult& result, const std::string& program_errors) {
  const Report report = result.ledger.report();
  for (const Finding& seen : report.findings) {
    if (!is_same_fault(bundle, seen)) continue;
    Replay confirmed = answer(bundle, Answer::kConfirmed, cat(seen.message, " [", seen.check, ']'));
    confirmed.finding.notes = seen.notes;
    confirmed.finding.notes.insert(confirmed.finding.notes.begin(), {seen.place, "the GPU shows it here"});
    return confirmed;
  }
  if (!report.findings.empty()) {
    const Finding& first = report.findings.front();
    return answer(bundle, Answer::kNotReproduced,
                  cat("another fault came first: ", first.message, " [", first.check, ']'));
  }
  if (!report.failures.empty()) return answer(bundle, Answer::kCannotReplay, report.failures.front());
  const auto kernel = std::ranges::find(report.kernels, readable_name(bundle.launch.symbol), &KernelSummary::name);
  if (result.status != 0 && !program_errors.empty()) {
    return answer(bundle, Answer::kCannotReplay, program_errors.substr(0, program_errors.find('\n')));
  }
  if (kernel == report.kernels.end())
    return answer(bundle, Answer::kCannotReplay, "the program never launched the kernel");
  if (!kernel->reason.empty()) return answer(bundle, Answer::kCannotReplay, kernel->reason);
  if (!bundle.delays.empty() && !result.is_delay_placed) {
    return answer(bundle, Answer::kNotReproduced,
                  "the kernel ended with no finding, but has no site for the witness's delay");
  }
  return answer(bundle, Answer::kNotReproduced, "the kernel ended with no finding");
}

Replay replay(const std::filesystem::path& file, RunOptions options) {
  const formats::Bundle bundle = formats::read_bundle(file);
  const bool launches_itself = options.command.empty();
  if (launches_itself && (bundle.uses_tensor_maps || !bundle.obstacle.empty())) {
    return answer(bundle, Answer::kCannotReplay,
                  cat(bundle.obstacle.empty() ? "a witness holds no tensor maps unless its launcher was followed"
                                              : bundle.obstacle,
                      "; name an instrumented program after '--', and it is steered instead"));
  }
  options.suspicion = {bundle.check, bundle.place};
  options.agent.follows_every_shuffle = bundle.check.starts_with("mask-");
  options.agent.checks_repeats = true;
  options.agent.delayed_cluster = bundle.cluster_index;
  options.agent.delays = bundle.delays;
  const uint32_t warps = Shape{static_cast<uint32_t>(volume(bundle.launch.block))}.warps();
  for (formats::Delay& delay : options.agent.delays) {
    delay.warp = Thread::warp_in_cluster(delay.warp / warps, delay.warp % warps);
  }

  const TemporaryFolder folder;
  std::string errors;
  if (launches_itself) {
    const Seconds limit = options.timeouts.wait + options.timeouts.spin + Seconds(1);
    options.command = {own_program(), "launch", file, cat("--timeout=", limit.count())};
    options.program_errors = folder.create("errors");
  }
  const RunResult result = supervise(options);
  if (launches_itself) {
    close(options.program_errors);
    errors = formats::read_file(folder / "errors");
  }
  if (!result.ledger.has_checked_a_launch()) describe_gpu();
  return judge_replay(bundle, result, errors);
}

}  // namespace warplint::verify
