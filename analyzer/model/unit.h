// What a front end hands to the analysis.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/model/finding.h"
#include "analyzer/model/launch.h"
#include "analyzer/model/layout.h"
#include "analyzer/model/source.h"

namespace warplint {

namespace launch {
struct HostCode;
}

/// What the source says about a kernel and PTX does not.
struct KernelFacts {
  SourcePlace declared;
  SourcePlace instantiated;
  std::vector<SourcePlace> launches;  ///< Where the project's host code names it.
  std::vector<Variable> parameters;
  std::vector<Variable> dynamic_shared;  ///< The types that the kernel lays over its dynamic shared memory.
  LaunchFacts launch;
  bool empty_as_written = false;
  bool has_skipped_code = false;  ///< The preprocessor left out a part of the body.
};

/// A kernel template that its unit never instantiates.
struct UnusedTemplate {
  std::string name;
  SourcePlace place;
};

/// One source file, compiled for one target. A front end without an AST fills only the first four fields.
struct Unit {
  std::string ptx;
  std::string ptx_name;  ///< Where instructions without line information are said to be.
  std::vector<std::string> library_folders;
  std::vector<std::string> files;              ///< The source and all that it includes: absolute, sorted.
  std::vector<std::string> absent_files;       ///< Where Clang looked for a header and found none: absolute, sorted.
  std::vector<InlineChain> locations;          ///< If not empty, a `.loc` line is an index into this.
  std::map<std::string, KernelFacts> kernels;  ///< By symbol.
  std::map<std::string, Variable> shared_variables;  ///< By symbol.
  std::shared_ptr<const launch::HostCode> host;      ///< Null if no host code says anything of a kernel.
  std::string host_obstacle;                         ///< Why the host code could not be read.
  std::vector<Finding> source_findings;
  std::vector<UnusedTemplate> unused_templates;  ///< Only those of the project's own files.
  /// From each use of a macro to the lines of its definition, if that is in a file with comments that suppress
  /// findings.
  std::multimap<SourcePlace, SourcePlace> macro_lines;
  std::vector<std::string> caveats;  ///< How it differs from what the build compiles, or lacks facts of the source.
};

}  // namespace warplint
