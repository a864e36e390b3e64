// What the fuzzers share. Each defines `fuzz`, which may refuse its input with InputError and may do nothing worse.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/model/error.h"

namespace warplint::fuzzing {

void fuzz(const std::string& input);

/// Ends the run with a report, if a promise about accepted input is broken.
inline void expect(bool condition, const char* promise) {
  if (!condition) throw std::logic_error(promise);
}

/// The name of a file in memory that holds `text`, until the next call.
inline std::string file_with(std::string_view text) {
  static const int kFile = memfd_create("input", 0);
  expect(ftruncate(kFile, 0) == 0 && pwrite(kFile, text.data(), text.size(), 0) == std::ssize(text), "it is written");
  return "/proc/self/fd/" + std::to_string(kFile);
}

}  // namespace warplint::fuzzing
