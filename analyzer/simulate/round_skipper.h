#pragma once

#include "analyzer/simulate/run_state.h"

namespace warplint::simulate {

/// Moves a run ahead where it repeats itself. If two periods did the same to the same barriers and shared addresses,
/// and registers only counted up, it adds as many periods to the registers as leave every comparison as it is.
class RoundSkipper {
 public:
  explicit RoundSkipper(RunState& run) : run_(run) {}

  void note(const Glimpse& glimpse);
  /// Called when all warps have had a turn.
  void tick() { tick(0); }

 private:
  /// An instruction, with its operands in the first and last lanes.
  struct Sample {
    const kernel::Instruction* instruction = nullptr;
    std::array<Operands, 2> operands{};
  };
  struct Moment {
    uint64_t state = 0;
    uint64_t deeds = 0;  ///< A sum over all that the run has done.
    size_t samples = 0;
  };
  /// The moments of the first level are the ends of turns. Those of each further one are the skips of the one before,
  /// so that a loop around a long loop is skipped too.
  struct Level {
    std::vector<Moment> moments;
    size_t next_search = 0;
    size_t period = 0;  ///< If not 0, one more period is being watched.
    size_t due = 0;
    std::vector<uint64_t> registers;  ///< At its start.
  };

  void tick(size_t depth);
  uint64_t state() const;
  static bool repeats(const std::vector<Moment>& moments, size_t period);
  /// Whether `count` more periods are like the last two.
  bool goes_on(const Level& level, size_t period, uint64_t count) const;
  std::vector<uint64_t> read_registers() const;
  void advance(const std::vector<uint64_t>& earlier, uint64_t count);

  RunState& run_;
  std::vector<Sample> samples_;
  uint64_t deeds_ = 0;
  std::array<Level, 3> levels_;
};

}  // namespace warplint::simulate
