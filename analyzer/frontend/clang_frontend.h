#pragma once

#include <set>
#include <span>

#include "analyzer/frontend/job.h"
#include "analyzer/frontend/source_check.h"
#include "analyzer/model/unit.h"

namespace warplint::frontend {

/// Compiles with Clang, in this process. Throws InputError with Clang's diagnostics.
Unit compile_with_clang(const Job& job, std::span<const SourceCheck* const> checks);

/// Adds the host code to a unit that another compiler has made, or else says why there is none.
void add_host_code(const Job& job, Unit& unit);

/// Without their namespaces. The preprocessor alone tells them, and goes on past errors, which the compiler will
/// report.
std::set<std::string> kernel_names_in(const Job& job);

/// Only fills `job.consulted`, at a small part of the cost of compiling. Returns whether it got to the end.
bool follow_includes(const Job& job);

}  // namespace warplint::frontend
