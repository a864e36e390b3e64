#include "analyzer/machine/clock.h"

#include <algorithm>

namespace warplint::machine {

void Knowledge::join(const Knowledge& other) {
  all = std::max(all, other.all);
  lanes = (latest > all ? lanes : 0) | (other.latest > all ? other.lanes : 0);
  latest = std::max(latest, other.latest);
  if (lanes == kAllLanes) all = latest;
}

void Clock::join(const Clock& other) {
  if (warps_.size() < other.warps_.size()) warps_.resize(other.warps_.size());
  if (counters_.size() < other.counters_.size()) counters_.resize(other.counters_.size());
  for (size_t i = 0; i < other.warps_.size(); ++i) warps_[i].join(other.warps_[i]);
  for (size_t i = 0; i < other.counters_.size(); ++i) counters_[i] = std::max(counters_[i], other.counters_[i]);
  if (other.abroad_) machine::join(abroad_, other.abroad_);
}

void join(GridClock& clock, const GridClock& other) {
  if (!other || clock == other || (clock && clock->includes(*other))) return;
  if (!clock || other->includes(*clock)) {
    clock = other;
    return;
  }
  auto joined = std::make_shared<Clock>(*clock);
  joined->join(*other);
  clock = std::move(joined);
}

bool Clock::includes(const Clock& other) const {
  for (WarpId warp = 0; warp < other.warps_.size(); ++warp) {
    const Knowledge own = of(warp);
    const Knowledge& theirs = other.warps_[warp];
    if (theirs.latest <= own.all || theirs == own) continue;
    if (theirs.latest > own.latest || theirs.all > own.all || (theirs.lanes & ~own.lanes) != 0) return false;
  }
  return true;
}

GridClock Clock::exported(WarpId first_warp) const {
  auto all = std::make_shared<Clock>(abroad_ ? *abroad_ : Clock());
  all->warps_.resize(std::max(all->warps_.size(), first_warp + warps_.size()));
  for (WarpId warp = 0; warp < warps_.size(); ++warp) all->warps_[first_warp + warp].join(warps_[warp]);
  return all;
}

Clock Clock::imported(const GridClock& clock, WarpId first_warp, uint32_t warps) {
  Clock own;
  own.abroad_ = clock;
  for (WarpId warp = 0; warp < warps; ++warp) own.warps_.push_back(clock->of(first_warp + warp));
  return own;
}

void Clock::join(const WarpClock& other) {
  Knowledge own = of(other.warp_);
  own.join(other.own_);
  if (other.rest_) join(*other.rest_);
  if (warps_.size() <= other.warp_) warps_.resize(other.warp_ + 1);
  warps_[other.warp_] = own;
}

void Clock::add(WarpId warp, EventId event, LaneMask lanes) {
  if (warps_.size() <= warp) warps_.resize(warp + 1);
  warps_[warp].join({.latest = event + 1, .lanes = lanes});
}

void Clock::add(const Progress& progress) {
  if (counters_.size() <= progress.counter) counters_.resize(progress.counter + 1);
  counters_[progress.counter] = std::max(counters_[progress.counter], progress.count);
}

Clock Clock::without_accesses() const {
  Clock bare = *this;
  bare.abroad_.reset();
  for (Knowledge& known : bare.warps_) known = {.latest = known.latest};
  return bare;
}

void WarpClock::join(const Clock& released) {
  own_.join(released.of(warp_));
  join_rest(released);
}

void WarpClock::join(const WarpClock& other) {
  own_.join(other.own_);
  if (other.rest_ && other.rest_ != rest_) join_rest(*other.rest_);
}

void WarpClock::join_rest(const Clock& other) {
  auto joined = std::make_shared<Clock>(other);
  if (rest_) joined->join(*rest_);
  rest_ = std::move(joined);
}

}  // namespace warplint::machine
