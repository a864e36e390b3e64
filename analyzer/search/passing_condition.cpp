#include "analyzer/search/passing_condition.h"

#include <algorithm>
#include <numeric>

#include "analyzer/simulate/bits.h"

namespace warplint::search {
namespace {

constexpr size_t kMostInputs = 3;
constexpr int64_t kLargestModulus = 4096;

Predicate both(const Predicate& a, const Predicate& b) {
  return {cat(a.text, " && ", b.text), [=](int64_t value) { return a.holds(value) && b.holds(value); }};
}

/// Those that no passing value breaks, the simplest first.
std::vector<Predicate> candidates(const std::string& name, const std::vector<int64_t>& passing,
                                  const std::vector<int64_t>& failing) {
  std::vector<Predicate> all;
  const int64_t low = passing.front();
  const int64_t high = passing.back();
  if (low == high) all.push_back({cat(name, " == ", low), [=](int64_t value) { return value == low; }});
  if (failing.front() < low)
    all.push_back({low == 1 ? cat(name, " > 0") : cat(name, " >= ", low), [=](int64_t value) { return value >= low; }});
  if (failing.back() > high) all.push_back({cat(name, " <= ", high), [=](int64_t value) { return value <= high; }});
  const int64_t odd = failing.front();
  all.push_back({cat(name, " != ", odd), [=](int64_t value) { return value != odd; }});
  for (int64_t modulus = 2; modulus <= kLargestModulus; ++modulus) {
    const int64_t rest = low % modulus;
    const int64_t bad_rest = failing.back() % modulus;
    const Predicate has{cat(name, " % ", modulus, " == ", rest),
                        [=](int64_t value) { return value % modulus == rest; }};
    if (std::ranges::all_of(passing, has.holds) && low != high) all.push_back(has);
    const Predicate lacks{cat(name, " % ", modulus, " != ", bad_rest),
                          [=](int64_t value) { return value % modulus != bad_rest; }};
    if (failing.size() > 2 && modulus <= failing.back() && std::ranges::all_of(passing, lacks.holds))
      all.push_back(lacks);
  }
  return all;
}

class ConditionFinder {
 public:
  ConditionFinder(const Evidence& evidence, uint64_t steps)
      : evidence_(evidence),
        judge_(*evidence.exploration.judge),
        inputs_(judge_.inputs()),
        end_(judge_.steps_spent() + steps) {}

  std::string run() {
    std::vector<std::pair<InputId, Predicate>> parts;
    for (const auto& [input, sound_value] : evidence_.deciders) {
      if (inputs_[input].kind > Input::Kind::kField || parts.size() == kMostInputs || !has_usable_name(input)) continue;
      if (const std::optional<Predicate> predicate = predicate_of(input, sound_value))
        parts.emplace_back(input, *predicate);
    }
    const auto rules_out = [&](std::span<const std::pair<InputId, Predicate>> some) {
      return !evidence_.any_trial([&](const Trial& trial) {
        return evidence_.shows(trial) && std::ranges::any_of(some, [&](const auto& part) {
                 return part.second.holds(number(part.first, trial.scenario));
               });
      });
    };
    std::vector<std::string> texts;
    texts.reserve(parts.size());
    for (const auto& [input, predicate] : parts) texts.push_back(predicate.text);
    if (rules_out(parts)) return join(texts, " || ");
    for (const auto& part : parts) {
      if (rules_out({&part, 1})) return part.second.text;
    }
    return "";
  }

 private:
  bool has_usable_name(InputId input) const {
    const std::string& name = inputs_[input].name;
    return name.find_first_of(" +") == std::string::npos;
  }

  int64_t number(InputId input, const Scenario& scenario) const {
    const uint64_t value = inputs_.value(input, scenario);
    const Input& about = inputs_[input];
    if (about.type != Input::Type::kInteger) return value != 0 ? 1 : 0;
    return about.size >= sizeof(int32_t) ? simulate::sign_extended(value, 8 * about.size) : static_cast<int64_t>(value);
  }

  void sample(InputId input, int64_t value, std::map<int64_t, bool>& passes) {
    if (value < 0 || judge_.steps_spent() > end_) return;
    const Scenario scenario = inputs_.with(evidence_.witness->scenario, input, value);
    const Trial& trial = judge_.run(scenario);
    if (evidence_.shows(trial) || trial.is_sound())
      passes.try_emplace(number(input, scenario), !evidence_.shows(trial));
  }

  std::optional<Predicate> predicate_of(InputId input, uint64_t sound_value) {
    const Input& about = inputs_[input];
    const int64_t failing = number(input, evidence_.witness->scenario);
    if (about.type != Input::Type::kInteger) {
      const bool needs_zero = failing != 0;
      if (needs_zero != (sound_value == 0)) return std::nullopt;
      const std::string text = about.type == Input::Type::kBoolean ? cat(needs_zero ? "!" : "", about.name)
                                                                   : cat(about.name, needs_zero ? " == 0" : " != 0");
      return Predicate{text, [=](int64_t value) { return (value == 0) == needs_zero; }};
    }
    std::map<int64_t, bool> passes{{failing, false}};
    const auto sound = static_cast<int64_t>(sound_value);
    for (const int64_t value :
         {sound, failing - 1, failing + 1, sound + 1, sound - 1, 2 * sound, 3 * sound, 2 * failing})
      sample(input, value, passes);
    for (const int64_t value :
         {0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 33, 48, 64, 96, 128, 160, 192, 256, 384, 512, 1024})
      sample(input, value, passes);
    // Where the outcome changes only once or twice, those are bounds, which bisection makes exact.
    for (size_t known = 0; known != passes.size();) {
      known = passes.size();
      std::vector<int64_t> middles;
      for (auto entry = passes.begin(); std::next(entry) != passes.end(); ++entry) {
        if (entry->second != std::next(entry)->second)
          middles.push_back(std::midpoint(entry->first, std::next(entry)->first));
      }
      for (const int64_t middle : middles.size() <= 2 ? middles : std::vector<int64_t>()) sample(input, middle, passes);
    }
    return judge_.steps_spent() <= end_ ? simplest_predicate(about.name, passes) : std::nullopt;
  }

  const Evidence& evidence_;
  Judge& judge_;
  simulate::InputCatalog& inputs_;
  uint64_t end_;
};

}  // namespace

std::optional<Predicate> simplest_predicate(const std::string& name, const std::map<int64_t, bool>& passes) {
  std::vector<int64_t> passing;
  std::vector<int64_t> failing;
  for (const auto& [value, does] : passes) (does ? passing : failing).push_back(value);
  if (passing.empty() || failing.empty()) return std::nullopt;
  const std::vector<Predicate> all = candidates(name, passing, failing);
  const auto separates = [&](const Predicate& predicate) { return std::ranges::none_of(failing, predicate.holds); };
  if (const auto single = std::ranges::find_if(all, separates); single != all.end()) return *single;
  // Two remainders can be made to fit nearly any samples, so the first part is a bound.
  for (auto bound = all.begin(); bound != all.end() && bound->text.find('%') == std::string::npos; ++bound) {
    for (auto other = std::next(bound); other != all.end(); ++other) {
      // One remainder that is ruled out fits a stray sample as easily.
      const bool bars_remainder =
          other->text.find('%') != std::string::npos && other->text.find("!=") != std::string::npos;
      if (!bars_remainder && separates(both(*bound, *other))) return both(*bound, *other);
    }
  }
  return std::nullopt;
}

std::string find_passing_condition(const Evidence& evidence, uint64_t steps) {
  return ConditionFinder(evidence, steps).run();
}

}  // namespace warplint::search
