#pragma once

#include "analyzer/model/unit.h"
#include "analyzer/ptx/module.h"
#include "analyzer/search/analyze.h"

namespace warplint::driver {

/// The launches of a unit's kernels. It is made once, ahead of the workers.
class HostSurvey {
 public:
  /// Adds to the facts of `unit` what all launches of a kernel show.
  HostSurvey(Unit& unit, const ptx::Module& module);

  /// Sets what `options` has of the host.
  void describe(const std::string& symbol, search::Options& options) const;
  /// Whether nothing but checks that abort keep the host from launching it.
  bool is_surely_launched(const std::string& symbol) const;
  /// The symbol in the PTX of a kernel of the survey, or nothing.
  std::string symbol_of(uint32_t index) const;

 private:
  std::string obstacle_;
  std::optional<launch::Survey> survey_;
  std::map<std::string, uint32_t> indices_;  ///< By the symbols in the PTX.
};

}  // namespace warplint::driver
