// Child processes. They inherit the environment, so a caller changes its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sys/types.h>

namespace warplint::verify {

using Command = std::vector<std::string>;

/// `out` and `errors` are the descriptors that the child writes to. Throws InputError if it cannot be started.
pid_t spawn(const Command& command, int out = 1, int errors = 2);

/// As a shell gives it: 128 and the number for a signal.
int exit_status(int wait_status);

int run_command(const Command& command);

/// Standard output and standard error together.
std::string output_of(const Command& command);

std::filesystem::path own_program();

/// A file that is installed with the program, such as "nvcc" or the agent.
std::filesystem::path companion(const std::string& name);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  /// Returns a descriptor for writing.
  int create(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace warplint::verify
