// Happens-before between the warps of a trace. The lanes of a warp count as ordered, which can only hide a fault.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "runtime-verify/check/catalog.h"
#include "runtime-verify/check/trace.h"

namespace warplint::verify {

/// A point in the life of a warp, an mbarrier or a queue of asynchronous work.
struct Epoch {
  uint32_t slot = 0;
  uint32_t tick = 0;
};

class Knowledge {
 public:
  uint32_t at(uint32_t slot) const { return slot < ticks_.size() ? ticks_[slot] : 0; }
  bool has(Epoch epoch) const { return at(epoch.slot) >= epoch.tick; }

  void learn(Epoch epoch) {
    if (epoch.slot >= ticks_.size()) ticks_.resize(epoch.slot + 1);
    ticks_[epoch.slot] = std::max(ticks_[epoch.slot], epoch.tick);
  }

  void learn(const Knowledge& other) {
    if (other.ticks_.size() > ticks_.size()) ticks_.resize(other.ticks_.size());
    for (size_t slot = 0; slot < other.ticks_.size(); ++slot) ticks_[slot] = std::max(ticks_[slot], other.ticks_[slot]);
  }

 private:
  std::vector<uint32_t> ticks_;
};

/// One event of one warp.
struct Step {
  const Site* site = nullptr;
  uint32_t warp = 0;
  uint32_t tick = 0;

  Epoch epoch() const { return {warp, tick}; }
};

/// The first fault ends the check of a trace: what follows may be mere consequence.
struct Fault : std::exception {
  explicit Fault(Finding found) : finding(std::move(found)) {}
  Finding finding;
};

/// What each warp knows. A warp has one slot for its events, and one for those that a proxy fence has followed.
class Order {
 public:
  explicit Order(Shape shape) : shape_(shape), known_(size_t{shape.warps()} * shape.blocks()), slots_(2 * warps()) {}

  Shape shape() const { return shape_; }
  uint32_t warps() const { return known_.size(); }
  uint32_t rank_of(uint32_t warp) const { return warp / shape_.warps(); }
  /// The address in the cluster that one in an event of `warp` stands for.
  uint32_t resolve(uint32_t warp, const Site& site, uint32_t address) const {
    return site.has(Site::kMayBeRemote) && shape_.blocks() > 1 ? address : in_rank(address, rank_of(warp));
  }

  Knowledge& of(uint32_t warp) { return known_[warp]; }
  const Knowledge& of(uint32_t warp) const { return known_[warp]; }
  uint32_t new_slot() { return slots_++; }

  bool precedes(const Step& earlier, uint32_t warp) const { return of(warp).has(earlier.epoch()); }
  bool precedes(const std::vector<Step>& earlier, uint32_t warp) const {
    return std::ranges::all_of(earlier, [&](const Step& step) { return precedes(step, warp); });
  }

  void fence(uint32_t warp) {
    for (uint32_t other = 0; other < warps(); ++other) of(warp).learn(Epoch{warps() + other, of(warp).at(other)});
  }
  bool is_fenced(const Step& earlier, uint32_t warp) const {
    return of(warp).has({warps() + earlier.warp, earlier.tick});
  }

  std::string name(uint32_t warp) const {
    return cat("warp ", warp % shape_.warps(), rank_text(rank_of(warp), shape_));
  }

  /// Throws a Fault whose message starts with the warp.
  [[noreturn]] void fail(const Step& step, const char* check, const std::string& predicate,
                         std::vector<Note> notes = {}) const {
    throw Fault(finding_at(*step.site, check, cat(name(step.warp), ' ', predicate), std::move(notes)));
  }

  Note note(const Step& step, const std::string& predicate) const {
    return {step.site->place(), cat(name(step.warp), ' ', predicate)};
  }

  /// One note for each place and rank: "warps 4-11: mbarrier.arrive".
  std::vector<Note> notes(const std::vector<Step>& steps, const std::string& context) const {
    std::map<std::tuple<SourcePlace, std::string, uint32_t>, std::set<unsigned>> groups;
    for (const Step& step : steps) {
      groups[{step.site->place(), step.site->name(), rank_of(step.warp)}].insert(step.warp % shape_.warps());
    }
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
  std::vector<Knowledge> known_;
  uint32_t slots_;
};

}  // namespace warplint::verify
