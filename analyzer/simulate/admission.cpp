#include "analyzer/simulate/admission.h"

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"
#include "analyzer/simulate/arithmetic.h"
#include "analyzer/simulate/declared_values.h"
#include "analyzer/simulate/input_symbols.h"
#include "analyzer/symbolic/expression.h"

namespace warplint::simulate {
namespace {

using symbolic::constant;
using symbolic::Op;
using symbolic::Term;
using symbolic::Word;

constexpr int kMostMendings = 12;
/// A size that several tensors share takes a change for each of their shapes and strides.
constexpr int kMostMendingsInChain = 48;

/// That a word has one of the values that `declared` allows.
Word is_allowed(symbolic::Terms& terms, const Word& word, const Input& declared) {
  if (declared.type == Input::Type::kPointer)
    return terms.compare(Op::kEqual, terms.is_nonzero(word), constant(declared.initial != 0 ? 1 : 0, 1));
  if (declared.is_declared) return terms.compare(Op::kEqual, word, constant(declared.initial, word.width));
  if (!declared.range)
    return terms.negation(
        terms.is_nonzero(terms.apply(Op::kRemainder, word, constant(declared.multiple_of, word.width))));
  const Word wide = terms.resize(word, 64, declared.range->low < 0);
  return terms.negation(terms.apply(Op::kOr, terms.compare(Op::kSignedLess, wide, constant(declared.range->low, 64)),
                                    terms.compare(Op::kSignedLess, constant(declared.range->high, 64), wide)));
}

}  // namespace

Admission::Admission(InputCatalog& inputs)
    : inputs_(inputs), host_(inputs.host()), symbols_(inputs.symbols()), terms_(symbols_.terms()) {}

void Admission::take(const LaunchFacts& given, const std::optional<Dim3>& fixed_cluster,
                     const kernel::ParameterRoles& roles) {
  fixed_cluster_ = fixed_cluster;
  find_launches();
  const bool is_launched = !launches_.empty();
  if (given.block && !(is_launched && narrow_to(&launch::Launch::block, *given.block))) overrides_.block = given.block;
  if (given.cluster && !(is_launched && narrow_to(&launch::Launch::cluster, *given.cluster)))
    overrides_.cluster = given.cluster;
  overrides_.dynamic_shared_bytes = given.dynamic_shared_bytes;
  if (given.grid && host_.are_real()) narrow_to(&launch::Launch::grid, *given.grid);
  for (const DeclaredParameter& parameter : given.parameters) take_parameter(parameter);
  inputs_.take_from_code(roles);
  for (const std::string& text : given.assumptions) take_assumption(text);
  find_launches();
  knows_cluster_ = overrides_.cluster || fixed_cluster || host_.are_real() ||
                   (is_launched && host_.launch(*launches_.front().host).cluster.front().value != 0);
}

void Admission::find_launches() {
  truths_.clear();
  admitted_.clear();
  launches_.clear();
  for (uint32_t site = 0; site < host_.launcher().sites().size(); ++site) {
    for (const symbolic::Assignment& example : host_.launcher().sites()[site]->examples) {
      Scenario scenario{.host = HostRun{site}};
      symbols_.set(example, scenario);
      const std::optional<Scenario> allowed = mend(scenario, {}, true);
      if (allowed && std::ranges::count(launches_, allowed->host, &Scenario::host) == 0) launches_.push_back(*allowed);
    }
  }
}

bool Admission::narrow(Constraint constraint) {
  constraints_.push_back(std::move(constraint));
  find_launches();
  if (host_.empty() ? mend({}, {}, true).has_value() : !launches_.empty()) return true;
  constraints_.pop_back();
  find_launches();
  return false;
}

bool Admission::narrow_to(launch::Extent launch::Launch::* extent, const Dim3& sides) {
  return narrow([=, this](const Scenario& scenario) {
    Word all = constant(1, 1);
    for (size_t axis = 0; axis < sides.size(); ++axis) {
      const Word& side = (host_.launch(*scenario.host).*extent)[axis];
      all = terms_.apply(Op::kAnd, all, terms_.compare(Op::kEqual, side, constant(sides[axis], side.width)));
    }
    return all;
  });
}

/// A name of the kernel's hides one of its launcher's.
std::optional<InputId> Admission::input_named(const std::string& name, const Scenario& scenario) {
  if (const std::optional<InputId> parameter = inputs_.parameter_named(name)) return parameter;
  for (const symbolic::SymbolId symbol :
       scenario.host ? host_.symbols_of(*scenario.host) : std::set<symbolic::SymbolId>()) {
    if (terms_.symbols()[symbol].name == name) return symbols_.input_of(symbol);
  }
  return std::nullopt;
}

std::optional<Word> Admission::word_of(InputId id, const Scenario& scenario) {
  const Input& input = inputs_[id];
  const uint64_t address = window_of(kernel::Space::kParameter) | input.position;
  const std::optional<Word> passed =
      input.is_of_launcher ? std::nullopt : inputs_.from_host(scenario, address, input.size);
  return passed ? symbols_.evaluate(*passed, scenario) : symbols_.word_of(id, scenario);
}

void Admission::take_parameter(const DeclaredParameter& parameter) {
  const auto is_passed = [&](const Scenario& scenario) {
    const std::optional<InputId> id = input_named(parameter.name, scenario);
    return id && (inputs_[*id].is_of_launcher ||
                  inputs_.from_host(scenario, window_of(kernel::Space::kParameter) | inputs_[*id].position,
                                    inputs_[*id].size));
  };
  const auto holds = [=, this](const Scenario& scenario) {
    const std::optional<InputId> id = input_named(parameter.name, scenario);
    const std::optional<Word> word = id ? word_of(*id, scenario) : std::nullopt;
    if (!word) return constant(1, 1);
    Input declared{.type = inputs_[*id].type, .size = inputs_[*id].size};
    declare_value(parameter, declared);
    const std::vector<symbolic::SymbolId> symbols = terms_.symbols_in(word->term);
    if (symbols.size() == 1 && (declared.range || declared.is_declared))
      bounded_.insert(symbols_.input_of(symbols.front()));
    // The search tries all of a narrow range, where it is that of one input.
    if (terms_[word->term].op == Op::kSymbol && declared.range)
      inputs_.inputs_[symbols_.input_of(symbols.front())].range = declared.range;
    return is_allowed(terms_, *word, declared);
  };
  if ((std::ranges::any_of(launches_, is_passed) && narrow(holds)) || inputs_.declare(parameter)) {
    known_names_.insert(parameter.name);
  } else if (std::ranges::any_of(launches_, is_passed)) {
    throw InputError(cat("--param ", parameter.name, ": the host code launches nothing with '", parameter.value, "'"));
  }
}

void Admission::take_assumption(const std::string& text) {
  const auto parse = [=, this](const Scenario& scenario) {
    return symbolic::parse_condition(text, terms_, [&](const std::string& name) -> std::optional<symbolic::Named> {
      const std::optional<InputId> id = input_named(name, scenario);
      const std::optional<Word> word = id ? word_of(*id, scenario) : std::nullopt;
      if (!word) return std::nullopt;
      if (inputs_[*id].type == Input::Type::kFloat)
        return symbolic::Named{terms_.apply(Op::kRealResize, 64, *word), true};
      return symbolic::Named{terms_.resize(*word, 64, word->width >= 32)};
    });
  };
  const auto applies = [&](const Scenario& scenario) { return parse(scenario).unknown_names.empty(); };
  if (host_.empty() ? !applies({}) : std::ranges::none_of(launches_, applies)) return;
  const auto holds = [=](const Scenario& scenario) {
    const symbolic::ParsedCondition condition = parse(scenario);
    return condition.unknown_names.empty() ? condition.truth : constant(1, 1);
  };
  known_names_.insert(text);
  if (!narrow(holds)) {
    throw InputError(cat("--assume: no ", host_.empty() ? "inputs were" : "launch in the host code was",
                         " found for which '", text, "' holds"));
  }
}

Scenario Admission::start(const Dim3& block, const Dim3& cluster) {
  const Scenario first{.block = block, .cluster = cluster, .dynamic_shared_bytes = overrides_.dynamic_shared_bytes};
  return mend(first, {}, true).value_or(first);
}

std::optional<Scenario> Admission::admit(Scenario scenario, std::optional<InputId> changed) {
  if (!scenario.host && constraints_.empty()) return scenario;
  const auto [entry, is_new] = admitted_.try_emplace({scenario, changed});
  if (!is_new) return entry->second;
  entry->second = mend(scenario, changed, false);
  if (changed && inputs_[*changed].is_of_launcher &&
      (!entry->second || inputs_.value(*changed, *entry->second) < inputs_.value(*changed, scenario))) {
    if (std::optional<Scenario> grown = mend_in_chain(std::move(scenario), *changed)) entry->second = std::move(grown);
  }
  return entry->second;
}

std::optional<Scenario> Admission::mend_in_chain(Scenario scenario, InputId changed) {
  symbolic::Solver& solver = host_.launcher().solver();
  symbolic::Query query{.frozen = {static_cast<symbolic::SymbolId>(inputs_[changed].position)}};
  for (int round = 0; round < kMostMendingsInChain; ++round) {
    std::vector<Term> passed;
    const std::optional<Term> goal = shortcoming(scenario, passed);
    if (!goal) break;
    if (*goal == symbolic::kNoTerm) {
      take_shape(scenario);
      return scenario;
    }
    query.goal = *goal;
    query.start = symbols_.assignment(scenario);
    const std::optional<symbolic::Assignment> values = solver.guess(query);
    if (!values) break;
    symbols_.set(*values, scenario);
    query.conditions.push_back(*goal);
  }
  return std::nullopt;
}

std::optional<Term> Admission::shortcoming(Scenario& scenario, std::vector<Term>& kept) {
  if (scenario.host) {
    launch::Launcher& launcher = host_.launcher();
    const launch::Launcher::Outcome outcome = launcher.run(scenario.host->site, symbols_.assignment(scenario));
    if (outcome.whole == nullptr) return std::nullopt;
    std::ranges::copy(launcher.requirements(scenario.host->site, *outcome.whole), back_inserter(kept));
    if (outcome.launch == nullptr) {
      const Term obstacle = launcher.obstacle(scenario.host->site, *outcome.whole);
      return obstacle != symbolic::kNoTerm ? std::optional(terms_.negation(obstacle)) : std::nullopt;
    }
    scenario.host->path = outcome.path;
  }
  const auto [truths, is_new] = truths_.try_emplace(scenario.host);
  for (const Constraint& constraint : is_new ? constraints_ : std::vector<Constraint>())
    truths->second.push_back(constraint(scenario));
  Word missing = constant(1, 1);
  for (const Word& truth : truths->second) {
    const Word now = symbols_.evaluate(truth, scenario);
    if (now.value == 0) missing = terms_.apply(Op::kAnd, missing, now);
    if (now.value != 0 && now.term != symbolic::kNoTerm) kept.push_back(now.term);
  }
  return missing.value == 0 && missing.term == symbolic::kNoTerm ? std::nullopt : std::optional(missing.term);
}

std::optional<Scenario> Admission::mend(Scenario scenario, std::optional<InputId> changed, bool asks_solver) {
  symbolic::Solver& solver = host_.launcher().solver();
  std::vector<Term> mended;
  for (int round = 0; round < kMostMendings; ++round) {
    symbolic::Query query{.conditions = mended};
    const std::optional<Term> goal = shortcoming(scenario, query.conditions);
    if (!goal) break;
    if (*goal == symbolic::kNoTerm) {
      take_shape(scenario);
      return scenario;
    }
    query.goal = mended.emplace_back(*goal);
    query.start = symbols_.assignment(scenario);
    std::optional<symbolic::Assignment> values;
    if (const std::optional<Word> own = changed ? symbols_.word_of(*changed, scenario) : std::nullopt) {
      symbolic::Query of_others = query;
      of_others.frozen.insert(terms_.symbols_in(own->term).begin(), terms_.symbols_in(own->term).end());
      values = solver.guess(of_others);
    }
    if (!values && !asks_solver) values = solver.guess(query);
    if (!values && asks_solver) {
      const symbolic::Solution solution = solver.solve(query);
      if (solution.answer == symbolic::Answer::kSatisfiable) values = solution.values;
    }
    if (!values) break;
    symbols_.set(*values, scenario);
  }
  return std::nullopt;
}

void Admission::take_shape(Scenario& scenario) {
  if (!scenario.host) return;
  const launch::Launch& made = host_.launch(*scenario.host);
  const auto sides = [&](const launch::Extent& extent) {
    Dim3 dim;
    for (size_t axis = 0; axis < dim.size(); ++axis)
      dim[axis] = std::max<uint32_t>(symbols_.evaluate(extent[axis], scenario).low(), 1);
    return dim;
  };
  scenario.block = overrides_.block.value_or(sides(made.block));
  if (overrides_.cluster) {
    scenario.cluster = *overrides_.cluster;
  } else if (symbols_.evaluate(made.cluster.front(), scenario).value != 0) {
    scenario.cluster = sides(made.cluster);
  } else if (fixed_cluster_ || host_.are_real()) {
    scenario.cluster = fixed_cluster_.value_or(kUnitDim);
  }
  const uint64_t bytes = symbols_.evaluate(made.dynamic_shared_bytes, scenario).low();
  scenario.dynamic_shared_bytes = overrides_.dynamic_shared_bytes;
  // A size that host code reads from the device, or gets from another file, may be anything.
  const std::vector<symbolic::SymbolId>& parts = symbols_.terms().symbols_in(made.dynamic_shared_bytes.term);
  const bool is_foreign = !parts.empty() && std::ranges::all_of(parts, [&](symbolic::SymbolId id) {
    return symbols_.terms().symbols()[id].source == symbolic::Symbol::Source::kInvented;
  });
  if (!overrides_.dynamic_shared_bytes && !is_foreign && bytes <= UINT32_MAX) scenario.dynamic_shared_bytes = bytes;
}

Scenario Admission::with_larger_grid(const Scenario& scenario, unsigned axis, uint64_t clusters) {
  const std::optional<Word> grid = inputs_.host_grid(scenario, axis);
  if (!grid || grid->term == symbolic::kNoTerm) return scenario;
  const std::optional<symbolic::Assignment> values =
      host_.launcher().solver().guess({terms_.compare(Op::kLess, constant(clusters - 1, grid->width), *grid).term,
                                       requirements(scenario), symbols_.assignment(scenario)});
  Scenario larger = scenario;
  if (values) symbols_.set(*values, larger);
  return admit(larger).value_or(scenario);
}

std::vector<Term> Admission::requirements(const Scenario& scenario) {
  Scenario same = scenario;
  std::vector<Term> truths;
  shortcoming(same, truths);
  return truths;
}

Origin Admission::shape_origin(const Scenario& scenario) {
  Origin origin;
  if (!scenario.host) return origin;
  const launch::Launch& made = host_.launch(*scenario.host);
  for (const launch::Extent& extent : {made.block, made.cluster}) {
    for (const Word& side : extent) origin |= symbols_.origin_of(side.term);
  }
  return origin | symbols_.origin_of(made.dynamic_shared_bytes.term);
}

}  // namespace warplint::simulate
