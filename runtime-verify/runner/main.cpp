#include <iostream>

#include <unistd.h>

#include "analyzer/report/sarif.h"
#include "analyzer/report/text.h"
#include "runtime-verify/formats/files.h"
#include "runtime-verify/instrument/instrument.h"
#include "runtime-verify/runner/command_line.h"
#include "runtime-verify/runner/replay.h"
#include "runtime-verify/runner/toolchain.h"

namespace warplint::verify {
namespace {

namespace fs = std::filesystem;

constexpr int kPassed = 0;
constexpr int kFound = 1;
constexpr int kUnusable = 2;
constexpr int kIncomplete = 3;
constexpr Seconds kReplaySpinTimeout(5);

void complain(const std::string& text) { std::cerr << "warplint-verify: " << text << '\n'; }

void publish(const Report& result, const Invocation& invocation) {
  std::ostringstream text;
  if (invocation.writes_sarif) {
    report::write_sarif(result, text);
  } else {
    report::write_text(result, text, {.colour = invocation.output.empty() && isatty(STDOUT_FILENO) != 0});
  }
  if (invocation.output.empty()) {
    std::cout << text.str() << std::flush;
  } else {
    formats::write_file(invocation.output, text.str());
  }
  for (const std::string& failure : result.failures) complain("error: " + failure);
}

/// An unwritable file should fail before the run, not after it.
void prepare(Invocation& invocation) {
  if (!invocation.output.empty()) formats::write_file(invocation.output, "");
  if (!invocation.record.empty()) formats::write_launch_record({}, invocation.record);
  if (invocation.writes_sarif && invocation.output.empty()) invocation.run.program_output = STDERR_FILENO;
  invocation.run.agent.depth = chosen_depth();
  prefer_ptx();
  if (invocation.redirects_jit) redirect_jit_compilers();
}

int instrument_file(const Invocation& invocation) {
  if (invocation.files.size() != 1 || invocation.output.empty()) throw InputError("instrument needs IN.ptx -o OUT.ptx");
  const std::string& file = invocation.files.front();
  formats::write_file(invocation.output, instrument(formats::read_file(file), file, {chosen_depth()}));
  return kPassed;
}

int run_program(Invocation invocation) {
  if (invocation.run.command.empty() || !invocation.files.empty()) throw InputError("run needs a program after '--'");
  prepare(invocation);
  const RunResult result = supervise(invocation.run);
  if (!invocation.record.empty()) formats::write_launch_record(result.launches, invocation.record);
  const bool has_checked = result.ledger.has_checked_a_launch();
  const std::string gpu = has_checked ? "" : describe_gpu();
  const Report outcome = result.ledger.report();
  publish(outcome, invocation);
  if (!outcome.findings.empty()) return kFound;
  if (!outcome.failures.empty()) return kUnusable;
  if (!has_checked) {
    complain(cat("error: no launch was checked: build the program with PTX that the ", gpu,
                 " can run, or with 'warplint-verify nvcc'"));
  }
  if (result.status != 0) complain(cat("the program ended with status ", result.status));
  return has_checked && result.status == 0 && !result.ledger.has_gaps() ? kPassed : kIncomplete;
}

std::set<fs::path> bundle_files(const std::vector<std::string>& names) {
  std::set<fs::path> files;
  for (const std::string& name : names) {
    if (!fs::is_directory(name)) {
      files.insert(name);
      continue;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(name)) {
      if (entry.path().extension() == ".json") files.insert(entry.path());
    }
  }
  if (files.empty()) throw InputError("replay needs a bundle, or a folder with some in it");
  return files;
}

int replay_bundles(Invocation invocation) {
  const std::set<fs::path> files = bundle_files(invocation.files);
  prepare(invocation);
  if (!invocation.has_spin_timeout) invocation.run.timeouts.spin = kReplaySpinTimeout;
  Report outcome;
  Answer weightiest = Answer::kNotReproduced;
  for (const fs::path& file : files) {
    const auto [answer, finding] = replay(file, invocation.run);
    weightiest = std::max(weightiest, answer);
    outcome.findings.push_back(finding);
    if (std::ranges::count(outcome.kernels, finding.kernels.front(), &KernelSummary::name) == 0) {
      outcome.kernels.push_back({.name = finding.kernels.front(), .verdict = Verdict::kFindings});
    }
  }
  publish(outcome, invocation);
  return weightiest == Answer::kConfirmed ? kFound : weightiest == Answer::kCannotReplay ? kIncomplete : kPassed;
}

/// The child of a replay, whose standard error becomes the reason in the answer.
int launch(const Invocation& invocation) {
  try {
    launch_bundle(formats::read_bundle(invocation.files.at(0)), invocation.run.timeouts.wait);
    return kPassed;
  } catch (const InputError& error) {
    std::cerr << error.what() << '\n';
    return kUnusable;
  }
}

int dispatch(const std::string& program, const Command& arguments) {
  if (program == "nvcc") return run_nvcc(arguments);
  if (program == "cicc") return run_cicc(arguments);
  if (program == "ptxas") return run_ptxas(arguments);
  const Invocation invocation = parse_command_line(arguments);
  const std::string& verb = invocation.verb;
  if (verb == "instrument") return instrument_file(invocation);
  if (verb == "nvcc") return run_nvcc(invocation.run.command);
  if (verb == "run") return run_program(invocation);
  if (verb == "replay") return replay_bundles(invocation);
  if (verb == "launch" && invocation.files.size() == 1) return launch(invocation);
  if (verb != "--help" && verb != "--version") {
    throw InputError(cat(verb.empty() ? "a command is missing" : cat("unknown command '", verb, "'"), "; see --help"));
  }
  std::cout << (verb == "--help" ? kUsage : "warplint-verify " WARPLINT_VERSION "\n");
  return kPassed;
}

}  // namespace
}  // namespace warplint::verify

int main(int argc, char** argv) {
  try {
    const int status = warplint::verify::dispatch(std::filesystem::path(argv[0]).filename(), {argv + 1, argv + argc});
    if (!std::cout.flush()) throw warplint::InputError("cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::cerr << "warplint-verify: error: " << error.what() << '\n';
    return warplint::verify::kUnusable;
  }
}
