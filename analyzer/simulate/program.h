#pragma once

#include <array>
#include <map>
#include <vector>

#include "analyzer/kernel/slice.h"

namespace warplint::simulate {

/// What a simulation needs to know of an instruction besides its operands.
struct Step {
  kernel::Instruction instruction;  ///< With the program's registers, and kNone for values that do not matter.
  kernel::Pc next = 0;
  kernel::Register result = kernel::kNone;     ///< Of arithmetic.
  std::array<kernel::Register, 4> operands{};  ///< Of arithmetic: its inputs, and then a register that holds 0.
  kernel::Pc meeting_point = kernel::kNone;    ///< Of a branch, if lanes have anything left to do there.
  uint32_t site = 0;  ///< Recorded accesses are numbered on from the sites; all else shares one more number.
  uint32_t written_object = kernel::kNone;  ///< The shared variable, where only one can be meant.
  uint32_t read_object = kernel::kNone;
  std::optional<uint32_t> stored_parameter;  ///< Of a store that may copy a tensor map: where that starts.
  kernel::GlobalPart global_part = kernel::GlobalPart::kNothing;
  uint8_t pointer_results = 0;  ///< Of a load, a bit for each result that is a pointer.
  uint8_t packed_results = 0;   ///< Of a load, a bit for each result that is two words.
  bool edits_map = false;
  bool polls = false;
  bool polls_for_ever = false;
  bool relays = false;      ///< A strong read of global memory in a loop that polls something else.
  bool reads_flag = false;  ///< It polls, or is the first try of a poll, which a compiler has peeled off its loop.
  bool is_followed = false;
  bool is_compared = false;
  bool stores_matrix_data = false;
  bool steers_sync = false;
  bool decides_work = false;  ///< Of a branch: blocks that take it differently may synchronize differently.
};

/// A slice, ready to run. Instructions keep their places; `next` and `targets` lead past those left out.
struct Program {
  std::vector<Step> steps;
  std::vector<kernel::RegisterInfo> registers;  ///< Constants first.
  /// For each poll of global memory inside another loop, the registers that tell one wait from the next.
  std::map<kernel::Pc, std::vector<kernel::Register>> poll_contexts;
  kernel::Pc entry = 0;
  uint32_t site_count = 0;
  bool reads_shared_values = false;
  bool edits_tensor_maps = false;
};

Program make_program(const kernel::Kernel& kernel, const kernel::ControlFlow& control, const kernel::DataFlow& data,
                     kernel::SliceExtent extent, const kernel::Focus& focus = {});

}  // namespace warplint::simulate
