#include "runtime-verify/runner/supervisor.h"

#include <csignal>
#include <list>

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime-verify/check/trace_reader.h"
#include "runtime-verify/cuda/driver.h"
#include "runtime-verify/protocol/socket.h"
#include "runtime-verify/runner/toolchain.h"

namespace warplint::verify {
namespace {

using nlohmann::json;

constexpr int kPollMilliseconds = 1;
constexpr Seconds kSnapshotInterval(0.1);
/// How long a program gets to end by itself after its kernel was trapped.
constexpr Seconds kGrace(2);
/// The driver also keeps quiet for a while when another program's kernel traps.
constexpr Seconds kShortestSilence(10);
constexpr size_t kMostLaunchRecords = 1024;

Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

HostState* share_host_state(int socket) {
  const int file = checked(memfd_create("warplint-verify", MFD_CLOEXEC), "make shared memory");
  checked(ftruncate(file, sizeof(HostState)), "size shared memory");
  HostState* const state = map_host_state(checked(dup(file), "share memory"));
  state->last_free_ticket = kUnitsAhead;
  send_file(socket, file);
  close(file);
  return state;
}

/// The supervisor's end of one CUDA context.
class Connection {
 public:
  Connection(int socket, const RunOptions& options, RunResult& result)
      : socket_(socket),
        options_(options),
        result_(result),
        ledger_(result.ledger),
        state_(share_host_state(socket)),
        reader_(*state_, ledger_.catalog, [this] { receive(); }),
        examiner_(ledger_.catalog),
        watch_(ledger_.catalog, options.timeouts) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    munmap(state_, sizeof(HostState));
    close(socket_);
  }

  /// False once the agent has gone.
  bool serve() {
    const bool is_connected = receive();
    if (std::exchange(has_new_snapshot_, false)) look_for_hangs();
    if (trapped_at_) {
      if (now() - *trapped_at_ > kGrace && is_connected) kill_peer();
      return is_connected;
    }
    is_busy_ = false;
    if (examiner_.is_behind()) {
      held_up_at_ = now();
      watch_.restart();
    } else {
      examiner_.submit(reader_.poll());
      is_busy_ = reader_.is_busy();
    }
    collect_outcomes();
    if (is_snapshot_due_ && !has_failed_ && compilations_ == 0 &&
        now() - asked_at_ > std::max(kShortestSilence, options_.timeouts.spin + options_.timeouts.wait)) {
      ledger_.add_failure(
          "the CUDA driver stopped answering, so a kernel probably hangs, and its state cannot be read");
      judge_rest(reader_.drain());
      trap();
    } else if (!is_snapshot_due_ && now() - asked_at_ > kSnapshotInterval) {
      is_snapshot_due_ = true;
      asked_at_ = now();
      send_all(socket_, {&command::kSnapshot, 1});
    }
    return is_connected;
  }

  bool is_busy() const { return is_busy_ && !trapped_at_; }

  void finish() {
    receive();
    if (!trapped_at_ && !hangs_.empty()) report_hang();
    if (!trapped_at_) judge_rest(reader_.drain());
    for (const auto& [symbol, index] : counters_) {
      // After a crash, the last snapshot is older than the last launch.
      ledger_.add_launches(symbol, std::max<uint64_t>(state_->snapshot.launches[index], launched_.count(symbol)));
    }
  }

 private:
  /// It only takes note, since the reader calls it in the middle of its work.
  bool receive() {
    ssize_t size = 0;
    while ((size = recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT)) > 0)
      inbox_.append(buffer_.data(), size);
    const bool is_connected = size < 0 && (errno == EAGAIN || errno == EINTR);
    size_t start = 0;
    for (size_t end = inbox_.find('\n'); end != std::string::npos; start = end + 1, end = inbox_.find('\n', start)) {
      const json message = json::parse(std::string_view(inbox_).substr(start, end - start));
      handle(message.at(0).get<std::string>(), message.at(1));
    }
    inbox_.erase(0, start);
    return is_connected;
  }

  void handle(const std::string& kind, const json& content) {
    if (kind == message::kTable) ledger_.catalog.add(decode(content.get<std::string>()));
    if (kind == message::kTensorMap) {
      ledger_.catalog.add_tensor_map(
          content.at(0), content.at(1).is_null() ? std::nullopt : std::optional(content.at(1).get<TensorBox>()));
    }
    if (kind == message::kArmed) counters_[content.at(0)] = content.at(1).get<uint32_t>() % kMostKernels;
    if (kind == message::kLaunched) launched_.insert(content.get<std::string>());
    if (kind == message::kStartsEarly) ledger_.add_early_start(content);
    if (kind == message::kWithoutPtx) ledger_.add_launches_without_ptx(content.at(0), content.at(1));
    if (kind == message::kUnchecked && !trapped_at_) ledger_.add_obstacle(content.at(0), content.at(1));
    if (kind == message::kCompiling) {
      compilations_ = content;
      asked_at_ = now();
    }
    if (kind == message::kDelayPlaced) result_.is_delay_placed = true;
    if (kind == message::kLaunchRecord && result_.launches.size() < kMostLaunchRecords &&
        recorded_.insert(content).second) {
      result_.launches.push_back(content.get<formats::Launch>());
    }
    if (kind == message::kSnapshot) {
      has_new_snapshot_ = true;
      running_without_hooks_.clear();
      for (const json& launch : content) running_without_hooks_.emplace(launch.at(0).get<double>(), launch.at(1));
    }
    if (kind == message::kError) ledger_.add_failure(content);
    if (kind == message::kDeviceFailure && !trapped_at_) ledger_.add_device_failure(content);
    has_failed_ |= kind == message::kError || kind == message::kDeviceFailure;
  }

  /// A hook's own finding is nearer to the cause than what its trace comes to.
  void collect_outcomes() {
    std::vector<Examiner::Outcome> outcomes = examiner_.take_outcomes();
    if (std::ranges::any_of(outcomes, [](const auto& one) { return one.verdict.finding.has_value(); }))
      collect_lane_faults();
    for (Examiner::Outcome& outcome : outcomes) ledger_.add_outcome(std::move(outcome));
  }

  void collect_lane_faults() {
    for (LaneFault& fault : state_->faults) {
      const SiteId id = read_fresh(fault.site);
      const Site* const site = id != 0 ? ledger_.catalog.site(id) : nullptr;
      if (site == nullptr) continue;
      ledger_.add_lane_fault(fault, *site);
      fault.site = 0;
    }
  }

  void judge_rest(std::vector<Trace> traces) {
    state_->is_abandoned = 1;
    collect_lane_faults();
    examiner_.submit(std::move(traces));
    examiner_.wait_until_idle();
    collect_outcomes();
  }

  void look_for_hangs() {
    is_snapshot_due_ = false;
    if (trapped_at_) return;
    if (!hangs_.empty()) return report_hang();
    collect_lane_faults();
    hangs_ = watch_.update(state_->snapshot.statuses, now());
    if (!hangs_.empty()) {
      is_snapshot_due_ = true;
      return send_all(socket_, {&command::kLastSnapshot, 1});
    }
    // While a kernel with hooks runs, the one without may only be waiting its turn.
    if (watch_.sees_threads()) held_up_at_ = now();
    if (running_without_hooks_.empty() ||
        std::min(running_without_hooks_.rbegin()->first, now() - held_up_at_) < options_.timeouts.spin)
      return;
    judge_rest(reader_.drain());
    std::erase_if(running_without_hooks_, [&](const auto& one) { return one.first < options_.timeouts.spin / 2; });
    ledger_.add_hang_without_hooks(running_without_hooks_);
    trap();
  }

  void report_hang() {
    Hang& hang = hangs_.front();
    for (Waiter& waiter : hang.waiters) waiter.status.mbarrier = state_->snapshot.statuses[waiter.slot].mbarrier;
    std::vector<Trace> traces = reader_.drain();
    for (Trace& one : traces) one.unpack();
    const auto trace = std::ranges::find_if(traces, [&](const Trace& one) {
      return one.grid == hang.any_thread.grid && one.cluster == hang.any_thread.cluster && !one.is_finished &&
             !one.warps.empty();
    });
    const auto histories =
        trace != traces.end() ? check_trace(*trace, ledger_.catalog).mbarriers : std::map<uint32_t, MbarrierHistory>();
    judge_rest(std::move(traces));
    ledger_.add_hang(hang, histories);
    trap();
  }

  /// A trap ends the context, and the hung kernel with it, if there is room for one more thread.
  void trap() {
    result_.has_hung = true;
    trapped_at_ = now();
    send_all(socket_, {&command::kTrap, 1});
  }

  void kill_peer() const {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 && peer.pid != getpid()) {
      kill(peer.pid, SIGKILL);
    }
  }

  int socket_;
  const RunOptions& options_;
  RunResult& result_;
  Ledger& ledger_;
  HostState* state_;
  TraceReader reader_;
  Examiner examiner_;
  HangWatch watch_;
  std::vector<Hang> hangs_;
  std::array<char, 1 << 16> buffer_{};
  std::string inbox_;
  std::map<std::string, uint32_t> counters_;  ///< The index in DeviceState::launches of each symbol.
  std::set<std::string> launched_;
  std::multimap<Seconds, std::string> running_without_hooks_;
  Seconds held_up_at_ = now();
  bool has_new_snapshot_ = false;
  bool is_busy_ = false;
  std::set<json> recorded_;
  Seconds asked_at_ = now();
  int compilations_ = 0;
  bool is_snapshot_due_ = false;
  bool has_failed_ = false;
  std::optional<Seconds> trapped_at_;
};

std::string toolkit_cupti() {
  const std::optional<std::filesystem::path> nvcc = find_tool("nvcc");
  if (!nvcc) return {};
  for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
    const auto library = std::filesystem::canonical(*nvcc).parent_path().parent_path() / folder / "libcupti.so";
    if (std::filesystem::exists(library)) return library;
  }
  return {};
}

}  // namespace

RunResult supervise(RunOptions options) {
  const TemporaryFolder folder;
  options.agent.socket = folder / "socket";
  options.agent.cupti = toolkit_cupti();
  options.agent.checks_repeats |= options.agent.jitter != 0;
  pollfd listener{.fd = listen_at(options.agent.socket), .events = POLLIN};
  setenv(kSettingsVariable, json(options.agent).dump().c_str(), 1);
  setenv("CUDA_INJECTION64_PATH", companion("libwarplint_agent.so").c_str(), 1);
  const pid_t program = spawn(options.command, options.program_output, options.program_errors);
  unsetenv("CUDA_INJECTION64_PATH");
  unsetenv(kSettingsVariable);

  RunResult result;
  result.ledger.catalog.suspicion = options.suspicion;
  std::list<Connection> connections;
  std::optional<Seconds> hung_at;
  for (bool has_ended = false; !has_ended;) {
    int status = 0;
    has_ended = waitpid(program, &status, WNOHANG) == program;
    result.status = exit_status(status);
    while (poll(&listener, 1, std::ranges::any_of(connections, &Connection::is_busy) ? 0 : kPollMilliseconds) > 0) {
      connections.emplace_back(checked(accept4(listener.fd, nullptr, nullptr, SOCK_CLOEXEC), "accept an agent"),
                               options, result);
    }
    connections.remove_if([&](Connection& connection) {
      const bool is_over = !connection.serve() || has_ended;
      if (is_over) connection.finish();
      return is_over;
    });
    if (result.has_hung && !hung_at) hung_at = now();
    if (hung_at && !has_ended && now() - *hung_at > 2 * kGrace) kill(program, SIGKILL);
  }
  close(listener.fd);
  return result;
}

std::string describe_gpu() {
  CUdevice device = 0;
  CUresult result = WARPLINT_DRIVER(cuInit)(0);
  if (result == CUDA_SUCCESS) result = WARPLINT_DRIVER(cuDeviceGet)(&device, 0);
  if (result != CUDA_SUCCESS) throw InputError("there is no usable GPU: " + error_text(result));
  std::array<char, 128> name{};
  int major = 0;
  int minor = 0;
  WARPLINT_REQUIRE(cuDeviceGetName, name.data(), name.size(), device);
  WARPLINT_REQUIRE(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  WARPLINT_REQUIRE(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return cat(name.data(), " (sm_", major, minor, ')');
}

}  // namespace warplint::verify
