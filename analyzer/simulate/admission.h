#pragma once

#include <functional>

#include "analyzer/simulate/input_symbols.h"
#include "analyzer/simulate/inputs.h"

namespace warplint::simulate {

/// Keeps scenarios to those that the host code launches, and that meet what the user has said.
class Admission {
 public:
  explicit Admission(InputCatalog& inputs);

  /// What the user says narrows the launches that the host can make. Where none fits, it overrides the host. The
  /// fixed cluster holds where the host gives none. Throws InputError for an assumption that cannot hold.
  void take(const LaunchFacts& given, const std::optional<Dim3>& fixed_cluster, const kernel::ParameterRoles& roles);
  /// The names of the parameters, and the texts of the assumptions, that apply to the kernel or its launcher.
  const std::set<std::string>& known_names() const { return known_names_; }

  /// One scenario for each way in which the host launches the kernel. A cluster that is not known is left at 1.
  const std::vector<Scenario>& launches() const { return launches_; }
  bool knows_cluster() const { return knows_cluster_; }
  /// A first scenario, for a kernel that the unit does not launch.
  Scenario start(const Dim3& block, const Dim3& cluster);

  /// `scenario` or a near one that is allowed, with all that follows from its inputs. `changed` moves last.
  std::optional<Scenario> admit(Scenario scenario, std::optional<InputId> changed = {});
  /// `scenario` itself, unless another value of one input gives that many clusters.
  Scenario with_larger_grid(const Scenario& scenario, unsigned axis, uint64_t clusters);
  /// What all scenarios of that launch meet.
  std::vector<symbolic::Term> requirements(const Scenario& scenario);
  /// The inputs that the block, the cluster and the size of shared memory are computed from.
  Origin shape_origin(const Scenario& scenario);
  /// Whether the user has fixed or bounded an input.
  bool is_bounded(InputId input) const { return bounded_.contains(input); }

 private:
  using Constraint = std::function<symbolic::Word(const Scenario&)>;

  std::optional<Scenario> mend(Scenario scenario, std::optional<InputId> changed, bool asks_solver);
  /// Keeps the changed input, and lets each repair break checks that had passed, for the next ones to repair.
  std::optional<Scenario> mend_in_chain(Scenario scenario, InputId changed);
  /// What has to hold for `scenario` to get further, or kNoTerm if it is allowed. Nothing if it never will be.
  std::optional<symbolic::Term> shortcoming(Scenario& scenario, std::vector<symbolic::Term>& kept);
  void take_shape(Scenario& scenario);
  /// Adds a constraint, unless no launch meets it.
  bool narrow(Constraint constraint);
  void find_launches();
  void take_parameter(const DeclaredParameter& parameter);
  void take_assumption(const std::string& text);
  bool narrow_to(launch::Extent launch::Launch::* extent, const Dim3& sides);
  std::optional<InputId> input_named(const std::string& name, const Scenario& scenario);
  std::optional<symbolic::Word> word_of(InputId input, const Scenario& scenario);

  InputCatalog& inputs_;
  HostLaunches& host_;
  InputSymbols& symbols_;
  symbolic::Terms& terms_;
  std::vector<Constraint> constraints_;
  std::map<std::optional<HostRun>, std::vector<symbolic::Word>> truths_;
  std::map<std::pair<Scenario, std::optional<InputId>>, std::optional<Scenario>> admitted_;
  std::vector<Scenario> launches_;
  LaunchFacts overrides_;
  std::optional<Dim3> fixed_cluster_;
  bool knows_cluster_ = false;
  std::set<std::string> known_names_;
  std::set<InputId> bounded_;
};

}  // namespace warplint::simulate
