// The opcodes that access memory at once. Where sync_ops.cpp has a row for one, as for st.async, that goes first.
#pragma once

#include <optional>

#include "analyzer/ptx/module.h"

namespace warplint::ptx {

struct Access {
  enum class Kind : uint8_t { kLoad, kStore, kAtomic, kFill };

  Kind kind = Kind::kLoad;
  bool has_result = false;  ///< Then that is the first operand. The address follows, and then the values.
  bool is_strong = false;   ///< Another thread may be changing the memory.

  size_t address_operand() const { return has_result ? 1 : 0; }
};

inline std::optional<Access> access_of(const Instruction& instruction) {
  using enum Access::Kind;
  const auto is_strong = [&] {
    return instruction.has("volatile") || instruction.has("relaxed") || instruction.has("acquire") ||
           instruction.has("release");
  };
  const std::string& opcode = instruction.opcode;
  if (opcode == "ld" || opcode == "ldu") return Access{kLoad, true, is_strong()};
  if (opcode == "st") return Access{instruction.has("bulk") ? kFill : kStore, false, is_strong()};
  if (opcode == "atom" || opcode == "red") return Access{kAtomic, opcode == "atom", true};
  return std::nullopt;
}

}  // namespace warplint::ptx
