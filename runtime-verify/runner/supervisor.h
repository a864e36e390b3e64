#pragma once

#include <vector>

#include "runtime-verify/protocol/messages.h"
#include "runtime-verify/runner/ledger.h"
#include "runtime-verify/runner/process.h"

namespace warplint::verify {

struct RunOptions {
  Command command;
  AgentSettings agent;
  Timeouts timeouts;
  std::optional<Suspicion> suspicion;
  int program_output = 1;  ///< The descriptors that the program writes to.
  int program_errors = 2;
};

struct RunResult {
  Ledger ledger;
  std::vector<formats::Launch> launches;  ///< The distinct ones, if they were asked for.
  bool is_delay_placed = false;
  bool has_hung = false;
  int status = 0;  ///< The program's.
};

/// Runs a program with the agent in it, and checks what its kernels record. Being another process, the supervisor
/// outlives a trap, a crash and a driver that is stuck.
RunResult supervise(RunOptions options);

/// "NVIDIA H200 (sm_90)". Throws InputError if there is no driver or no GPU.
std::string describe_gpu();

}  // namespace warplint::verify
