#include "analyzer/driver/process/children.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/Threading.h>
#include <mimalloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/driver/process/process.h"
#include "analyzer/frontend/deferred_signals.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::driver {
namespace {

/// Beside a unit of CUTLASS, for which nvcc takes 3 GiB.
constexpr uint64_t kBytesForEachJob = uint64_t{4} << 30;

constexpr size_t kFirstHeapBytes = size_t{3} << 29;
/// That of mimalloc's segments.
constexpr size_t kHeapAlignment = 64 << 20;

size_t job_count(const Resources& resources) {
  if (resources.jobs != 0) return resources.jobs;
  const uint64_t memory = uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::clamp<size_t>(memory / kBytesForEachJob, 1, llvm::hardware_concurrency().compute_thread_count());
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  if (most != 0) limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

/// A tenth of a large unit's time goes to page faults, unless the heap keeps what is freed and has huge pages.
void prepare_heap(size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  madvise(start, bytes, MADV_HUGEPAGE);
  void* aligned = start;
  if (std::align(kHeapAlignment, kHeapAlignment, aligned, bytes) != nullptr)
    mi_manage_os_memory(aligned, bytes, /*is_committed=*/true, /*is_large=*/false, /*is_zero=*/true, /*numa_node=*/-1);
}

void become_unit(const Channel& log, const Resources& resources) {
  std::signal(SIGPIPE, SIG_DFL);
  dup2(log.descriptor(), STDERR_FILENO);
  dup2(log.descriptor(), STDOUT_FILENO);
  // The address sanitizer reserves terabytes.
  if (!LLVM_ADDRESS_SANITIZER_BUILD) lower_limit(RLIMIT_DATA, rlim_t{resources.most_mebibytes} << 20);
  const size_t most_bytes = resources.most_mebibytes != 0 ? size_t{resources.most_mebibytes} << 20 : SIZE_MAX;
  prepare_heap(std::min(most_bytes / 8, kFirstHeapBytes));
  lower_limit(RLIMIT_CPU, resources.most_seconds);
  std::set_new_handler([] { _exit(kOutOfMemory); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { _exit(kOutOfMemory); });
}

struct Running {
  Running(size_t file, const Resources& resources, const UnitWork& work, Workers& workers)
      : index(file), child([&] {
          become_unit(log, resources);
          return work(file, workers);
        }) {}

  size_t index;
  Channel log;
  Child child;
};

ChildOutcome outcome_of(const Running& unit, int status, const std::string& file, const Resources& resources) {
  ChildOutcome outcome{.output = unit.child.output(), .log = unit.log.read()};
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const std::string subject = cat("the analysis of '", file, "' ");
  if (code == kRefused) {
    outcome.failure = outcome.output;
  } else if (code == kOutOfMemory) {
    outcome.failure = cat(subject, "ran out of memory; --max-memory is ", resources.most_mebibytes, " MiB");
  } else if (signal == SIGXCPU) {
    outcome.failure = cat(subject, "ran out of time; --max-time is ", counted(resources.most_seconds, "second"));
  } else if (code == kCannotReport) {
    outcome.failure = cat(subject, "could not write its result: memory is full, or 'ulimit -f' is too low");
  } else if (code != kSucceeded) {
    outcome.failure = cat(subject, "crashed: ",
                          signal != 0      ? strsignal(signal)
                          : code == kThrew ? outcome.output
                                           : cat("exit status ", code));
  }
  return outcome;
}

/// One line, which is rewritten.
class Progress {
 public:
  explicit Progress(std::string_view title) : title_(isatty(STDERR_FILENO) != 0 ? title : "") {}

  void show(size_t done, const std::vector<std::string>& files, size_t current) const {
    constexpr size_t kLongestName = 48;
    if (title_.empty()) return;
    const std::string name = std::filesystem::path(files[current]).filename();
    std::cerr << '[' << done << '/' << files.size() << "] " << title_ << ' ' << name.substr(0, kLongestName);
  }
  void clear() const { std::cerr << (title_.empty() ? "" : "\r\033[K"); }

 private:
  std::string_view title_;
};

/// A signal that ends this process ends the units first.
std::pair<pid_t, int> wait_for_any(const std::map<pid_t, std::unique_ptr<Running>>& running) {
  const frontend::DeferredSignals signals;
  if (const auto ended = signals.wait_for(-1)) return *ended;
  std::vector<pid_t> ids;
  std::ranges::transform(running, back_inserter(ids), [](const auto& entry) { return entry.first; });
  frontend::end_processes(ids, SIGTERM);
  throw InputError("a signal ended the run");
}

void run_here(size_t count, const UnitWork& work, const std::function<void(size_t, const ChildOutcome&)>& finish) {
  Workers none(0);
  for (size_t index = 0; index < count; ++index) {
    ChildOutcome outcome;
    try {
      outcome.output = work(index, none);
    } catch (const InputError& error) {
      outcome.failure = error.what();
    }
    finish(index, outcome);
  }
}

}  // namespace

void run_in_children(const std::vector<std::string>& files, const Resources& resources, std::string_view title,
                     const UnitWork& work, const std::function<void(size_t, const ChildOutcome&)>& finish) {
  if (resources.in_process) return run_here(files.size(), work, finish);
  const size_t jobs = job_count(resources);
  const Progress progress(title);
  Workers workers(static_cast<int64_t>(jobs) - std::ssize(files));
  std::map<pid_t, std::unique_ptr<Running>> running;
  std::map<size_t, ChildOutcome> ended;
  for (size_t started = 0, finished = 0; finished < files.size();) {
    for (; started < files.size() && running.size() < jobs; ++started) {
      auto unit = std::make_unique<Running>(started, resources, work, workers);
      const pid_t process = unit->child.id();
      running.emplace(process, std::move(unit));
    }
    progress.show(started - running.size(), files, finished);
    const auto [process, status] = wait_for_any(running);
    const auto node = running.extract(process);
    progress.clear();
    if (node.empty()) continue;
    workers.add_spare_job();
    const Running& unit = *node.mapped();
    ended.emplace(unit.index, outcome_of(unit, status, files[unit.index], resources));
    for (; ended.contains(finished); ++finished) finish(finished, ended.extract(finished).mapped());
  }
}

}  // namespace warplint::driver
