#include "analyzer/driver/process/workers.h"

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <optional>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/driver/process/process.h"
#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::driver {
namespace {

struct Output {
  bool is_refusal = false;
  std::string text;
};

std::string packed(size_t index, const Output& output) {
  return cat(index, ' ', output.is_refusal, ' ', output.text.size(), ' ', output.text);
}

/// By index. A worker that was ended may have left half an entry.
std::map<size_t, Output> unpacked(const std::string& bytes) {
  std::map<size_t, Output> outputs;
  std::istringstream in(bytes);
  Output output;
  for (size_t index = 0, size = 0; in >> index >> output.is_refusal >> size && size < bytes.size();) {
    output.text.resize(size);
    if (in.ignore().read(output.text.data(), std::ssize(output.text))) outputs[index] = output;
  }
  return outputs;
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// A worker that fails takes its parent with it, in the same way, so that the report does not tell them apart.
void fail_like(const Child& worker, int status) {
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  if (WEXITSTATUS(status) == kThrew) throw std::runtime_error(worker.output());
  if (WEXITSTATUS(status) == kRefused) throw InputError(worker.output());
  if (status != 0) _exit(WEXITSTATUS(status));
}

}  // namespace

/// The items of one call of `run`, which all its processes take from.
class Workers::Queue {
 public:
  Queue(Workers& workers, size_t count, const Work& work, std::clock_t time_left)
      : workers_(workers), count_(count), work_(work), time_left_(time_left) {}

  /// Works here, and in a new process for each job that falls free.
  void share_out() {
    std::list<Child> helpers;
    while (const std::optional<size_t> index = take()) {
      while (shared_->next < count_ && *index + helpers.size() + 1 < count_ && workers_.take_spare_job())
        helpers.emplace_back([&] { return help(); });
      work_on(*index);
      // Only a failure or the cap ends a helper while work is left.
      if (std::ranges::any_of(helpers, &Child::has_ended)) shared_->next = count_;
    }
    for (const Child& helper : helpers) fail_like(helper, wait_for(helper.id()).second);
  }

  std::clock_t time_spent() const { return shared_->time_spent; }
  std::map<size_t, Output> outputs() const { return unpacked(own_entries_ + journal_.read()); }

 private:
  struct Shared {
    std::atomic<size_t> next;
    std::atomic<std::clock_t> time_spent;  ///< The system counts that of each process by itself.
  };

  std::optional<size_t> take() {
    const size_t index = time_spent() < time_left_ ? shared_->next++ : count_;
    return index < count_ ? std::optional(index) : std::nullopt;
  }

  std::string help() {
    while (const std::optional<size_t> index = take()) work_on(*index);
    workers_.add_spare_job();
    return "";
  }

  void work_on(size_t index) {
    const std::clock_t start = std::clock();
    Output output;
    try {
      output.text = work_(index);
    } catch (const InputError& error) {
      shared_->next = count_;  // All earlier ones are under way.
      output = {true, error.what()};
    }
    shared_->time_spent += std::clock() - start;
    if (getpid() == owner_) {
      own_entries_ += packed(index, output);
    } else if (!journal_.append(packed(index, output))) {
      _exit(kCannotReport);
    }
  }

  Workers& workers_;
  size_t count_;
  const Work& work_;
  std::clock_t time_left_;
  pid_t owner_ = getpid();
  std::string own_entries_;
  Channel journal_;  ///< The entries of all other processes.
  std::shared_ptr<Shared> shared_ = make_shared_with_children<Shared>();
};

Workers::Workers(int64_t spare_jobs) : spare_jobs_(make_shared_with_children<std::atomic<int64_t>>()) {
  *spare_jobs_ = spare_jobs;
}

bool Workers::take_spare_job() {
  int64_t spare = *spare_jobs_;
  return spare > 0 && spare_jobs_->compare_exchange_strong(spare, spare - 1);
}

void Workers::run(size_t count, const Work& work, const std::function<void(const std::string&)>& finish) {
  rlimit cap{};
  getrlimit(RLIMIT_CPU, &cap);
  const auto whole = static_cast<std::clock_t>(std::min<rlim_t>(cap.rlim_cur, INT32_MAX)) * CLOCKS_PER_SEC;
  const std::clock_t time_left = has_run_out_ ? 0 : whole - std::clock() - time_of_workers_;
  Queue queue(*this, count, work, time_left);
  if (cap.rlim_cur == RLIM_INFINITY) {
    queue.share_out();
  } else if (count != 0 && time_left > 0) {
    // The cap ends a process, so this one stays out of the work, and lives to report what was done.
    const Child worker([&] {
      cap.rlim_cur = (time_left + CLOCKS_PER_SEC - 1) / CLOCKS_PER_SEC;
      setrlimit(RLIMIT_CPU, &cap);
      queue.share_out();
      return std::string();
    });
    const int status = wait_for(worker.id()).second;
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGXCPU) fail_like(worker, status);
    time_of_workers_ += queue.time_spent();
  }
  const std::map<size_t, Output> outputs = queue.outputs();
  has_run_out_ |= outputs.size() < count;
  for (const auto& [index, output] : outputs) {
    if (output.is_refusal) throw InputError(output.text);
    finish(output.text);
  }
}

}  // namespace warplint::driver
