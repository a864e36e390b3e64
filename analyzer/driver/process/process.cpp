#include "analyzer/driver/process/process.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::driver {
namespace {

int checked(int result, std::string_view action) {
  if (result < 0) throw InputError(cat("cannot ", action, ": ", std::strerror(errno)));
  return result;
}

pid_t start_process() {
  std::cout.flush();
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "start a process");
  if (child != 0) return child;
  std::signal(SIGTERM, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(kCannotReport);
  return 0;
}

/// The system lifts a lock when its holder dies.
int set_lock(const Channel& channel, int16_t type) {
  const struct flock whole{.l_type = type, .l_whence = SEEK_SET};
  return fcntl(channel.descriptor(), F_SETLKW, &whole);
}

}  // namespace

Channel::Channel() : descriptor_(checked(memfd_create("warplint", MFD_CLOEXEC), "make a file in memory")) {}

Channel::~Channel() { close(descriptor_); }

bool Channel::write(const std::string& text) const {
  const bool is_whole = pwrite(descriptor_, text.data(), text.size(), 0) == std::ssize(text);
  return ftruncate(descriptor_, is_whole ? std::ssize(text) : 0) == 0 && is_whole;
}

bool Channel::append(const std::string& text) const {
  return fcntl(descriptor_, F_SETFL, O_APPEND) == 0 &&
         ::write(descriptor_, text.data(), text.size()) == std::ssize(text);
}

std::string Channel::read() const {
  std::string text(lseek(descriptor_, 0, SEEK_END), '\0');
  text.resize(std::max<ssize_t>(pread(descriptor_, text.data(), text.size(), 0), 0));
  return text;
}

Child::Child(const std::function<std::string()>& work) : id_(start_process()) {
  if (id_ != 0) return;
  const auto end = [&](ChildStatus status, const std::string& text) {
    _exit(output_.write(text) ? status : kCannotReport);
  };
  try {
    end(kSucceeded, work());
  } catch (const InputError& error) {
    end(kRefused, error.what());
  } catch (const std::exception& error) {
    end(kThrew, error.what());
  }
}

bool Child::has_ended() const {
  siginfo_t ending{};
  checked(waitid(P_PID, id_, &ending, WEXITED | WNOHANG | WNOWAIT), "ask for a process");
  return ending.si_pid != 0;
}

std::pair<pid_t, int> wait_for(pid_t child) {
  int status = 0;
  const pid_t ended = checked(waitpid(child, &status, 0), "wait for a process");
  return {ended, status};
}

std::shared_ptr<void> shared_bytes(size_t size) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(bytes == MAP_FAILED ? -1 : 0, "share memory");
  return {bytes, [size](void* start) { munmap(start, size); }};
}

std::function<std::string()> computed_once(std::function<std::string()> compute) {
  return [compute = std::move(compute), store = std::make_shared<Channel>()] {
    checked(set_lock(*store, F_WRLCK), "lock a file in memory");
    const llvm::scope_exit unlock([&] { set_lock(*store, F_UNLCK); });
    std::string text = store->read();
    if (text.empty()) store->write(text = compute());
    return text;
  };
}

}  // namespace warplint::driver
