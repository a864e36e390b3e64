#include "analyzer/kernel/parameter_roles.h"

#include <algorithm>

namespace warplint::kernel {
namespace {

using Part = Divider::Part;
using Scheme = Divider::Scheme;
using Fields = std::vector<Field>;

/// Compilers leave chains of a few copies and conversions; a longer one is a loop.
constexpr int kLongestChain = 12;

bool keeps_value(const Instruction& step) {
  return step.op == Op::kMove || (step.op == Op::kConvert && !step.type.is_float() && !step.source_type.is_float());
}

class RoleFinder {
 public:
  RoleFinder(const Kernel& kernel, const DataFlow& data) : kernel_(kernel), data_(data) {}

  ParameterRoles run() {
    for (const Instruction& step : kernel_.code) {
      if (!is_arithmetic(step.op) || step.type.is_float()) continue;
      if (step.op == Op::kMultiplyHigh) {
        find_reciprocal(step, 0);
        find_reciprocal(step, 1);
      } else if (step.op == Op::kDivide || step.op == Op::kRemainder) {
        std::ranges::copy(fields_in(step.inputs[1]), inserter(roles_.divisors, roles_.divisors.end()));
      } else if (step.op == Op::kShiftLeft || step.op == Op::kShiftRight) {
        std::ranges::copy(fields_in(step.inputs[1]), inserter(roles_.shift_amounts, roles_.shift_amounts.end()));
        if (step.op == Op::kShiftRight) find_power_of_two(step);
      } else if (step.op == Op::kSubtract || step.op == Op::kCompare) {
        find_offset_table(step);
      }
    }
    find_record_tables();
    find_written_tables();
    return std::move(roles_);
  }

  std::optional<Field> only_field_in(Register reg) const {
    const Fields fields = fields_in(reg);
    return fields.size() == 1 ? std::optional(fields.front()) : std::nullopt;
  }

 private:
  const Instruction* only_definition(Register reg) const {
    return data_.definitions(reg).size() == 1 ? &kernel_.code[data_.definitions(reg).front()] : nullptr;
  }

  std::optional<uint64_t> constant_in(Register reg) const {
    return kernel_.registers[reg].is_constant ? std::optional(kernel_.registers[reg].value) : std::nullopt;
  }

  /// The address among the parameters that a load reads, if it is always the same.
  std::optional<uint64_t> parameter_address(const Instruction& load) const {
    bool is_parameter = load.space == Space::kParameter;
    uint64_t offset = load.offset;
    Register base = load.inputs.front();
    for (int length = 0; length < kLongestChain; ++length) {
      if (const std::optional<uint64_t> start = constant_in(base))
        return is_parameter ? std::optional(*start + offset) : std::nullopt;
      const Instruction* step = only_definition(base);
      if (step == nullptr) break;
      if (step->op == Op::kAdd && kernel_.registers[step->inputs[1]].is_constant) {
        offset += kernel_.registers[step->inputs[1]].value;
      } else if (step->op == Op::kToGeneric || step->op == Op::kFromGeneric) {
        is_parameter |= step->space == Space::kParameter;
      } else if (!keeps_value(*step)) {
        break;
      }
      base = step->inputs.front();
    }
    return std::nullopt;
  }

  /// The field that a register holds; where it is selected among several, each of them.
  Fields fields_in(Register reg, int length = 0) const {
    const Instruction* step = only_definition(reg);
    if (step == nullptr || length > kLongestChain) return {};
    if (step->op == Op::kLoad) {
      const std::optional<uint64_t> address = parameter_address(*step);
      const uint32_t size = step->type.bits / 8;
      const uint64_t index = std::ranges::find(step->results, reg) - step->results.begin();
      return address ? Fields{{*address + (index * size), size}} : Fields{};
    }
    if (step->op == Op::kSelect) {
      Fields either = fields_in(step->inputs[0], length + 1);
      const Fields other = fields_in(step->inputs[1], length + 1);
      if (either.empty() || other.empty()) return {};
      either.insert(either.end(), other.begin(), other.end());
      return either;
    }
    const std::optional<Field> bytes = bytes_taken(*step);
    if (!bytes) return {};
    Fields fields = fields_in(step->inputs.front(), length + 1);
    if (std::ranges::any_of(fields, [&](const Field& field) { return bytes->address >= field.size; })) return {};
    for (Field& field : fields)
      field = {field.address + bytes->address, std::min<uint32_t>(field.size - bytes->address, bytes->size)};
    return fields;
  }

  /// Which bytes of its first input an instruction passes on, if that is all that it does.
  std::optional<Field> bytes_taken(const Instruction& step) const {
    if (keeps_value(step)) {
      const unsigned bits = step.op == Op::kConvert ? std::min(step.type.bits, step.source_type.bits) : step.type.bits;
      return Field{0, std::max(bits / 8, 1U)};
    }
    const auto operand = [&](size_t index) { return constant_in(step.inputs[index]).value_or(1); };
    if (step.op == Op::kAnd && operand(1) == 0xff) return Field{0, 1};
    if (step.op == Op::kPermuteBytes && operand(1) == 0 && operand(2) >> 4 == 0x777) return Field{operand(2) & 0xf, 1};
    if (step.op == Op::kShiftRight && operand(1) * 2 == step.type.bits)
      return Field{operand(1) / 8, step.type.bits / 16U};
    if (step.op == Op::kExtractBits && operand(1) % 8 == 0 && operand(2) % 8 == 0)
      return Field{operand(1) / 8, static_cast<uint32_t>(operand(2) / 8)};
    return std::nullopt;
  }

  /// A use of the value in `reg` by `op`, past copies and selections, and the other input of that use.
  struct Use {
    Register result = kNone;
    Register other = kNone;
  };
  std::vector<Use> uses_by(Op op, Register reg) const {
    std::vector<Use> found;
    std::map<Register, int> distances;
    add_uses_by(op, reg, 0, distances, found);
    return found;
  }

  void add_uses_by(Op op, Register reg, int length, std::map<Register, int>& distances, std::vector<Use>& found) const {
    const auto [known, is_new] = distances.try_emplace(reg, length);
    if (!is_new && known->second <= length) return;
    known->second = length;
    for (const Pc pc : data_.uses(reg)) {
      const Instruction& use = kernel_.code[pc];
      if (use.op == op) {
        found.push_back({use.results.front(), use.inputs[use.inputs[0] == reg ? 1 : 0]});
      } else if ((keeps_value(use) || use.op == Op::kSelect) && length < kLongestChain / 2) {
        add_uses_by(op, use.results.front(), length + 1, distances, found);
      }
    }
  }

  /// The first such use whose other input is `count` fields.
  std::optional<std::pair<Register, Fields>> use_with_fields(Op op, Register reg, size_t count) const {
    for (const Use& use : uses_by(op, reg)) {
      // x - q * d is often computed as x + q * -d.
      const Instruction* source = only_definition(use.other);
      Fields fields = fields_in(source != nullptr && source->op == Op::kNegate ? source->inputs[0] : use.other);
      if (fields.size() == count) return std::pair(use.result, std::move(fields));
    }
    return std::nullopt;
  }

  void find_reciprocal(const Instruction& product, size_t multiplier_side) {
    std::map<Part, Fields> parts{{Part::kMultiplier, fields_in(product.inputs[multiplier_side])}};
    const size_t count = parts[Part::kMultiplier].size();
    if (count == 0) return;
    const Register dividend = product.inputs[1 - multiplier_side];
    Register unshifted = product.results.front();
    Scheme scheme = Scheme::kRoundedUp;

    for (const Use& sum : uses_by(Op::kAdd, product.results.front())) {
      const Instruction* half = only_definition(sum.other);
      if (sum.other == dividend) {
        scheme = Scheme::kAddedBack;
        unshifted = sum.result;
      } else if (half != nullptr && half->op == Op::kShiftRight && fields_in(half->inputs[1]).size() == count) {
        scheme = Scheme::kHalfAddedBack;
        unshifted = sum.result;
        parts[Part::kFirstShift] = fields_in(half->inputs[1]);
      }
    }
    if (scheme == Scheme::kRoundedUp && is_tested_for_zero(product.inputs[multiplier_side])) {
      scheme = Scheme::kIncremented;
      parts[Part::kIncrement] = increments_in(dividend, parts[Part::kMultiplier]);
    }
    const auto quotient = use_with_fields(Op::kShiftRight, unshifted, count);
    if (!quotient) return;
    parts[Part::kShift] = quotient->second;

    // The remainder shows the divisor. Without one, take the usual layout, which has it ahead of the multiplier.
    const auto multiple = use_with_fields(Op::kMultiply, quotient->first, count);
    for (size_t i = 0; i < count; ++i) {
      const Field multiplier = parts[Part::kMultiplier][i];
      Divider divider{scheme, product.type.bits, {multiplier.address - multiplier.size, multiplier.size}};
      for (const auto& [part, fields] : parts) {
        if (i < fields.size()) divider.parts[part] = fields[i];
      }
      if (multiple && is_beside(multiple->second[i], multiplier)) divider.divisor = multiple->second[i];
      if (const std::optional<Field> copy = count == 1 ? rounding_term_of(dividend) : std::nullopt)
        divider.parts[Part::kCopy] = *copy;
      if (is_beside(divider.divisor, multiplier)) roles_.dividers.push_back(divider);
    }
  }

  void add_terms_of(Register sum, std::vector<Register>& terms, int length = 0) const {
    // The dividend's register may get the quotient afterwards.
    const bool takes_first = length == 0 && !data_.definitions(sum).empty();
    const Instruction* step = takes_first ? &kernel_.code[data_.definitions(sum).front()] : only_definition(sum);
    if (step == nullptr || step->op != Op::kAdd || length > 2) return terms.push_back(sum);
    for (const Register term : std::span(step->inputs).first(2)) add_terms_of(term, terms, length + 1);
  }

  /// The d of x + d - 1, where the kernel also multiplies by it: the size of the pieces that it cuts x into.
  std::optional<Field> rounding_term_of(Register dividend) const {
    std::vector<Register> terms;
    add_terms_of(dividend, terms);
    const auto is_minus_one = [&](Register term) { return static_cast<int32_t>(constant_in(term).value_or(0)) == -1; };
    if (terms.size() < 3 || std::erase_if(terms, is_minus_one) != 1) return std::nullopt;
    std::erase_if(terms, [&](Register term) { return !only_field_in(term); });
    return terms.size() == 1 && !uses_by(Op::kMultiply, terms.front()).empty() ? only_field_in(terms.front())
                                                                               : std::nullopt;
  }

  /// Whether two fields can be members of one small struct.
  bool is_beside(const Field& field, const Field& other) const {
    const auto [low, high] = std::minmax(field.address, other.address);
    return high - low <= 2 * sizeof(uint64_t) && std::ranges::any_of(kernel_.parameters, [&](const MemoryObject& all) {
             return low >= all.address && high < all.address + all.size;
           });
  }

  bool is_tested_for_zero(Register reg) const {
    return std::ranges::any_of(uses_by(Op::kCompare, reg),
                               [&](const Use& test) { return constant_in(test.other) == 0; });
  }

  Fields increments_in(Register dividend, const Fields& multipliers, int length = 0) const {
    const Instruction* sum = only_definition(dividend);
    if (sum == nullptr || sum->op != Op::kAdd || length > 2) return {};
    for (const Register term : sum->inputs) {
      Fields fields = fields_in(term);
      if (fields.empty()) fields = increments_in(term, multipliers, length + 1);
      if (!fields.empty() && fields[0].address > multipliers[0].address && is_beside(fields[0], multipliers[0]))
        return fields;
    }
    return {};
  }

  /// x >> shift beside x & (divisor - 1).
  void find_power_of_two(const Instruction& shift) {
    const Fields amounts = fields_in(shift.inputs[1]);
    if (amounts.size() != 1) return;
    for (const Use& remainder : uses_by(Op::kAnd, shift.inputs[0])) {
      const Instruction* mask = only_definition(remainder.other);
      if (mask == nullptr || mask->op != Op::kAdd || (constant_in(mask->inputs[1]).value_or(0) & ~0U) != ~0U) continue;
      const Fields divisors = fields_in(mask->inputs[0]);
      if (divisors.size() == 1 && is_beside(divisors[0], amounts[0]))
        roles_.dividers.push_back({Scheme::kPowerOfTwo, shift.type.bits, divisors[0], {{Part::kShift, amounts[0]}}});
    }
  }

  /// The registers that `reg` is made from by the instructions that `passes` accepts, as far as a load defines them.
  std::set<Register> loaded_sources(Register reg, bool (*passes)(const RoleFinder&, const Instruction&)) const {
    constexpr size_t kMostSteps = 64;
    std::set<Register> seen{reg};
    std::set<Register> sources;
    for (std::vector<Register> open{reg}; !open.empty() && seen.size() < kMostSteps;) {
      const Register next = open.back();
      open.pop_back();
      for (const Pc pc : data_.definitions(next)) {
        const Instruction& step = kernel_.code[pc];
        if (step.op == Op::kLoad) sources.insert(next);
        if (!passes(*this, step)) continue;
        for (const Register input : step.inputs) {
          if (input != kNone && seen.insert(input).second) open.push_back(input);
        }
      }
    }
    return sources;
  }

  static bool keeps_entry(const RoleFinder& finder, const Instruction& step) {
    const bool nudges = (step.op == Op::kAdd || step.op == Op::kAnd) && finder.constant_in(step.inputs[1]);
    return keeps_value(step) || nudges || step.op == Op::kSelect || step.sync == SyncOp::kShuffle;
  }

  static bool keeps_base(const RoleFinder&, const Instruction& step) {
    return step.op == Op::kMove || step.op == Op::kAdd || step.op == Op::kFromGeneric || step.op == Op::kToGeneric;
  }

  std::set<Field> tables_read_by(const Instruction& load) const {
    std::set<Field> tables;
    if (load.op != Op::kLoad || !data_.is_global(load) || parameter_address(load)) return tables;
    for (const Register base : loaded_sources(load.inputs.front(), keeps_base)) {
      if (data_.is_pointer(base)) std::ranges::copy(fields_in(base), inserter(tables, tables.end()));
    }
    return tables;
  }

  /// For each table that `reg` may hold an entry of, the registers that such entries are loaded into.
  std::map<Field, std::set<Register>> entries_in(Register reg) const {
    std::map<Field, std::set<Register>> entries;
    for (const Register entry : loaded_sources(reg, keeps_entry)) {
      for (const Pc pc : data_.definitions(entry)) {
        for (const Field& table : tables_read_by(kernel_.code[pc])) entries[table].insert(entry);
      }
    }
    return entries;
  }

  void find_record_tables() {
    constexpr size_t kFewestFields = 4;
    std::map<Field, size_t> entries;
    for (const Instruction& step : kernel_.code) {
      if (step.op == Op::kBranch) entries.clear();
      for (const Field& table : tables_read_by(step)) {
        entries[table] += step.results.size();
        if (entries[table] >= kFewestFields) roles_.record_tables.insert(table);
      }
    }
  }

  void find_written_tables() {
    std::vector<Register> addresses;
    for (const Instruction& step : kernel_.code) {
      if (step.accesses_memory() && (step.op != Op::kLoad || step.has(Flag::kStrong)) && data_.is_global(step))
        addresses.push_back(step.inputs.front());
      if (step.sync == SyncOp::kBulkStore) addresses.push_back(step.input(Role::kDestination));
    }
    const std::vector<bool> parts =
        data_.spread_backward(addresses, [&](Pc pc) { return is_arithmetic(kernel_.code[pc].op); });
    for (Register reg = 0; reg < parts.size(); ++reg) {
      for (const Field& field : parts[reg] ? fields_in(reg) : Fields{}) {
        if (field.size == sizeof(uint64_t)) roles_.written_tables.insert(field);
      }
    }
  }

  void find_offset_table(const Instruction& relation) {
    if (constant_in(relation.inputs[0]) || constant_in(relation.inputs[1])) return;
    const auto left = entries_in(relation.inputs[0]);
    if (left.empty()) return;
    for (const auto& [table, right] : entries_in(relation.inputs[1])) {
      if (left.contains(table) && left.at(table) != right) roles_.offset_tables.insert(table);
    }
  }

  const Kernel& kernel_;
  const DataFlow& data_;
  ParameterRoles roles_;
};

}  // namespace

ParameterRoles find_parameter_roles(const Kernel& kernel, const DataFlow& data) {
  return RoleFinder(kernel, data).run();
}

std::optional<Field> field_in(const Kernel& kernel, const DataFlow& data, Register reg) {
  return RoleFinder(kernel, data).only_field_in(reg);
}

}  // namespace warplint::kernel
