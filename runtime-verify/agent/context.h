#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "runtime-verify/agent/loader.h"
#include "runtime-verify/agent/unchecked_launches.h"
#include "runtime-verify/protocol/messages.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

/// The agent's part in one CUDA context: it arms modules, and serves the supervisor from a thread of its own.
/// It is never destroyed, because that thread may be inside the driver when the program ends.
class Context {
 public:
  struct Kernel {
    CUfunction function = nullptr;
    std::string symbol;
    bool is_armed = false;
    std::string failure;  ///< Why not, unless it just has no PTX.
    std::atomic<bool> was_launched = false;
    std::atomic<bool> has_started_early = false;
  };

  /// The context has to be current. If it cannot be set up, the supervisor is told why and nothing is armed.
  Context(CUcontext context, AgentSettings settings, Loader& loader);

  /// Turns the kernel's hooks on. The runtime passes a CUkernel for a CUfunction.
  std::shared_ptr<Kernel> arm(CUfunction handle);
  void forget_kernels();

  /// For a launch that the driver has accepted, or without a stream for a node of a graph.
  void note_launch(Kernel& kernel, std::optional<CUstream> stream);
  void note_graph_launch(CUstream stream);

  void send(const char* kind, const nlohmann::json& content);

  /// Stops using the context; a last snapshot needs it to be still alive.
  void close(bool takes_snapshot);

 private:
  void connect();
  void allocate();
  std::optional<SiteTable> send_tables(CUmodule module, const std::string& function, std::set<std::string>& seen);
  bool arm_module(const Kernel& kernel);
  void send_counts();
  void serve();
  void send_snapshot();
  void declare_hang();

  CUcontext context_;
  AgentSettings settings_;
  Loader& loader_;
  int socket_ = -1;
  std::mutex sending_;

  HostState* host_ = nullptr;
  Config config_;
  CUstream arming_stream_ = nullptr;
  CUstream serving_stream_ = nullptr;
  CUfunction trap_ = nullptr;
  std::timed_mutex serving_;
  std::atomic<bool> is_open_ = false;

  std::mutex arming_;
  std::map<CUfunction, std::shared_ptr<Kernel>> kernels_;
  std::map<std::string, uint32_t> indices_;  ///< In DeviceState::launches.

  std::mutex counting_;
  std::map<std::string, uint32_t> launches_without_ptx_;  ///< Those that the supervisor has yet to hear of.
  std::atomic<bool> has_unchecked_nodes_ = false;
  UncheckedLaunches unchecked_;
};

/// Set while the agent itself calls the driver, so that it does not see those calls.
inline thread_local bool is_in_agent = false;

}  // namespace warplint::verify
