#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/kernel/parameter_roles.h"
#include "analyzer/model/layout.h"
#include "analyzer/model/scenario.h"
#include "analyzer/simulate/host_kernel.h"
#include "analyzer/simulate/origin.h"
#include "analyzer/symbolic/terms.h"

namespace warplint::simulate {

class Admission;
class HostLaunches;
class InputSymbols;

/// The inputs of one kernel. Runs add to it as they read, so that an input has one id in all of them.
class InputCatalog {
 public:
  /// What the user says of a tensor map goes before what the host encodes, and that before what its type shows.
  enum class Speaker : uint8_t { kUser, kSource };

  /// `parameters` has the source's names and layouts, or is empty.
  InputCatalog(const kernel::Kernel& kernel, std::vector<Variable> parameters, const HostKernel& host = {});
  ~InputCatalog();

  HostLaunches& host() const { return *host_; }
  InputSymbols& symbols() const { return *symbols_; }
  Admission& admission() const { return *admission_; }

  /// Gives a parameter its values, whatever the host passes, and returns whether the kernel has it.
  bool declare(const DeclaredParameter& parameter);
  /// Keeps divisors from zero and their reciprocals in step with them, where the user has not spoken of them.
  void take_from_code(const kernel::ParameterRoles& roles);
  /// The first size that is declared for a map holds.
  void declare(const TensorMapSize& map, Speaker speaker = Speaker::kUser);
  void declare_grid(const Dim3& clusters);
  /// Fixes all parameters, ahead of any other use. Throws InputError if they are not this kernel's.
  void declare(const std::vector<Argument>& arguments);

  /// What is known of the tensor map at a generic address, or null.
  const TensorMapSize* tensor_map(uint64_t address, Speaker speaker) const;
  /// What the host has put at a generic address. The term holds for the scenario, but not the value.
  std::optional<symbolic::Word> from_host(const Scenario& scenario, uint64_t address, uint32_t size);
  /// The clusters along an axis, if the host gives them.
  std::optional<symbolic::Word> host_grid(const Scenario& scenario, unsigned axis) const;
  /// Whether the kernel may change what the host has put into a region.
  bool is_written(const Scenario& scenario, uint64_t region);
  /// The first bytes of a region of global memory, as far as they are known.
  const std::vector<uint8_t>* known_contents(uint64_t region) const;
  /// The arguments that a scenario stands for.
  std::vector<Argument> arguments(const Scenario& scenario);

  /// The argument or field that holds a byte of the parameters. Where the source does not say, `size` and
  /// `is_pointer` describe the load that asks.
  InputId parameter_at(uint64_t address, uint32_t size, bool is_pointer);
  std::optional<InputId> parameter_named(const std::string& name);
  InputId table(uint64_t region, const Scenario& scenario);
  InputId launch(Input::Kind kind, unsigned axis);
  void mark_per_thread(InputId table) { inputs_[table].is_per_thread = true; }

  /// Whether an input is a table that a host would fill in rising order.
  bool holds_offsets(InputId table) const { return offset_tables_.contains(table); }
  /// Whether the entries of a table seem to be the fields of records.
  bool holds_records(InputId table) const { return record_tables_.contains(table); }

  size_t size() const { return inputs_.size(); }
  const Input& operator[](InputId id) const { return inputs_[id]; }
  uint64_t value(InputId id, const Scenario& scenario) const;
  /// `scenario` with one input changed, to the nearest value that is allowed. Others change too where the host or the
  /// user ties them to it.
  Scenario with(const Scenario& scenario, InputId id, uint64_t value) const;

 private:
  friend class Admission;
  friend class InputSymbols;

  uint64_t chosen_value(InputId id, const Scenario& scenario) const;
  void choose(InputId id, uint64_t value, Scenario& scenario) const;
  std::string name_of_region(uint64_t region, const std::optional<kernel::Field>& pointer);
  std::optional<uint64_t> address_named(const std::string& name) const;
  std::optional<Leaf> source_leaf(size_t parameter, uint64_t offset, uint32_t size) const;
  void take_declared_value(size_t parameter, Input& input);
  InputId add(Input input);
  void take_divider(const kernel::Divider& divider);

  const kernel::Kernel& kernel_;
  std::vector<Variable> parameters_;
  std::vector<Argument> declared_;
  std::map<uint64_t, const std::vector<uint8_t>*> contents_;
  std::map<std::pair<Speaker, uint64_t>, TensorMapSize> tensor_maps_;  ///< By address among the parameters.
  std::map<uint64_t, uint64_t> overridden_;  ///< The starts and ends of the parameters that the user has declared.
  std::map<InputId, std::pair<kernel::Divider, kernel::Divider::Part>> followers_;
  std::set<InputId> powers_of_two_;
  kernel::ParameterRoles roles_;
  std::set<InputId> offset_tables_;
  std::set<InputId> record_tables_;
  std::deque<Input> inputs_;
  std::map<uint64_t, InputId> by_address_;
  std::map<std::pair<Input::Kind, uint64_t>, InputId> by_position_;
  std::unique_ptr<HostLaunches> host_;
  std::unique_ptr<InputSymbols> symbols_;
  std::unique_ptr<Admission> admission_;
};

}  // namespace warplint::simulate
