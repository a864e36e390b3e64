// A shuffle from a lane outside its mask is harmless until its value is used, so the value is followed on the device.
// Each register that it may reach gets a twin, which holds the shuffle's site while the register is undefined.
#pragma once

#include <map>
#include <string>

#include "runtime-verify/instrument/hook_writer.h"
#include "runtime-verify/instrument/probes.h"

namespace warplint::verify {

struct UndefinedValues {
  std::string declarations;
  std::map<size_t, std::string> ahead_of;  ///< By instruction.
};

/// An undefined value that is stored in global memory leaves a LaneFault with no active lanes.
UndefinedValues follow_undefined_values(HookWriter& out, const Plan& plan);

}  // namespace warplint::verify
