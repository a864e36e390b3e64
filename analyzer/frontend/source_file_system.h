#pragma once

#include <set>
#include <string>

#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "analyzer/frontend/diagnosed_repairs.h"
#include "analyzer/frontend/job.h"

namespace warplint::frontend {

/// Where Clang finds the shim headers. The folder exists only in memory.
constexpr const char* kShimFolder = "/warplint-shims";

/// How Clang's view of the disk differs from the disk.
struct Adaptations {
  Side side = Side::kDevice;
  bool keeps_asserts = true;
  bool has_textures = false;
  bool keeps_only_directives = false;
  RepairedFiles repaired;
};

/// What Clang asked of the disk. The paths are absolute.
struct DiskAccesses {
  std::set<std::string> found;
  std::set<std::string>* consulted =
      nullptr;  ///< If set, it gets those and the absent ones at once, as Clang may crash.
  std::set<std::pair<std::string, uint32_t>> repaired_lines;
};

/// The part of a source that decides which files it includes.
std::string directives_of(llvm::StringRef source);

/// The disk as Clang should see it: with the shim headers, and with nvcc's dialect repaired on the way in.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> make_source_file_system(const Job& job, const Adaptations& adaptations,
                                                                        DiskAccesses& accesses);

}  // namespace warplint::frontend
