#include "analyzer/driver/representatives.h"

#include <numeric>

#include "analyzer/driver/file_result.h"
#include "analyzer/driver/names.h"

namespace warplint::driver {
namespace {

using search::LikenessKeys;

/// Like kernels come from the same lines, so they are instances of one template, or one kernel for several targets.
std::vector<size_t> kernels_to_compare(const Subjects& subjects, bool has_other_targets) {
  std::map<std::string, std::vector<size_t>> instances;
  for (size_t kernel = 0; kernel < subjects.size() && subjects.are_comparable(); ++kernel)
    instances[template_name(subjects.symbol(kernel))].push_back(kernel);
  std::vector<size_t> kernels;
  for (const auto& [name, own] : instances) {
    if (own.size() > 1 || has_other_targets) kernels.insert(kernels.end(), own.begin(), own.end());
  }
  return kernels;
}

}  // namespace

void Representatives::take_up(Subjects& subjects, bool has_other_targets, Workers& workers) {
  waiting_.resize(subjects.size());
  std::iota(waiting_.begin(), waiting_.end(), 0);
  round_ = 0;
  keys_.clear();
  const std::vector<size_t> kernels = kernels_to_compare(subjects, has_other_targets);
  workers.run(
      kernels.size(), [&](size_t i) { return serialized(std::pair(kernels[i], subjects.likeness_keys(kernels[i]))); },
      [&](const std::string& bytes) { keys_.insert(deserialized<std::pair<size_t, LikenessKeys>>(bytes)); });
}

std::optional<std::vector<size_t>> Representatives::next_round() {
  if (waiting_.empty()) return std::nullopt;
  std::vector<size_t> kernels;
  std::set<std::string> represented;
  for (const size_t kernel : std::exchange(waiting_, {})) {
    const bool follows_another = round_ < std::tuple_size_v<LikenessKeys> && may_stand_for_others(kernel) &&
                                 !represented.insert(keys_.at(kernel)[round_]).second;
    (follows_another ? waiting_ : kernels).push_back(kernel);
  }
  ++round_;
  return kernels;
}

const search::Analysis* Representatives::analysis_for(size_t kernel) const {
  if (!keys_.contains(kernel)) return nullptr;
  for (const std::string& key : keys_.at(kernel)) {
    if (const auto found = analyses_.find(key); found != analyses_.end()) return &found->second;
  }
  return nullptr;
}

void Representatives::add(size_t kernel, const search::Analysis& analysis) {
  if (analysis.holds_for == search::Likeness::kNone) return;
  const std::string& key = keys_.at(kernel)[static_cast<size_t>(analysis.holds_for)];
  analyses_.try_emplace(key, analysis);
}

}  // namespace warplint::driver
