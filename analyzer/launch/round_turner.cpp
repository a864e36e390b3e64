#include "analyzer/launch/round_turner.h"

namespace warplint::launch {
namespace {

constexpr size_t kMostRounds = 32;
constexpr uint64_t kEffortOfUnit = 6'000'000;
constexpr uint64_t kEffortOfQuery = 60'000;

}  // namespace

RoundTurner::RoundTurner(symbolic::Terms& terms) : terms_(terms), solver_(terms, kEffortOfUnit) {}

void RoundTurner::note(std::span<const Condition> conditions, const symbolic::Assignment& values) {
  symbolic::Query query{.start = values, .effort = kEffortOfQuery};
  std::map<uint64_t, std::vector<symbolic::Term>> rounds_of_place;
  for (const Condition& condition : conditions) {
    if (condition.kind == Condition::Kind::kPin) continue;
    if (condition.kind == Condition::Kind::kChoice && condition.is_in_loop) {
      std::vector<symbolic::Term>& truths = rounds_of_place[condition.way / 2];
      query.goal = terms_.negation(condition.truth);
      truths.push_back(query.goal);
      if (truths.size() <= kMostRounds && asked_.emplace(condition.way, truths).second) queries_.push_back(query);
      truths.back() = condition.truth;
    }
    query.conditions.push_back(condition.truth);
  }
}

std::optional<symbolic::Assignment> RoundTurner::turn_next() {
  symbolic::Solution found = solver_.solve(queries_.front());
  queries_.pop_front();
  return found.answer == symbolic::Answer::kSatisfiable ? std::optional(std::move(found.values)) : std::nullopt;
}

}  // namespace warplint::launch
