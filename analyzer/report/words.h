// What the writers and the reader of SARIF agree on.
#pragma once

namespace warplint::report {

/// The version is that of the baseline format.
constexpr const char* kFingerprintKey = "warplint/v1";
constexpr const char* kCalleeMessage = "inlined from here";
constexpr const char* kCallerMessage = "called from here";

}  // namespace warplint::report
