#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>

namespace warplint::simulate {

/// Where the regions of global memory that one launch names lie among those of a whole run. Each kernel numbers its
/// variables for itself, each device has its own, and a process shares with its peers only what it says.
class AddressMap {
 public:
  /// `number` is the same for one variable on one device, in all kernels.
  void place_variable(uint64_t own_region, uint32_t number);
  /// Gives all regions but `shared` to one process. What a shared table of pointers leads to is shared too.
  void keep_apart(uint32_t process, std::set<uint64_t> shared);

  bool is_identity() const { return !tables_; }
  uint64_t to_run(uint64_t address) const;
  uint64_t to_own(uint64_t address) const;
  /// For a pointer that was made up as the first value at an address of the run.
  uint64_t pointer_from(uint64_t address, uint64_t pointer) const;

 private:
  /// Regions get their places as runs come upon them, so copies of a map have these in common.
  struct Tables {
    std::map<uint64_t, uint64_t> to_run;
    std::map<uint64_t, uint64_t> to_own;
    std::set<uint64_t> shared;
    uint64_t next_private = 0;  ///< 0 if nothing is kept apart.
  };

  std::shared_ptr<Tables> tables_;
};

}  // namespace warplint::simulate
