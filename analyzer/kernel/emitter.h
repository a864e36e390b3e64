#pragma once

#include <initializer_list>
#include <map>
#include <string_view>

#include "analyzer/kernel/kernel.h"
#include "analyzer/ptx/module.h"

namespace warplint::kernel {

/// What a name in an operand stands for.
struct Binding {
  Register reg = kNone;
  Space space = Space::kRegister;  ///< For a variable, its space; `reg` is then the constant with its address.
};

/// What the decoders use to read one PTX instruction's operands and to append its operations to the kernel.
class Emitter {
 public:
  Emitter(Kernel& kernel, std::string file_name) : kernel_(kernel), file_name_(std::move(file_name)) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  virtual ~Emitter() = default;

  const ptx::Instruction& source() const { return *source_; }
  bool has(std::string_view qualifier) const { return source_->has(qualifier); }
  size_t operand_count() const { return source_->operands.size(); }
  const ptx::Operand& operand(size_t index) const;

  /// The types among the qualifiers, in order.
  std::vector<Type> types() const;
  /// The last type, or b32.
  Type type() const;
  /// The spaces among the qualifiers, in order.
  std::vector<Space> spaces() const;
  /// The mode that one of the qualifiers names, or kPlain.
  Mode mode(std::initializer_list<std::pair<std::string_view, Mode>> names) const;

  /// The register with the value of an operand. For an address, that is its first item.
  Register read(const ptx::Operand& operand, Type type = {Type::Kind::kUnsigned, 64});
  Register read(size_t index) { return read(operand(index), type()); }
  /// One register for each item of a vector, or else just one.
  std::vector<Register> read_each(const ptx::Operand& operand);
  std::vector<Register> written(const ptx::Operand& operand);
  /// Splits an address into a register and an offset, and finds its space.
  void read_address(const ptx::Operand& operand, Instruction& access);

  Register constant(uint64_t value);
  Register new_register(const RegisterInfo& info = {});
  Register carry_flag();
  unsigned bits_of(Register reg) const { return kernel_.registers[reg].bits; }

  Instruction& emit(Instruction instruction);
  /// Emits an operation into a new register, or into `result`.
  Register compute(Op op, Type type, std::vector<Register> inputs, Register result = kNone);
  void emit_unsupported(Approximation kind, std::string reason, bool only_if_executed = false);

  [[noreturn]] void fail(std::string_view problem) const;

 protected:
  /// Makes `instruction` the one that is read, and that emitted operations are placed at.
  void begin(const ptx::Instruction& instruction, uint32_t chain);
  /// Makes the operations emitted from now on conditional.
  void set_guard(Register guard, bool negated);
  Kernel& kernel() { return kernel_; }

  virtual std::optional<Binding> look_up(const std::string& name) = 0;
  /// Where `ld.param` through a register reads: a device function's parameters are kept in local memory.
  virtual Space parameter_space() const = 0;

 private:
  Register read_name(const ptx::Operand& operand, Type type);
  Register read_special(const std::string& name);

  Kernel& kernel_;
  std::string file_name_;
  const ptx::Instruction* source_ = nullptr;
  uint32_t chain_ = 0;
  Register guard_ = kNone;
  bool guard_negated_ = false;
  Register carry_ = kNone;
  std::map<uint64_t, Register> constants_;
};

void decode_sync(Emitter& emitter, const isa::Description& description);
/// A load, a store or an atomic.
void decode_access(Emitter& emitter);
void decode_multimem(Emitter& emitter);
void decode_map_edit(Emitter& emitter);
void decode_arithmetic(Emitter& emitter);
/// The integer instructions that work on parts of a register, or in more than its bits. Returns false, having emitted
/// nothing, for any other.
bool decode_subword(Emitter& emitter);
/// For results that are not computed.
void decode_opaque(Emitter& emitter);

}  // namespace warplint::kernel
