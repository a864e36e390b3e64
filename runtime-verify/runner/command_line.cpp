#include "runtime-verify/runner/command_line.h"

#include <charconv>

#include "analyzer/model/error.h"
#include "runtime-verify/runner/toolchain.h"

namespace warplint::verify {

const char* const kUsage = R"(Usage: warplint-verify instrument IN.ptx -o OUT.ptx [--level=LEVEL]
  or:  warplint-verify [--level=LEVEL] nvcc NVCC_ARGUMENTS...
  or:  warplint-verify run [OPTIONS] -- PROGRAM [ARGUMENTS...]
  or:  warplint-verify replay [OPTIONS] BUNDLE_OR_FOLDER... [-- PROGRAM [ARGUMENTS...]]

Options:
  --level=watch|check     hangs only, or every check (default: WARPLINT_VERIFY_LEVEL, or check)
  --format=text|sarif     with sarif on standard output, the program writes to standard error
  -o FILE                 write the report here
  --timeout=SECONDS       until a cluster whose warps all wait for each other is a hang (2)
  --spin-timeout=SECONDS  the same, where it may wait for something else (30; 5 in a replay)
  --launches=new|all      check a launch only if its kernel, shape or arguments are new (default), or every one
  --jitter=SEED           delay warps at random, in every launch; the seed is from 1
  --record=FILE           write a launch record, for warplint --launch-record
  --jit                   have Triton, PyTorch extensions and the like compile with hooks and source lines

Exit status: 0 no finding; 1 a finding; 2 bad usage, or no GPU; 3 not everything could be checked.
)";

namespace {

template <typename Number>
Number positive(const std::string& option, const std::string& text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value > 0 && value <= UINT32_MAX)) {
    throw InputError(cat(option, " needs a positive number, not '", text, "'"));
  }
  return value;
}

void apply_option(const std::string& word, Invocation& invocation) {
  const std::string option = word.substr(0, word.find('='));
  const std::string value = word.substr(std::min(word.size(), option.size() + 1));
  RunOptions& run = invocation.run;
  if (option == "--level" && !value.empty()) {
    setenv(kLevelVariable, value.c_str(), 1);
    chosen_depth();
  } else if (option == "--format") {
    if (value != "text" && value != "sarif")
      throw InputError(cat("the format is '", value, "', but must be text or sarif"));
    invocation.writes_sarif = value == "sarif";
  } else if (option == "--timeout") {
    run.timeouts.wait = Seconds(positive<double>(option, value));
  } else if (option == "--spin-timeout") {
    run.timeouts.spin = Seconds(positive<double>(option, value));
    invocation.has_spin_timeout = true;
  } else if (option == "--trace") {
    positive<uint32_t>(option, value);  // Every cluster is traced, and so are the first N.
  } else if (option == "--launches") {
    if (value != "new" && value != "all") throw InputError(cat("--launches is '", value, "', but must be new or all"));
    run.agent.checks_repeats = value == "all";
  } else if (option == "--jitter") {
    run.agent.jitter = positive<uint32_t>(option, value);
  } else if (option == "--record" && !value.empty()) {
    invocation.record = value;
    run.agent.records_launches = true;
  } else if (word == "--jit") {
    invocation.redirects_jit = true;
  } else {
    throw InputError(cat("unknown option '", word, "'; see --help"));
  }
}

}  // namespace

Invocation parse_command_line(const Command& arguments) {
  Invocation invocation;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--help" || *word == "--version") return {.verb = *word};
    if (invocation.verb.empty() && std::filesystem::path(*word).filename() == "nvcc") {
      invocation.verb = "nvcc";
      invocation.run.command.assign(word + (*word == "nvcc" ? 1 : 0), arguments.end());
      break;
    }
    if (*word == "--") {
      invocation.run.command.assign(word + 1, arguments.end());
      break;
    }
    if (*word == "-o") {
      if (++word == arguments.end()) throw InputError("-o needs a file");
      invocation.output = *word;
    } else if (word->starts_with('-')) {
      apply_option(*word, invocation);
    } else if (invocation.verb.empty()) {
      invocation.verb = *word;
    } else {
      invocation.files.push_back(*word);
    }
  }
  return invocation;
}

}  // namespace warplint::verify
