#include "analyzer/launch/launcher.h"

namespace warplint::launch {
namespace {

constexpr uint64_t kSolverEffort = 12'000'000;
/// Past these, only the paths that are known lead to a launch.
constexpr uint64_t kMostSteps = 100'000'000;

}  // namespace

Launcher::Launcher(const Survey* survey, uint32_t kernel)
    : survey_(survey), solver_(world_.terms, kSolverEffort), valuation_(world_.terms) {
  if (survey == nullptr) return;
  for (const Site& site : survey->sites) {
    if (site.kernel == kernel) sites_.push_back(&site);
  }
  if (!sites_.empty()) world_ = survey->world;
}

uint32_t Launcher::site_of(uint32_t entry, const Launch& launch) {
  const auto known = std::ranges::find_if(sites_, [&](const Site* site) {
    return site->entry == entry && site->context == launch.context && site->occurrence == launch.occurrence;
  });
  if (known != sites_.end()) return known - sites_.begin();
  sites_.push_back(
      &added_sites_.emplace_back(Site{entry, launch.kernel, launch.context, launch.occurrence, launch.place}));
  return sites_.size() - 1;
}

Launcher::Outcome Launcher::on_path(uint32_t site, uint32_t path) const {
  return {path, &paths_[path], sites_[site]->launch_in(paths_[path])};
}

Launcher::Outcome Launcher::run(uint32_t site, const symbolic::Assignment& values) {
  std::list<uint32_t>& known = paths_of_entry_[sites_[site]->entry];
  valuation_.reset(values);
  const auto taken = std::ranges::find_if(known, [&](uint32_t path) {
    return std::ranges::all_of(paths_[path].conditions,
                               [&](const Condition& condition) { return valuation_(condition.truth) != 0; });
  });
  if (taken != known.end()) {
    known.splice(known.begin(), known, taken);
  } else if (steps_ < kMostSteps) {
    known.push_front(paths_.size());
    steps_ += paths_.emplace_back(interpret(world_, sites_[site]->entry, values)).steps;
  } else {
    return {};
  }
  return on_path(site, known.front());
}

symbolic::Term Launcher::obstacle(uint32_t site, const Path& path) {
  const std::set<uint64_t>& ways = sites_[site]->ways;
  const auto astray = std::ranges::find_if(path.conditions, [&](const Condition& condition) {
    return condition.kind == Condition::Kind::kRefusal ||
           (condition.kind == Condition::Kind::kChoice && !ways.contains(condition.way) &&
            ways.contains(condition.other_way()));
  });
  return astray != path.conditions.end() ? astray->truth : symbolic::kNoTerm;
}

std::vector<symbolic::Term> Launcher::requirements(uint32_t site, const Path& path) const {
  std::vector<symbolic::Term> truths;
  const Launch* launch = sites_[site]->launch_in(path);
  for (const Condition& condition :
       std::span(path.conditions).first(launch != nullptr ? launch->condition_count : path.conditions.size())) {
    if (sites_[site]->requires_that(condition) && sites_[site]->ways.contains(condition.way))
      truths.push_back(condition.truth);
  }
  return truths;
}

std::optional<Word> Launcher::read(const Contents& contents, int64_t offset, unsigned bytes) {
  const auto from_outside = [&](ObjectId object, int64_t start, unsigned size) -> std::optional<Word> {
    if (!survey_->world.outside.was_read(object, start, size)) return std::nullopt;
    return world_.outside.read(object, start, size, false, world_.terms, {});
  };
  return contents.read(offset, bytes, world_.terms, std::ref(from_outside));
}

bool Launcher::passes_on(const Cell& cell, int64_t offset) const {
  return cell.kind == Cell::Kind::kOutside && cell.start <= offset &&
         !survey_->world.outside.was_read(cell.outside, cell.skipped + offset - cell.start, 1);
}

std::vector<uint64_t> Launcher::addresses_in(const Word& pointer) const {
  std::vector<uint64_t> addresses{pointer.low()};
  for (const symbolic::Term part : world_.terms.closure({&pointer.term, 1})) {
    if (world_.terms[part].op == symbolic::Op::kConstant) addresses.push_back(world_.terms[part].value);
  }
  std::erase_if(addresses, [](uint64_t address) { return object_at(address) == kNone; });
  return addresses;
}

std::string Launcher::name_of(ObjectId object) const {
  const bool is_given =
      world_.outside.has(object) && world_.outside[object].source != symbolic::Symbol::Source::kInvented;
  return is_given ? world_.outside[object].name : "";
}

}  // namespace warplint::launch
