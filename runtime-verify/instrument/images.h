// The PTX in what a program hands to the driver: text, a fat binary, or machine code with line information.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace warplint::verify {

struct ImagePtx {
  std::string text;
  bool is_from_machine_code = false;  ///< It is the copy that ptxas keeps for debuggers, and has no source lines.
};

/// The CUDA runtime wraps its fat binaries. Any other image is returned as it is.
const void* unwrapped(const void* image);

/// The PTX of the code that a GPU of `architecture` (90 for sm_90) would run. PTX for an older target than the machine
/// code beside it is another program, and does not count. Throws InputError if it cannot be unpacked.
std::optional<ImagePtx> ptx_in(const void* image, uint32_t architecture);

}  // namespace warplint::verify
