#pragma once

#include <set>

#include "analyzer/search/triage.h"

namespace warplint::search {

struct WriteUp {
  Finding finding;
  std::set<SourcePlace> involved;  ///< The places that the finding names, by which findings of one cause are merged.
};

/// Turns a case into a finding, with the other blocked roles, the inputs and the witness's steps.
WriteUp write_up(Judge& judge, const Case& found);

/// Starts a finding at an instruction.
Finding finding_at(const Subject& subject, std::string_view check, const Remark& remark,
                   const std::vector<Remark>& notes);

/// Makes a finding one of another kernel, which has the same code.
void move_to(const Subject& subject, Finding& finding);

}  // namespace warplint::search
