#include "analyzer/search/likeness.h"

#include "analyzer/kernel/slice.h"

namespace warplint::search {
namespace {

using kernel::Pc;
using kernel::Register;

/// Values one after the other, such that no two sequences of the same types give the same bytes.
class Bytes {
 public:
  template <typename... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  const std::string& text() const { return text_; }

 private:
  template <typename Value>
  void add_one(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      add(value.size());
      text_ += value;
    } else if constexpr (std::ranges::range<Value>) {
      add(value.size());
      for (const auto& element : value) add(element);
    } else if constexpr (!std::is_empty_v<Value>) {
      static_assert(std::has_unique_object_representations_v<Value> && !std::is_pointer_v<Value>);
      text_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    }
  }
  template <typename Value>
  void add_one(const std::optional<Value>& value) {
    add(value.has_value(), value.value_or(Value{}));
  }
  template <typename... Kinds>
  void add_one(const std::variant<Kinds...>& value) {
    std::visit([&](const auto& held) { add(value.index(), held); }, value);
  }
  void add_one(const SourcePlace& place) { add(place.file, place.line, place.column); }
  void add_one(const LedgerEntry& entry) { add(entry.kind, entry.text, entry.place); }
  void add_one(const TensorMapSize& map) { add(map.parameter, map.offset, map.bytes, map.box); }
  void add_one(const kernel::OpaqueFunction& function) { add(function.seed, function.commutes); }
  void add_one(const isa::WgmmaShape& shape) {
    const auto& [n, is_sparse, is_a_transposed, is_b_transposed] = shape;
    add(n, is_sparse, is_a_transposed, is_b_transposed);
  }
  void add_one(const kernel::Unsupported& item) { add(item.kind, item.reason, item.pc, item.only_if_executed); }
  void add_one(const Variable& variable) {
    add(variable.name, variable.offset, variable.type != nullptr);
    if (variable.type) add(variable.type->kind, variable.type->size, variable.type->members);
  }

  std::string text_;
};

class Describer {
 public:
  Describer(const Subject& subject, const Options& options)
      : subject_(subject), kernel_(subject.kernel()), options_(options) {}

  LikenessKeys run() {
    find_deciding_registers();
    for (Pc pc = 0; pc < kernel_.code.size(); ++pc) add_instruction(pc);
    add_declarations();
    add_launches();
    // These may name an argument by which the launcher chooses the instance.
    if (!options_.launch.parameters.empty() || !options_.launch.assumptions.empty()) protocol_.add(rest_.text());
    return {protocol_.text(), rest_.text(), options_.target};
  }

 private:
  /// All others hold data that is only stored.
  void find_deciding_registers() {
    std::vector<Register> guards;
    std::ranges::transform(kernel_.code, back_inserter(guards), &kernel::Instruction::guard);
    decides_ = subject_.data().spread_backward(std::move(guards), [](Pc) { return true; });
    for (const kernel::SliceExtent extent : {kernel::SliceExtent::kProtocol, kernel::SliceExtent::kGlobal}) {
      const kernel::Slice slice = kernel::slice(kernel_, subject_.control(), subject_.data(), extent);
      std::transform(decides_.begin(), decides_.end(), slice.registers.begin(), decides_.begin(), std::logical_or());
    }
  }

  void add_instruction(Pc pc) {
    // A new member fails to compile here, where it must not be forgotten.
    const auto& [op, sync, mode, space, type, source_type, guard_negated, scope, flags, guard, results, inputs, targets,
                 offset, bytes, detail, chain, site] = kernel_.code[pc];
    const bool computes = op <= kernel::Op::kOpaque;
    const bool is_data =
        computes && std::ranges::none_of(results, [&](Register reg) { return reg != kernel::kNone && decides_[reg]; });
    protocol_.add(op, sync, mode, space, guard_negated, scope, flags, targets, offset, bytes, site, results.size(),
                  inputs.size(), is_data);
    (is_data ? rest_ : protocol_).add(type, source_type, detail);
    add_register(guard, false);
    for (const Register result : results) add_register(result, false);
    for (const Register input : inputs) add_register(input, is_data);

    const auto [number, is_new] = chain_numbers_.try_emplace(chain, chain_numbers_.size());
    rest_.add(number->second);
    if (is_new) rest_.add(kernel_.chains[chain]);
    if (!computes) protocol_.add(subject_.place_of(pc));
  }

  void add_register(Register reg, bool is_data) {
    if (reg == kernel::kNone) return protocol_.add(reg);
    const auto& [bits, is_constant, is_shared_address, value] = kernel_.registers[reg];
    if (!is_constant && register_numbers_[reg] == 0) register_numbers_[reg] = ++register_count_;
    protocol_.add(register_numbers_[reg], bits, is_shared_address);
    if (is_constant) (is_data ? rest_ : protocol_).add(value);
  }

  void add_declarations() {
    for (const auto* objects : {&kernel_.parameters, &kernel_.shared, &kernel_.globals}) {
      protocol_.add(objects->size());
      for (const kernel::MemoryObject& object : *objects)
        protocol_.add(object.address, object.size, object.is_aggregate, object.contents, object.alignment);
    }
    for (const kernel::MemoryObject& global : kernel_.globals) protocol_.add(global.symbol);
    const Unit& unit = subject_.unit();
    for (const kernel::MemoryObject& shared : kernel_.shared) rest_.add(unit.shared_variables.at(shared.symbol));
    const KernelFacts& facts = subject_.facts();
    rest_.add(facts.dynamic_shared);
    protocol_.add(kernel_.unsupported, kernel_.required_block, kernel_.largest_block, kernel_.required_cluster,
                  kernel_.fewest_blocks_per_sm, kernel_.register_limit, subject_.place(), facts.parameters,
                  facts.launch.tensor_maps, facts.launch.is_programmatic, facts.empty_as_written,
                  facts.has_skipped_code, unit.caveats);
  }

  void add_launches() {
    protocol_.add(options_.host_unchecked.entries);
    const launch::Survey* const survey = options_.host.survey;
    if (survey == nullptr) return;
    const std::vector<launch::Entry>& entries = survey->world.code->entries;
    std::set<launch::Entry::Role> roles;
    for (size_t index = 0; index < entries.size(); ++index) {
      if (std::ranges::count(entries[index].kernels, options_.host.index) == 0) continue;
      // Whether runs of a launcher came to the launch bears on levels.
      roles.insert(entries[index].role);
      rest_.add(index);
    }
    protocol_.add(roles, survey->digests[options_.host.index].of_arguments);
    rest_.add(survey->digests[options_.host.index].of_paths);
  }

  const Subject& subject_;
  const kernel::Kernel& kernel_;
  const Options& options_;
  Bytes protocol_;
  Bytes rest_;
  std::vector<bool> decides_;
  std::vector<Register> register_numbers_ = std::vector<Register>(kernel_.registers.size());  ///< 0 for constants.
  Register register_count_ = 0;
  std::map<uint32_t, size_t> chain_numbers_;
};

}  // namespace

LikenessKeys likeness_bytes(const Subject& subject, const Options& options) {
  return Describer(subject, options).run();
}

}  // namespace warplint::search
