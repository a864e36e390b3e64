#include "analyzer/search/grid/launch_order.h"

#include <map>
#include <optional>

namespace warplint::search {
namespace {

using Launches = std::set<uint32_t>;
using Kind = launch::Ordering::Kind;

void add(Launches& launches, const Launches& more) { launches.insert(more.begin(), more.end()); }

/// The default stream waits for most others, and a stream that the launcher was given may be any.
bool is_made_here(uint64_t stream) {
  const launch::ObjectId object = launch::object_at(stream);
  return object != kernel::kNone && object >= launch::kFirstLocalObject;
}

class Timeline {
 public:
  explicit Timeline(const WordValue& value_of) : value_of_(value_of) {}

  void apply(const launch::Ordering& call) {
    const uint64_t device = value_of_(call.device);
    Stream& stream = stream_at(device, value_of_(call.stream));
    Launches& event = events_[value_of_(call.event)];
    switch (call.kind) {
      case Kind::kRecordEvent:
        event = stream.ended;
        break;
      case Kind::kWaitForEvent:
        add(stream.ended, event);
        break;
      case Kind::kFinishStream:
        add(ended_, stream.ended);
        break;
      case Kind::kFinishEvent:
        add(ended_, event);
        break;
      case Kind::kFinishDevice:
        for (const auto& [key, other] : streams_) add(ended_, key.first == device ? other.ended : Launches());
        break;
      case Kind::kTransfer:
        stream.last_launch.reset();
        break;
    }
  }

  void start(const launch::Launch& launch, const std::function<bool(uint32_t)>& triggers_early) {
    Stream& stream = stream_at(value_of_(launch.device), value_of_(launch.stream));
    machine::GridHistory::Launch order{.follows = stream.ended};
    if (const std::optional<uint32_t> last = stream.last_launch; last && launch.is_programmatic) {
      if (!orders_[*last].awaits.empty() && triggers_early(*last)) order.awaits = orders_[*last].awaits;
      order.awaits.insert(*last);
      std::erase_if(order.awaits, [&](uint32_t early) { return ended_.contains(early); });
      for (const uint32_t early : order.awaits) order.follows.erase(early);
    }
    stream.last_launch = orders_.size();
    stream.ended.insert(orders_.size());
    orders_.push_back(std::move(order));
  }

  std::vector<machine::GridHistory::Launch> take() { return std::move(orders_); }

 private:
  struct Stream {
    Launches ended;  ///< Before anything that is added now starts.
    std::optional<uint32_t> last_launch;
  };

  Stream& stream_at(uint64_t device, uint64_t handle) {
    Stream& stream = streams_[{device, handle}];
    add(stream.ended, ended_);
    for (const auto& [key, other] : streams_) {
      if (key.first == device && key.second != handle && !(is_made_here(handle) && is_made_here(key.second)))
        add(stream.ended, other.ended);
    }
    return stream;
  }

  const WordValue& value_of_;
  std::map<std::pair<uint64_t, uint64_t>, Stream> streams_;  ///< By device and handle.
  std::map<uint64_t, Launches> events_;
  Launches ended_;  ///< The host has waited for them.
  std::vector<machine::GridHistory::Launch> orders_;
};

}  // namespace

std::vector<machine::GridHistory::Launch> order_launches(const launch::Path& path, const WordValue& value_of,
                                                         const std::function<bool(uint32_t)>& triggers_early) {
  Timeline timeline(value_of);
  auto call = path.orderings.begin();
  for (size_t index = 0; index < path.launches.size(); ++index) {
    for (; call != path.orderings.end() && call->launch_count <= index; ++call) timeline.apply(*call);
    timeline.start(path.launches[index], triggers_early);
  }
  return timeline.take();
}

}  // namespace warplint::search
