// What a check on speed is. It runs once for each kernel that the other checks find clean.
#pragma once

#include "analyzer/advise/study.h"

namespace warplint::advise {

struct Advice {
  Pc pc = kNone;  ///< kNone for the kernel as a whole.
  std::string message;
  std::vector<Note> notes;
};

struct PerfCheck {
  CheckInfo info;
  void (*run)(const Study& study, std::vector<Advice>& found);
};

/// Adds the notes of those `checks` that are enabled.
void advise(std::span<const PerfCheck* const> checks, const search::Exploration& exploration,
            const search::Options& options, search::Analysis& analysis);

}  // namespace warplint::advise
