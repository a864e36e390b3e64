#pragma once

#include <map>
#include <set>

#include "analyzer/launch/launcher.h"
#include "analyzer/model/scenario.h"
#include "analyzer/simulate/host_kernel.h"

namespace warplint::simulate {

/// The launches that host code makes of a kernel, by the addresses at which the kernel reads them.
class HostLaunches {
 public:
  HostLaunches(const kernel::Kernel& kernel, const HostKernel& host);

  bool empty() const { return launcher_.sites().empty(); }
  launch::Launcher& launcher() { return launcher_; }
  const launch::Path& path(const HostRun& run) const { return *launcher_.on_path(run.site, run.path).whole; }
  const launch::Launch& launch(const HostRun& run) const { return *launcher_.on_path(run.site, run.path).launch; }
  /// Whether the launches are the unit's own, and not those that a library would make.
  bool are_real() const { return !empty() && launcher_.role_of(0) != launch::Entry::Role::kStandIn; }
  /// Whether nothing in the unit restricts the arguments of their launcher.
  bool have_free_arguments() const { return !empty() && launcher_.role_of(0) < launch::Entry::Role::kInner; }
  /// The outermost function that leads to the kernel's launch, if no run of it got there; or null.
  const launch::Function* unfollowed_launcher(const std::optional<HostRun>& run) const;

  /// What the host has put at a generic address, among the parameters or in global memory.
  const std::optional<symbolic::Word>& read(const HostRun& run, uint64_t address, uint32_t size);
  /// The addresses of the parameters that point into a region of global memory.
  const std::set<uint64_t>& pointers_to(const HostRun& run, uint64_t region);
  /// What the launcher calls a region that it was given, or nothing.
  std::string name_of(uint64_t region) const;
  /// Those that the launch or the way to it rests on.
  std::set<symbolic::SymbolId> symbols_of(const HostRun& run);

 private:
  std::optional<symbolic::Word> look_up(const HostRun& run, uint64_t address, uint32_t size);

  launch::Launcher launcher_;
  const launch::Function* outermost_ = nullptr;
  std::map<uint64_t, uint32_t> parameters_;         ///< From the address of each to its index on the host.
  std::map<uint64_t, launch::ObjectId> variables_;  ///< From their regions.
  std::map<std::tuple<HostRun, uint64_t, uint32_t>, std::optional<symbolic::Word>> words_;
  std::map<HostRun, std::map<uint64_t, std::set<uint64_t>>> pointers_;
};

}  // namespace warplint::simulate
