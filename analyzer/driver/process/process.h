// A forked process, and the ways to hear from it. All throw InputError if the system refuses.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <sys/types.h>

namespace warplint::driver {

/// A file in memory. Unlike a pipe, it never makes its writer wait.
class Channel {
 public:
  Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int descriptor() const { return descriptor_; }
  /// Replaces the text. Returns whether that worked, and leaves nothing if not.
  bool write(const std::string& text) const;
  /// Several processes may do this at once. Returns whether all of the text was written.
  bool append(const std::string& text) const;
  std::string read() const;

 private:
  int descriptor_;
};

/// A child's exit status. Apart from those that LLVM exits with.
enum ChildStatus : uint8_t { kSucceeded = 0, kRefused = 100, kOutOfMemory, kThrew, kCannotReport };

/// Runs `work` in a process that ends with this one. The owner waits for it.
class Child {
 public:
  explicit Child(const std::function<std::string()>& work);

  pid_t id() const { return id_; }
  bool has_ended() const;
  /// What `work` returned, or the message that it threw.
  std::string output() const { return output_.read(); }

 private:
  Channel output_;
  pid_t id_;
};

/// The child that ended and its status, as from waitpid.
std::pair<pid_t, int> wait_for(pid_t child);

/// Memory that stays shared with the children.
std::shared_ptr<void> shared_bytes(size_t size);

template <typename Plain>
std::shared_ptr<Plain> make_shared_with_children() {
  const std::shared_ptr<void> bytes = shared_bytes(sizeof(Plain));
  return {bytes, new (bytes.get()) Plain()};
}

/// Calls `compute` once for this process and all children that it starts later. The others wait for that text.
std::function<std::string()> computed_once(std::function<std::string()> compute);

}  // namespace warplint::driver
