// What the event of an instruction holds. runtime-verify/check reads the words in the order that they have here.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/isa/accesses.h"
#include "analyzer/isa/opcodes.h"
#include "runtime-verify/protocol/sites.h"

namespace warplint::verify {

/// One word of an event.
struct Word {
  enum class Kind : uint8_t {
    kValue,           ///< A register, constant or shared address.
    kGenericAddress,  ///< Points into shared memory.
    kMapFingerprint,
    kUpperHalf,  ///< Of a 64-bit operand.
  };

  Kind kind = Kind::kValue;
  ptx::Operand operand;
};

struct Probe {
  size_t instruction = 0;
  Site site;
  std::vector<Word> words;           ///< An access has only its address.
  std::vector<ptx::Operand> values;  ///< What a store writes, in equal parts.
  std::string result;                ///< The register with the outcome of a wait, or with what a strong access reads.
  uint32_t block = 0;                ///< Numbers the basic blocks of the function.
  /// It stands among wgmma, where a hook would make ptxas add fences or serialize them. It is traced after the last.
  bool is_deferred = false;
  /// Of a wgmma or a commit that shares a record with its neighbours.
  struct Run {
    size_t first_instruction = 0;
    uint32_t first_operand = 0;  ///< Of this probe.
  };
  std::optional<Run> run;

  ptx::Operand result_operand() const {
    return {.kind = result.empty() ? ptx::Operand::Kind::kInteger : ptx::Operand::Kind::kName, .name = result};
  }
};

ptx::Space space_of(const ptx::Instruction& instruction);

// These fill in the words and constants of a probe. They throw InputError for an instruction that lacks an operand.

/// False if the checker has no use for the operation.
bool record_sync(const ptx::Instruction& instruction, const isa::Description& description, Probe& probe);
void record_access(const ptx::Instruction& instruction, const isa::Access& access, Probe& probe);

}  // namespace warplint::verify
