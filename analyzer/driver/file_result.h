#pragma once

#include <set>
#include <string>
#include <vector>

#include "analyzer/search/analyze.h"
#include "runtime-verify/formats/formats.h"

namespace warplint::driver {

/// What a child process returns for one file, and what the cache keeps.
struct FileResult {
  Report report;  ///< Only its findings, kernels, unused templates, caveats and failures.
  std::string log;
  std::set<std::string> declared_parameters;  ///< Those of the options that some kernel has.
  std::set<std::string> instantiated;
  std::vector<formats::Bundle> bundles;
  std::set<std::string> sources;  ///< The files on whose content, or absence, the result rests.
  bool is_from_cache = false;
};

/// What a worker returns for one kernel, with all its launches.
struct KernelResult {
  size_t index = 0;  ///< Among the kernels of its unit.
  FileResult part;
  bool is_stub = false;
  bool is_skipped = false;           ///< It is a stub that the host need not launch.
  std::set<size_t> source_findings;  ///< Those of its unit that it runs into.
  search::Analysis for_like_kernels{.holds_for = search::Likeness::kNone};
};

/// The bytes are for this very build of the program only.
template <typename Result>
std::string serialized(const Result& result);
template <typename Result>
Result deserialized(const std::string& bytes);

}  // namespace warplint::driver
