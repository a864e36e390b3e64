// Tells whether two kernels, or one kernel on two targets, are launched alike.
#pragma once

#include "analyzer/launch/host/interpreter.h"

namespace warplint::launch {

/// One of each for every way in which a path launches a kernel.
struct LaunchDigests {
  /// They leave out the places, and the decisions on arguments that the kernel does not get, such as a type's tag.
  std::set<uint64_t> of_arguments;
  std::set<uint64_t> of_paths;
};

class LaunchDigester {
 public:
  explicit LaunchDigester(const World& world) : world_(world) {}

  void add(const Path& path, uint32_t kernel, Entry::Role role, LaunchDigests& digests);

 private:
  class Sum;

  /// A check against a limit of the device differs between targets, even where no argument can fail it.
  bool is_idle(const Condition& condition);
  /// Equal in two surveys for the same function of the same arguments.
  uint64_t digest_of(symbolic::Term term);

  const World& world_;
  symbolic::Valuation valuation_{world_.terms};
  std::vector<uint64_t> of_terms_{0};
  std::vector<uint64_t> of_symbols_;
  std::map<std::string, uint32_t> symbols_named_;
  std::map<symbolic::Term, bool> idle_checks_;
};

}  // namespace warplint::launch
