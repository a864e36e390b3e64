// What the findings of a trace are made from.
#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime-verify/check/catalog.h"
#include "runtime-verify/check/trace.h"

namespace warplint::verify {

/// A warp at a site.
struct Step {
  const Site* site = nullptr;
  uint32_t warp = 0;
};

/// The first fault ends the playback of a trace: what follows may be mere consequence.
struct Fault : std::exception {
  explicit Fault(Finding found) : finding(std::move(found)) {}
  Finding finding;
};

class Wording {
 public:
  explicit Wording(Shape shape) : shape_(shape) {}

  std::string name(uint32_t warp) const {
    return cat("warp ", warp % shape_.warps(), rank_text(warp / shape_.warps(), shape_));
  }

  /// Its message starts with the warp.
  Finding finding(const Step& step, const char* check, const std::string& predicate,
                  std::vector<Note> notes = {}) const {
    return finding_at(*step.site, check, cat(name(step.warp), ' ', predicate), std::move(notes));
  }

  [[noreturn]] void fail(const Step& step, const char* check, const std::string& predicate,
                         std::vector<Note> notes = {}) const {
    throw Fault(finding(step, check, predicate, std::move(notes)));
  }

  Note note(const Step& step, const std::string& predicate) const {
    return {step.site->place(), cat(name(step.warp), ' ', predicate)};
  }

  /// One note for each place and rank: "mbarrier.arrive by warps 4-11 ...".
  std::vector<Note> notes(const std::vector<Step>& steps, const std::string& context) const {
    std::map<std::tuple<SourcePlace, std::string, uint32_t>, std::set<unsigned>> groups;
    for (const Step& step : steps)
      groups[{step.site->place(), step.site->name(), step.warp / shape_.warps()}].insert(step.warp % shape_.warps());
    std::vector<Note> result;
    for (const auto& [group, members] : groups) {
      const auto& [place, operation, rank] = group;
      result.push_back(
          {place, cat(operation, " by ", numbered("warp", members), rank_text(rank, shape_), ' ', context)});
    }
    return result;
  }

 private:
  Shape shape_;
};

}  // namespace warplint::verify
