#include "analyzer/kernel/build.h"

#include <deque>
#include <set>
#include <span>
#include <unordered_map>

#include "analyzer/kernel/calls.h"
#include "analyzer/kernel/chain_table.h"
#include "analyzer/kernel/emitter.h"
#include "analyzer/kernel/memory_plan.h"
#include "analyzer/kernel/scope_names.h"
#include "analyzer/kernel/sites.h"
#include "analyzer/model/text.h"

namespace warplint::kernel {
namespace {

constexpr size_t kMostRegisters = 4'000'000;

struct TooManyRegisters : std::exception {};

std::string more_than(size_t most, std::string_view things) {
  return cat("it has more than ", most, ' ', things, " once its calls are inlined");
}

/// One inlined copy of a function.
struct Frame {
  const ptx::Function* function = nullptr;
  uint32_t call_chain = 0;
  uint32_t scope = 0;
  std::vector<std::unordered_map<std::string, Binding>> bindings;  ///< By scope.
  std::vector<Pc> starts;                                          ///< By instruction of the body.
  std::vector<Pc> branches;                                        ///< Their targets are still indices into the body.
};

std::optional<Dim3> dim_directive(const ptx::Function& function, const char* name) {
  const auto found = function.directives.find(name);
  if (found == function.directives.end() || found->second.empty()) return std::nullopt;
  Dim3 dim = kUnitDim;
  std::copy_n(found->second.begin(), std::min(found->second.size(), dim.size()), dim.begin());
  return dim;
}

class Builder : public Emitter {
 public:
  Builder(const ptx::Module& module, const Unit& unit, Kernel& kernel)
      : Emitter(kernel, unit.ptx_name), module_(module), chains_(module, unit, kernel), memory_(kernel, *this) {}

  /// With an `obstacle`, the kernel has its parameters and no body.
  void build(const ptx::Function& entry, const std::string& obstacle) {
    std::vector<Binding> parameters;
    parameters.reserve(entry.parameters.size());
    for (const ptx::Variable& parameter : entry.parameters) parameters.push_back(memory_.place_parameter(parameter));
    if (obstacle.empty()) {
      inline_function(entry, parameters, {}, 0);
    } else {
      if (!entry.body.empty()) begin(entry.body.front(), chains_.of(entry.body.front(), 0));
      emit_unsupported(Approximation::kKernelSize, obstacle);
    }
    for (const Pc exit : exits_) kernel().code[exit].targets = {here()};
    set_guard(kNone, false);
    emit({.op = Op::kExit});
    memory_.finish();
  }

 private:
  Pc here() { return kernel().code.size(); }
  Frame& frame() { return frames_.back(); }

  Space parameter_space() const override { return frames_.size() == 1 ? Space::kParameter : Space::kLocal; }

  std::optional<Binding> look_up(const std::string& name) override {
    for (uint32_t scope = frame().scope;; scope = frame().function->scopes[scope].parent) {
      std::unordered_map<std::string, Binding>& bindings = frame().bindings[scope];
      if (const auto found = bindings.find(name); found != bindings.end()) return found->second;
      // The parts of a vector register, such as "v.x", are registers of their own.
      if (const ptx::Variable* variable = names_.variable_in(frame().function->scopes[scope], name))
        return bindings[name] = bind(*variable);
      if (scope == 0) break;
    }
    if (const ptx::Variable* variable = module_.variable_named(name)) return memory_.place(*variable);
    if (module_.function_named(name) != nullptr)
      return Binding{constant(std::hash<std::string>{}(name)), Space::kGlobal};
    return std::nullopt;
  }

  Binding bind(const ptx::Variable& variable) {
    if (variable.space != Space::kRegister) return memory_.place(variable);
    return {new_register({.bits = static_cast<uint8_t>(std::min(ptx::type_bits(variable.type), 64U))})};
  }

  void inline_function(const ptx::Function& function, const std::vector<Binding>& arguments,
                       const std::vector<Binding>& results, uint32_t call_chain) {
    frames_.push_back({.function = &function, .call_chain = call_chain});
    calls_.push_back(&function);
    frame().bindings.resize(function.scopes.size());
    for (size_t i = 0; i < arguments.size(); ++i) frame().bindings[0][function.parameters[i].name] = arguments[i];
    for (size_t i = 0; i < results.size(); ++i) frame().bindings[0][function.results[i].name] = results[i];
    for (const ptx::Instruction& instruction : function.body) {
      frame().starts.push_back(here());
      frame().scope = instruction.scope;
      translate(instruction);
      if (kernel().registers.size() > kMostRegisters) throw TooManyRegisters();
    }
    frame().starts.push_back(here());
    for (const Pc branch : frame().branches) {
      for (Pc& target : kernel().code[branch].targets) target = frame().starts[target];
    }
    calls_.pop_back();
    frames_.pop_back();
  }

  void translate(const ptx::Instruction& instruction) {
    begin(instruction, chains_.of(instruction, frame().call_chain));
    const isa::Description description = isa::describe(instruction);
    const std::string& opcode = instruction.opcode;
    const bool is_jump = opcode == "bra" || opcode == "ret" || opcode == "exit";
    // Only plain operations keep a guard. All else is branched around, so that lanes part in one way only.
    Pc skip = kNone;
    if (instruction.guard) {
      const Register guard = read(ptx::Operand{.kind = ptx::Operand::Kind::kName, .name = instruction.guard->name});
      if (description.op != SyncOp::kNone || (description.effect == isa::Effect::kControl && !is_jump)) {
        skip = here();
        emit({.op = Op::kBranch, .guard_negated = !instruction.guard->negated, .guard = guard});
      } else {
        set_guard(guard, instruction.guard->negated);
      }
    }
    decode(description);
    if (skip != kNone) kernel().code[skip].targets = {here()};
  }

  void decode(const isa::Description& description) {
    switch (description.effect) {
      case isa::Effect::kGap:
        if (source().opcode == kTooLargeOpcode)
          return emit_unsupported(Approximation::kKernelSize, more_than(kMostInstructions, "instructions"));
        return emit_unsupported(Approximation::kInstruction, description.gap);
      case isa::Effect::kSync:
        return decode_sync(*this, description);
      case isa::Effect::kLoad:
      case isa::Effect::kStore:
      case isa::Effect::kAtomic:
        return decode_access(*this);
      case isa::Effect::kMapEdit:
        return decode_map_edit(*this);
      case isa::Effect::kGlobalRead:
        return source().opcode == "multimem" ? decode_multimem(*this) : decode_opaque(*this);
      case isa::Effect::kGlobalWrite:
        if (source().opcode == "multimem") return decode_multimem(*this);
        emit({.op = Op::kStore, .space = Space::kGlobal, .inputs = {constant(0)}});
        return;
      case isa::Effect::kArithmetic:
        return decode_arithmetic(*this);
      case isa::Effect::kControl:
        return translate_control();
      case isa::Effect::kHint:
        return;
    }
  }

  void translate_control() {
    const std::string& opcode = source().opcode;
    if (opcode == "call") return translate_call();
    if (opcode != "trap" && opcode != "brkpt") return translate_jump();
    emit({.op = opcode == "trap" ? Op::kTrap : Op::kBreakpoint});
  }

  template <typename Value>
  const Value& find_label(std::map<std::string, Value> ptx::Scope::* table, const std::string& label) {
    for (uint32_t index = frame().scope;;) {
      const ptx::Scope& scope = frame().function->scopes[index];
      if (const auto found = (scope.*table).find(label); found != (scope.*table).end()) return found->second;
      if (index == 0) fail(cat("jumps to '", label, "', which is not defined"));
      index = scope.parent;
    }
  }

  void jump_to(Pc index_in_body) {
    frame().branches.push_back(here());
    emit({.op = Op::kBranch, .targets = {index_in_body}});
  }

  void translate_jump() {
    const std::string& opcode = source().opcode;
    if (opcode == "bra") return jump_to(find_label(&ptx::Scope::labels, operand(0).name));
    if (opcode == "ret") return jump_to(frame().function->body.size());
    if (opcode == "brx") return jump_by_index(read(0), find_label(&ptx::Scope::branch_tables, operand(1).name), 0);
    exits_.push_back(here());
    emit({.op = Op::kBranch});
  }

  /// As a binary search, whose comparisons lead the search to each case.
  void jump_by_index(Register index, std::span<const std::string> labels, uint64_t first) {
    if (labels.size() == 1) return jump_to(find_label(&ptx::Scope::labels, labels.front()));
    const size_t half = labels.size() / 2;
    const Register is_low = new_register({.bits = 1});
    emit({.op = Op::kCompare,
          .mode = Mode::kLess,
          .type = {.bits = 32},
          .results = {is_low},
          .inputs = {index, constant(first + half)}});
    const Pc skip = here();
    emit({.op = Op::kBranch, .guard_negated = true, .guard = is_low});
    jump_by_index(index, labels.first(half), first);
    kernel().code[skip].targets = {here()};
    jump_by_index(index, labels.subspan(half), first + half);
  }

  std::vector<Binding> bind_list(size_t index) {
    std::vector<Binding> bindings;
    if (index >= operand_count()) return bindings;
    const ptx::Operand& list = operand(index);
    for (const ptx::Operand& item : list.kind == ptx::Operand::Kind::kList ? list.items : std::vector{list}) {
      const std::optional<Binding> named = item.kind == ptx::Operand::Kind::kName ? look_up(item.name) : std::nullopt;
      bindings.push_back(named ? *named : Binding{read(item)});
    }
    return bindings;
  }

  void translate_call() {
    const size_t name_index = callee_operand(source());
    const ptx::Function* found = module_.function_named(operand(name_index).name);
    if (found == nullptr) return emit_unsupported(Approximation::kCall, "it makes an indirect call");
    const ptx::Function& callee = *found;
    if (!callee.is_defined) return translate_external_call(callee.name);

    const std::vector<Binding> results = name_index == 1 ? bind_list(0) : std::vector<Binding>{};
    std::vector<Binding> arguments = bind_list(name_index + 1);
    if (arguments.size() != callee.parameters.size() || results.size() != callee.results.size()) {
      fail(cat("does not match the parameters of '", callee.name, "'"));
    }
    if (!may_inline(calls_, callee))
      return emit_unsupported(Approximation::kCall, "its calls recurse or nest too deeply", true);
    for (Binding& argument : arguments) {
      if (argument.space == Space::kRegister) argument.reg = compute(Op::kMove, {.bits = 64}, {argument.reg});
    }
    inline_function(callee, arguments, results, chains_.of(source(), frame().call_chain));
  }

  void translate_external_call(const std::string& name) {
    static const std::set<std::string_view> kHarmless{"vprintf", "malloc", "free"};
    if (name == "__assertfail") {
      emit({.op = Op::kTrap});
    } else if (!kHarmless.contains(name)) {
      emit_unsupported(Approximation::kCall, cat("it calls '", name, "', which is defined in another file"));
    }
  }

  const ptx::Module& module_;
  ScopeNames names_;
  ChainTable chains_;
  CallStack calls_;
  MemoryPlan memory_;
  std::deque<Frame> frames_;
  std::vector<Pc> exits_;
};

Kernel translate_kernel(const ptx::Module& module, const ptx::Function& entry, const Unit& unit) {
  const auto build = [&](const std::string& obstacle) {
    Kernel kernel{.symbol = entry.name};
    Builder(module, unit, kernel).build(entry, obstacle);
    return kernel;
  };
  if (is_too_large(module, entry)) return build(more_than(kMostInstructions, "instructions"));
  try {
    return build("");
  } catch (const TooManyRegisters&) {
    return build(more_than(kMostRegisters, "registers"));
  }
}

}  // namespace

Kernel build_kernel(const ptx::Module& module, const ptx::Function& entry, const Unit& unit) {
  Kernel kernel = translate_kernel(module, entry, unit);
  assign_sites(kernel);

  kernel.required_block = dim_directive(entry, "reqntid");
  kernel.largest_block = dim_directive(entry, "maxntid");
  kernel.required_cluster = dim_directive(entry, "reqnctapercluster");
  if (const auto blocks = dim_directive(entry, "minnctapersm")) kernel.fewest_blocks_per_sm = blocks->front();
  if (const auto registers = dim_directive(entry, "maxnreg")) kernel.register_limit = registers->front();

  const auto placed = std::ranges::find_if(kernel.chains, [](const InlineChain& chain) { return !chain.empty(); });
  kernel.place = placed != kernel.chains.end() ? placed->back() : SourcePlace{unit.ptx_name, entry.line, 0};
  return kernel;
}

}  // namespace warplint::kernel
