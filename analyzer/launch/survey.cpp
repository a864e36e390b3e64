#include "analyzer/launch/survey.h"

#include <deque>
#include <utility>

#include "analyzer/isa/tensor_map.h"
#include "analyzer/launch/round_turner.h"
#include "analyzer/model/text.h"
#include "analyzer/symbolic/solver.h"

namespace warplint::launch {
namespace {

using symbolic::Assignment;
using symbolic::Term;
using Kind = Condition::Kind;
using Role = Entry::Role;

constexpr uint64_t kStepsOfUnit = 100'000'000;
constexpr uint64_t kFewestStepsOfEntry = 4'000'000;
/// What a query is charged, in steps.
constexpr uint64_t kStepsOfQuery = 2'000;
constexpr uint64_t kStepsOfCondition = 10;
constexpr uint64_t kSolverEffort = 6'000'000;
/// For a query that no kernel's first launch depends on. One hard query would leave nothing for all the others.
constexpr uint64_t kSmallEffort = 60'000;
constexpr size_t kMostExamples = 48;
constexpr int kMostTriesOfWay = 3;
constexpr int kMostRepairs = 6;
constexpr int kMostRefusals = 256;
constexpr int kMostPushes = 8;
constexpr size_t kMostLookups = 24;

/// Equal for launches that are the same function of the symbols.
uint64_t digest(const Launch& launch) {
  uint64_t sum = mixed(launch.kernel, (launch.is_programmatic ? 2 : 0) + (launch.is_cooperative ? 1 : 0));
  const auto add = [&](const Word& word) {
    sum = mixed(mixed(sum, word.term), word.term == symbolic::kNoTerm ? word.low() : 0);
  };
  for (const Extent& extent : {launch.grid, launch.block, launch.cluster}) std::ranges::for_each(extent, add);
  add(launch.dynamic_shared_bytes);
  const auto add_all = [&](const Contents& contents) {
    for (const Cell& cell : contents.cells()) {
      if (cell.kind != Cell::Kind::kOutside) add(cell.word);
    }
  };
  std::ranges::for_each(launch.parameters, add_all);
  for (const auto& [object, contents] : launch.memory) add_all(contents);
  return sum;
}

/// Such a run is long without having got far.
bool is_mostly_rounds(const Path& path) {
  std::set<uint64_t> ways;
  for (const Condition& condition : path.conditions) ways.insert(condition.way);
  return path.conditions.size() > 2 * ways.size();
}

class Surveyor {
 public:
  explicit Surveyor(World world)
      : result_{.world = std::move(world)},
        world_(result_.world),
        code_(*world_.code),
        solver_(world_.terms, kSolverEffort) {
    result_.unchecked.resize(code_.kernels.size());
    result_.digests.resize(code_.kernels.size());
    result_.tensor_maps.resize(code_.kernels.size());
  }

  Survey run() {
    for (uint32_t entry = 0; entry < code_.entries.size(); ++entry) {
      if (is_needed(code_.entries[entry])) explore(entry);
    }
    for (const auto& [place, box] : boxes_) {
      const auto [kernel, parameter, offset] = place;
      if (box) result_.tensor_maps[kernel].push_back({parameter, offset, box->bytes(), box});
    }
    world_.terms = symbolic::Terms(world_.terms.symbols());
    return std::move(result_);
  }

 private:
  /// Arguments to try, and how many runs in a row have been made to get past a failure.
  struct Lead {
    Assignment values;
    int repairs = 0;
    int refusals = 0;
    size_t decisions = 0;  ///< How many the run before it made.
    uint64_t way = 0;      ///< The one that it is meant to go, and how often that has been tried for.
    int tries = 0;
  };

  /// How far the runs from one entry have got.
  struct Progress {
    bool has_launched = false;
    uint64_t steps = 0;
    std::optional<std::pair<Path, Assignment>> furthest;
    int pushes = 0;
  };

  /// Each of several checks may have passed in some run, and yet never all in one. Returns whether there are new leads.
  bool push_on(Progress& progress) {
    if (progress.has_launched || !progress.furthest || ++progress.pushes > kMostPushes) return false;
    const auto [path, start] = *std::exchange(progress.furthest, std::nullopt);
    std::set<uint64_t> turned;
    for (size_t index = 0; index < path.conditions.size(); ++index) {
      const Condition& condition = path.conditions[index];
      if (condition.kind != Kind::kChoice || !turned.insert(condition.way).second) continue;
      if (const std::optional<Assignment> values = turn(path, index, start)) leads_.push_back({*values});
    }
    return !leads_.empty();
  }

  /// A dispatch on a size may have to undo what the checks of that size chose. Returns whether there is a new lead.
  bool take_detour() {
    while (!detours_.empty() && lacks_launch(*entry_)) {
      const auto detour = detours_.extract(detours_.begin());
      const auto& [truth, start] = detour.mapped();
      if (gone_.contains(detour.key()) || !detours_taken_.insert(detour.key()).second) continue;
      steps_ += kStepsOfQuery;
      if (const std::optional<Assignment> values =
              solver_.guess({.goal = world_.terms.negation(truth), .start = start})) {
        leads_.push_back({*values});
        return true;
      }
    }
    return false;
  }

  /// Returns whether there is a new lead.
  bool turn_round() {
    while (leads_.empty() && rounds_.has_work() && lacks_launch(*entry_)) {
      steps_ += kStepsOfQuery;
      if (const std::optional<Assignment> values = rounds_.turn_next()) leads_.push_back({*values});
    }
    return !leads_.empty();
  }

  bool lacks_launch(const Entry& entry) const {
    return std::ranges::any_of(entry.kernels, [&](uint32_t kernel) { return !launched_by_.contains(kernel); });
  }

  bool is_needed(const Entry& entry) const {
    if (entry.role == Role::kRoot || entry.role == Role::kConstructor) return true;
    const bool is_new = !entered_.contains(entry.function) || entry.role == Role::kStandIn;
    return is_new && (entry.role == Role::kCallback || lacks_launch(entry));
  }

  void explore(uint32_t entry) {
    const size_t rivals = std::ranges::count_if(std::span(code_.entries).subspan(entry), [&](const Entry& other) {
      return other.role == code_.entries[entry].role;
    });
    const uint64_t end = steps_ + std::max((kStepsOfUnit - std::min(steps_, kStepsOfUnit)) / rivals,
                                           steps_ < 2 * kStepsOfUnit ? kFewestStepsOfEntry : 0);
    Ledger unchecked;
    std::set<Assignment> tried;
    Progress progress;
    entry_ = &code_.entries[entry];
    detours_.clear();
    rounds_.drop_work();
    for (leads_ = {{}}; steps_ < end && (!leads_.empty() || push_on(progress) || take_detour() || turn_round());) {
      const Lead lead = std::move(leads_.front());
      leads_.pop_front();
      if (!tried.insert(lead.values).second) continue;
      const Path path = interpret(world_, entry, lead.values);
      steps_ += path.steps;
      unchecked.add(path.unchecked);
      entered_.insert(path.entered.begin(), path.entered.end());
      const size_t launched = launched_by_.size();
      for (const Launch& launch : path.launches) add_launch(entry, path, launch, lead.values, unchecked);
      if (launched_by_.size() != launched)
        rounds_.note(std::span(path.conditions).first(path.launches.back().condition_count), lead.values);
      if (path.constructed) add_constructed(code_.entries[entry], *path.constructed);
      follow_up(path, lead, end);
      progress.has_launched |= !path.launches.empty() || path.constructed;
      if (path.steps > progress.steps && (!is_mostly_rounds(path) || progress.steps == 0)) {
        progress.steps = path.steps;
        progress.furthest = {path, lead.values};
      }
    }
    if (code_.entries[entry].role == Role::kConstructor) return;
    const Function& function = code_.functions[code_.entries[entry].function];
    if (steps_ >= end) {
      unchecked.record(Approximation::kOtherLaunches,
                       cat("the paths through '", function.name, "' that are past the budget launch like the others"),
                       function.place);
    }
    for (const uint32_t kernel : code_.entries[entry].kernels) result_.unchecked[kernel].add(unchecked);
  }

  void add_launch(uint32_t entry, const Path& path, const Launch& launch, const Assignment& values, Ledger& unchecked) {
    const Role role = code_.entries[entry].role;
    const uint32_t first_entry = launched_by_.try_emplace(launch.kernel, entry).first->second;
    if (role >= Role::kInner && first_entry != entry) return;
    if (&*std::ranges::find(path.launches, launch.kernel, &Launch::kernel) == &launch)
      digester_.add(path, launch.kernel, role, result_.digests[launch.kernel]);
    const auto ahead = std::span(path.conditions).first(launch.condition_count);
    // Launches that differ in nothing, and are made for the same arguments, are one.
    uint64_t with_conditions = digest(launch);
    for (const Condition& condition : launch.occurrence == 0 ? ahead : ahead.first(0))
      with_conditions = mixed(with_conditions, condition.truth);
    const auto key = std::tuple(entry, launch.kernel, launch.context, launch.occurrence);
    if (!sites_.contains(key)) {
      if (!digests_.insert(with_conditions).second) return;
      digests_.insert(digest(launch));
      sites_[key] = result_.sites.size();
      result_.sites.push_back({entry, launch.kernel, launch.context, launch.occurrence, launch.place});
    }
    Site& site = result_.sites[sites_[key]];
    for (const Condition& condition : ahead) site.ways.insert(condition.way);
    // The callers of an inner function may never pass the argument that asks for it.
    site.is_programmatic |= launch.is_programmatic && role != Role::kInner;
    if (role == Role::kInner) {
      const Function& function = code_.functions[code_.entries[entry].function];
      unchecked.record(Approximation::kHostCode,
                       cat("'", function.name, "' is called as guessed, since no run of its callers got to the launch"),
                       function.place);
    }
    site.is_certain |= role == Role::kRoot && std::ranges::all_of(ahead, [](const Condition& any) {
                         return any.kind == Kind::kCheck || any.kind == Kind::kPin;
                       });
    if (!digests_.insert(mixed(digest(launch), sites_[key])).second) return;
    if (site.examples.size() < kMostExamples) return site.examples.push_back(values);
    unchecked.record(Approximation::kOtherLaunches,
                     cat("the other ways to a launch behave like the first ", kMostExamples), site.place);
  }

  void add_constructed(const Entry& entry, const Contents& object) {
    const auto read = [&](size_t offset, unsigned bytes) {
      const std::optional<Word> word =
          object.read(entry.map_offset + offset, bytes, world_.terms, [](auto...) { return std::optional<Word>(); });
      return word && word->term == symbolic::kNoTerm ? std::optional(word->low()) : std::nullopt;
    };
    const std::optional<TensorBox> box = isa::box_of_encoded(read);
    const auto known =
        boxes_.try_emplace({entry.kernels.front(), entry.parameter, entry.object_offset + entry.map_offset}, box).first;
    if (known->second != box) known->second.reset();
  }

  /// Adds a lead for each way that no run has gone, and one past the place where this run failed.
  void follow_up(const Path& path, const Lead& lead, uint64_t end) {
    // A way that has only been gone by runs that failed later on is still to be tried with arguments that pass.
    std::unordered_map<uint64_t, int>& ways = path.launches.empty() ? ways_ : ways_of_launching_runs_;
    // The arguments may have turned an earlier decision instead, and then it takes a second change.
    if (lead.tries != 0 && !gone_.contains(lead.way)) ways[lead.way] = lead.tries;
    for (const Condition& condition : path.conditions) {
      if (!path.launches.empty()) gone_.insert(condition.way);
      if (condition.kind == Kind::kLookup) lookups_[looked_up(condition)].insert(condition.truth);
      ways[condition.way] = ways_[condition.way] = kMostTriesOfWay;
    }
    for (const auto& [way, truth] : path.repeats) {
      if (path.launches.empty()) break;
      gone_.insert(way);
      if (!gone_.contains(way ^ 1)) detours_.try_emplace(way ^ 1, truth, lead.values);
    }
    const size_t settled = path.launches.empty() ? 0 : path.launches.back().condition_count;
    const auto last =
        std::find_if(path.conditions.rbegin(), path.conditions.rend() - settled,
                     [](const Condition& any) { return any.kind == Kind::kChoice || any.kind == Kind::kRefusal; });
    const bool has_failed = last != path.conditions.rend() - settled &&
                            (last->kind == Kind::kRefusal || (path.launches.empty() && !path.constructed));
    if (has_failed) {
      const bool is_refused = last->kind == Kind::kRefusal;
      // In a check of `a && b`, only `b` is seen to refuse, and a launcher may have dozens of those.
      const bool gets_on =
          is_refused || (!last->is_in_loop && path.conditions.size() > lead.decisions && path.is_aborted);
      const Lead next{{}, lead.repairs + (gets_on ? 0 : 1), lead.refusals + 1};
      if (next.repairs <= kMostRepairs && next.refusals <= kMostRefusals) {
        if (const auto values = turn(path, &*last - path.conditions.data(), lead.values))
          leads_.push_front({*values, next.repairs, next.refusals, path.conditions.size()});
        // The run that gets past the check makes the same choices.
        if (is_refused && !leads_.empty() && leads_.front().refusals == next.refusals) return;
      }
    }
    for (size_t index = 0; index < path.conditions.size() && steps_ < end; ++index) {
      const Condition& condition = path.conditions[index];
      if (condition.kind != Kind::kChoice && condition.kind != Kind::kLookup) continue;
      if (ways[condition.other_way()]++ >= kMostTriesOfWay) continue;
      if (condition.kind == Kind::kLookup && lookups_[looked_up(condition)].size() >= kMostLookups) continue;
      // If no run launches anything, `push_on` tries harder.
      const std::optional<Assignment> values = turn(path, index, lead.values, !path.launches.empty());
      if (!values) {
        if (!path.launches.empty() && !condition.is_in_loop && condition.kind == Kind::kChoice)
          detours_.try_emplace(condition.other_way(), condition.truth, lead.values);
        continue;
      }
      leads_.push_back({.values = *values,
                        .way = condition.other_way(),
                        .tries = std::exchange(ways[condition.other_way()], kMostTriesOfWay)});
    }
  }

  Term looked_up(const Condition& condition) const { return world_.terms[condition.truth].operands[0]; }

  /// Arguments for which a decision goes the other way.
  std::optional<Assignment> turn(const Path& path, size_t index, const Assignment& values, bool is_urgent = true) {
    symbolic::Terms& terms = world_.terms;
    const Condition& turned = path.conditions[index];
    Word goal{0, terms.negation(turned.truth), 1};
    if (turned.kind == Kind::kLookup) {
      for (const Term other : lookups_[looked_up(turned)])
        goal = terms.apply(symbolic::Op::kAnd, goal, {0, terms.negation(other), 1});
    }
    const auto query = [&](const auto& keeps) {
      steps_ += kStepsOfQuery + (kStepsOfCondition * index);
      symbolic::Query made{.goal = goal.term, .start = values};
      for (const Condition& earlier : std::span(path.conditions).first(index)) {
        if (keeps(earlier)) made.conditions.push_back(earlier.truth);
      }
      return made;
    };
    // A loop that takes the logarithm of a size pins it to a narrow range, though any other would get here too.
    const auto is_outside_loops = [](const Condition& any) {
      return any.kind == Kind::kCheck || (any.kind != Kind::kPin && !any.is_in_loop);
    };
    if (auto near = solver_.guess(query([](const Condition& any) { return any.kind != Kind::kPin; }))) return near;
    symbolic::Query exact = query(is_outside_loops);
    if (!is_urgent || !lacks_launch(*entry_)) exact.effort = kSmallEffort;
    if (const symbolic::Solution solution = solver_.solve(exact); solution.answer == symbolic::Answer::kSatisfiable)
      return solution.values;
    if (turned.kind != Kind::kRefusal) return std::nullopt;
    return solver_.guess(query([](const Condition& any) { return any.kind == Kind::kCheck; }));
  }

  Survey result_;
  World& world_;
  const HostCode& code_;
  symbolic::Solver solver_;
  LaunchDigester digester_{world_};
  const Entry* entry_ = nullptr;  ///< The one that is being explored.
  std::deque<Lead> leads_;
  /// The ways that earlier decisions have barred, each with the truth to turn and the arguments that came to it.
  std::map<uint64_t, std::pair<Term, Assignment>> detours_;
  std::set<uint64_t> detours_taken_;
  RoundTurner rounds_{world_.terms};
  std::unordered_map<uint64_t, int> ways_;  ///< How often each has been tried for.
  std::unordered_map<uint64_t, int> ways_of_launching_runs_;
  std::set<uint64_t> gone_;                 ///< By a run that launched.
  std::map<Term, std::set<Term>> lookups_;  ///< For each address, that it has each of the values seen.
  std::set<FunctionId> entered_;
  std::map<uint32_t, uint32_t> launched_by_;  ///< For each kernel, the first entry.
  std::map<std::tuple<uint32_t, uint32_t, uint64_t, uint32_t>, size_t> sites_;
  std::set<uint64_t> digests_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, std::optional<TensorBox>> boxes_;
  uint64_t steps_ = 0;
};

}  // namespace

const Launch* Site::launch_in(const Path& path) const {
  const auto found = std::ranges::find_if(path.launches, [&](const Launch& launch) {
    return launch.kernel == kernel && launch.context == context && launch.occurrence == occurrence;
  });
  return found != path.launches.end() ? &*found : nullptr;
}

bool Site::requires_that(const Condition& condition) const {
  return condition.kind == Kind::kCheck || (condition.kind == Kind::kChoice && !ways.contains(condition.other_way()));
}

Survey survey(World world) { return Surveyor(std::move(world)).run(); }

}  // namespace warplint::launch
