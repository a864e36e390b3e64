#include "analyzer/kernel/emitter.h"

#include <bit>
#include <utility>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::kernel {
namespace {

using Kind = ptx::Operand::Kind;

constexpr Type kAddressType{Type::Kind::kUnsigned, 64};

Type type_named(std::string_view word, unsigned bits) {
  Type type{Type::Kind::kOther, static_cast<uint8_t>(bits)};
  if (word == "f32" || word == "f64") {
    type.kind = Type::Kind::kFloat;
  } else if (word == "pred" || word.substr(1) == std::to_string(bits)) {
    if (word[0] != 'f') type.kind = word[0] == 's' ? Type::Kind::kSigned : Type::Kind::kUnsigned;
  }
  return type;
}

std::optional<Special> special_named(std::string_view name) {
  using enum Special;
  static const std::map<std::string_view, Special> kNames{{"%tid", kThreadIndex},
                                                          {"%ntid", kBlockSize},
                                                          {"%ctaid", kBlockIndex},
                                                          {"%nctaid", kGridSize},
                                                          {"%clusterid", kClusterIndex},
                                                          {"%nclusterid", kClusterCount},
                                                          {"%cluster_ctaid", kIndexInCluster},
                                                          {"%cluster_nctaid", kClusterSize},
                                                          {"%cluster_ctarank", kRank},
                                                          {"%cluster_nctarank", kRankCount},
                                                          {"%laneid", kLane},
                                                          {"%warpid", kWarp},
                                                          {"%lanemask_eq", kLanesEqual},
                                                          {"%lanemask_lt", kLanesBelow},
                                                          {"%lanemask_le", kLanesBelowOrEqual},
                                                          {"%lanemask_gt", kLanesAbove},
                                                          {"%lanemask_ge", kLanesAboveOrEqual},
                                                          {"%envreg1", kGridWorkspace},
                                                          {"%envreg2", kGridWorkspace},
                                                          {"%dynamic_smem_size", kDynamicSharedSize},
                                                          {"%total_smem_size", kTotalSharedSize},
                                                          {"%aggr_smem_size", kTotalSharedSize}};
  if (const auto found = kNames.find(name); found != kNames.end()) return found->second;
  if (name.starts_with("%clock") || name.starts_with("%globaltimer")) return kClock;
  for (const char* prefix :
       {"%smid", "%nsmid", "%nwarpid", "%gridid", "%envreg", "%pm", "%reserved_smem", "%is_explicit_cluster",
        "%current_graph_exec", "%perctamemory", "%locality_domain", "%nlocality_domain"}) {
    if (name.starts_with(prefix)) return kEnvironment;
  }
  return std::nullopt;
}

}  // namespace

void Emitter::begin(const ptx::Instruction& instruction, uint32_t chain) {
  source_ = &instruction;
  chain_ = chain;
  set_guard(kNone, false);
}

void Emitter::set_guard(Register guard, bool negated) {
  guard_ = guard;
  guard_negated_ = negated;
}

void Emitter::fail(std::string_view problem) const {
  throw InputError(cat(file_name_, ':', source_->line, ": broken PTX: '", source_->spelling(), "' ", problem));
}

const ptx::Operand& Emitter::operand(size_t index) const {
  if (index >= operand_count()) fail(cat("needs more than ", counted(operand_count(), "operand")));
  return source_->operands[index];
}

std::vector<Type> Emitter::types() const {
  std::vector<Type> found;
  for (const std::string& word : source_->qualifiers) {
    if (const unsigned bits = ptx::type_bits(word)) found.push_back(type_named(word, bits));
  }
  return found;
}

Type Emitter::type() const {
  const std::vector<Type> all = types();
  return all.empty() ? Type{} : all.back();
}

std::vector<Space> Emitter::spaces() const {
  std::vector<Space> found;
  for (const std::string& word : source_->qualifiers) {
    if (const std::optional<Space> space = ptx::space_named(word)) found.push_back(*space);
  }
  return found;
}

Mode Emitter::mode(std::initializer_list<std::pair<std::string_view, Mode>> names) const {
  for (const auto& [name, value] : names) {
    if (has(name)) return value;
  }
  return Mode::kPlain;
}

Register Emitter::new_register(const RegisterInfo& info) {
  kernel_.registers.push_back(info);
  return kernel_.registers.size() - 1;
}

Register Emitter::constant(uint64_t value) {
  const auto [entry, is_new] = constants_.try_emplace(value);
  if (is_new) entry->second = new_register({.is_constant = true, .value = value});
  return entry->second;
}

Register Emitter::carry_flag() {
  if (carry_ == kNone) carry_ = new_register();
  return carry_;
}

Register Emitter::read(const ptx::Operand& operand, Type type) {
  switch (operand.kind) {
    case Kind::kInteger:
      return constant(operand.value);
    case Kind::kFloat:
      if (type.bits == 64) return constant(operand.value);
      return constant(std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(operand.value))));
    case Kind::kName:
      return read_name(operand, type);
    case Kind::kSink:
      return constant(0);
    default:
      if (operand.items.empty()) fail("has an empty operand");
      return read(operand.items.front(), operand.kind == Kind::kAddress ? kAddressType : type);
  }
}

Register Emitter::read_name(const ptx::Operand& operand, Type type) {
  const std::optional<Binding> binding = look_up(operand.name);
  Register value = binding ? binding->reg : read_special(operand.name);
  if (operand.negated) {
    const bool is_predicate = bits_of(value) == 1;
    value = is_predicate ? compute(Op::kNot, {.bits = 1}, {value}) : compute(Op::kNegate, type, {value});
  }
  return operand.value != 0 ? compute(Op::kAdd, kAddressType, {value, constant(operand.value)}) : value;
}

Register Emitter::read_special(const std::string& name) {
  const size_t dot = name.find('.');
  const std::optional<Special> special = special_named(std::string_view(name).substr(0, dot));
  if (!special) fail(cat("uses '", name, "', which is not declared"));
  const size_t half = name == "%envreg2" ? 1 : 0;
  const size_t axis = dot == std::string::npos ? half : std::string_view("xyz").find(name.back());
  if (axis == std::string::npos) return constant(0);
  return emit({.op = Op::kSpecial,
               .results = {new_register()},
               .detail = SpecialRead{*special, static_cast<uint8_t>(axis)}})
      .results.front();
}

std::vector<Register> Emitter::read_each(const ptx::Operand& operand) {
  if (operand.kind != Kind::kVector && operand.kind != Kind::kList) return {read(operand, type())};
  if (operand.items.empty()) fail("has an empty operand");
  std::vector<Register> values;
  values.reserve(operand.items.size());
  for (const ptx::Operand& item : operand.items) values.push_back(read(item, type()));
  return values;
}

std::vector<Register> Emitter::written(const ptx::Operand& operand) {
  if (operand.kind == Kind::kSink) return {kNone};
  if (operand.kind == Kind::kName) {
    const std::optional<Binding> binding = look_up(operand.name);
    if (!binding || kernel_.registers[binding->reg].is_constant)
      fail(cat("writes '", operand.name, "', which is no register"));
    return {binding->reg};
  }
  if (operand.items.empty() || operand.kind == Kind::kAddress) fail("writes something that is no register");
  std::vector<Register> registers;
  for (const ptx::Operand& item : operand.items) std::ranges::copy(written(item), back_inserter(registers));
  return registers;
}

void Emitter::read_address(const ptx::Operand& operand, Instruction& access) {
  if (operand.kind != Kind::kAddress) fail("needs an address in brackets");
  const std::vector<Space> named = spaces();
  access.space = named.empty() ? Space::kGeneric : named.front();
  if (access.space == Space::kParameter) access.space = parameter_space();

  ptx::Operand base = operand.items.front();
  if (base.kind == Kind::kName) {
    access.offset = std::exchange(base.value, 0);
    const std::optional<Binding> binding = look_up(base.name);
    if (binding && binding->space != Space::kRegister) access.space = binding->space;
  }
  if (access.space == Space::kConstant) access.space = Space::kGlobal;
  access.inputs = {read(base)};
}

Instruction& Emitter::emit(Instruction instruction) {
  instruction.chain = chain_;
  if (instruction.guard == kNone) {
    instruction.guard = guard_;
    instruction.guard_negated = guard_negated_;
  }
  return kernel_.code.emplace_back(std::move(instruction));
}

Register Emitter::compute(Op op, Type type, std::vector<Register> inputs, Register result) {
  if (result == kNone) result = new_register();
  emit({.op = op, .type = type, .results = {result}, .inputs = std::move(inputs)});
  return result;
}

void Emitter::emit_unsupported(Approximation kind, std::string reason, bool only_if_executed) {
  kernel_.unsupported.push_back({kind, std::move(reason), static_cast<Pc>(kernel_.code.size()), only_if_executed});
  emit({.op = Op::kUnsupported, .detail = UnsupportedIndex{static_cast<uint32_t>(kernel_.unsupported.size() - 1)}});
}

}  // namespace warplint::kernel
