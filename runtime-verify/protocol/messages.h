// What the agent in a checked program and its supervisor tell each other, over one connection for each CUDA context.
// The supervisor first sends the file of the HostState, then commands of one byte. The agent sends lines of JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime-verify/formats/json.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorBox, rows, row_bytes, stored_row_bytes, swizzle_bytes, swizzle_atom_bytes)
}  // namespace warplint

namespace warplint::verify {

/// An environment variable that holds AgentSettings as JSON.
constexpr const char* kSettingsVariable = "WARPLINT_VERIFY_AGENT";

struct AgentSettings {
  std::string socket;
  std::string cupti;            ///< Tried after the loader's own search.
  Depth depth = Depth::kCheck;  ///< For what is instrumented as it is loaded.
  bool follows_every_shuffle = false;
  bool checks_repeats = false;
  uint32_t jitter = 0;
  bool records_launches = false;
  std::vector<formats::Delay> delays;  ///< At most one, with its warp as Thread::warp_in_cluster().
  uint32_t delayed_cluster = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AgentSettings, socket, cupti, depth, follows_every_shuffle, checks_repeats, jitter,
                                   records_launches, delays, delayed_cluster)

namespace command {
constexpr char kSnapshot = 's';
constexpr char kLastSnapshot = 'l';  ///< Sets DeviceState::has_hung first.
constexpr char kTrap = 't';
}  // namespace command

/// A message is the array [kind, content].
namespace message {
constexpr const char* kTable = "table";                 // An encoded SiteTable.
constexpr const char* kArmed = "armed";                 // A symbol, and its index in DeviceState::launches.
constexpr const char* kLaunched = "launched";           // A symbol, at its first launch outside a graph.
constexpr const char* kStartsEarly = "starts early";    // A symbol, at its first programmatic dependent launch.
constexpr const char* kWithoutPtx = "without PTX";      // A symbol, and how many more launches it has had.
constexpr const char* kUnchecked = "unchecked";         // A symbol, and what went wrong.
constexpr const char* kLaunchRecord = "launch record";  // A formats::Launch.
constexpr const char* kTensorMap = "tensor map";        // A fingerprint, and a TensorBox or nothing.
constexpr const char* kSnapshot =
    "snapshot";  // The age in seconds and the symbol of each running launch without hooks.
constexpr const char* kCompiling = "compiling";           // How many modules the driver is busy with.
constexpr const char* kDelayPlaced = "delay placed";      // Nothing.
constexpr const char* kDeviceFailure = "device failure";  // The error that ended the context.
constexpr const char* kError = "error";                   // Why nothing can be checked.
}  // namespace message

}  // namespace warplint::verify
