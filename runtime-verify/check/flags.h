#pragma once

#include <set>
#include <unordered_map>

#include "runtime-verify/check/footprints.h"

namespace warplint::verify {

/// Whether the event has what a strong access reads.
inline bool observes(const Event& event) {
  return event.site != nullptr && event.site->is_strong && (event.site->kind == Site::Kind::kLoad || event.is_return);
}
/// Whether the event makes a strong write.
inline bool signals(const Event& event) {
  return event.site != nullptr && event.site->is_strong && event.site->writes() && !event.is_return;
}

/// Whether what a strong access reads can order anything in this trace.
bool has_flags(const Trace& trace);

/// The order that atomics and volatile words bring within a cluster. Values are not recorded, so a read is taken to
/// have seen every write of its word that was recorded before it. That can only hide a race.
class Flags {
 public:
  Flags(const Trace& trace, const machine::History& history, const Footprints& footprints);

  /// Whether the event reads a flag, and a write that it may have seen is still to be played.
  bool is_ahead_of_writer(const Event& event) const {
    return observes(event) && !unplayed_writes_.empty() && *unplayed_writes_.begin() < event.order;
  }
  void signal(const Turn& turn);
  /// Adds what the writers have published to `clock`.
  void observe(const Turn& turn, machine::Clock& clock) const;

 private:
  uint64_t key_of(const Turn& turn, Row row) const;

  const machine::History& history_;
  const Footprints& footprints_;
  std::unordered_map<uint64_t, machine::Clock> published_;  ///< For each word that something reads.
  std::set<uint64_t> unplayed_writes_;
};

}  // namespace warplint::verify
