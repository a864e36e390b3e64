// Translates the instructions that do not end a block.
#pragma once

#include "analyzer/frontend/host/host_module.h"

namespace llvm {
class IntrinsicInst;
}

namespace warplint::frontend::host {

using ObjectIds = llvm::DenseMap<const llvm::GlobalObject*, launch::ObjectId>;

SourcePlace place_of(const llvm::DebugLoc& location);

/// Adds the scalars of a constant that are not 0, with their offsets.
void add_contents(const llvm::Constant& constant, uint64_t offset, const llvm::DataLayout& layout, const ObjectIds& ids,
                  std::vector<std::pair<uint64_t, launch::Word>>& contents);

class OperationWriter {
 public:
  using Slot = launch::Slot;

  /// Writes what happens on entry.
  OperationWriter(const llvm::Function& function, const HostModule& host, const ObjectIds& ids, launch::Function& into);

  void add(const llvm::Instruction& instruction, bool launch_follows);
  void emit(launch::Operation operation);

  /// The first of a value's.
  Slot slot(const llvm::Value& value);
  uint32_t slot_count(const llvm::Value& value) const { return scalars_of(*value.getType(), layout_).size(); }
  Slot compute(symbolic::Op op, unsigned width, Slot a, Slot b = 0, Slot c = 0);
  Slot resize(Slot source, unsigned width, bool is_signed = false);
  void move(Slot target, Slot source);

  bool is_in_loop = false;

 private:
  Slot constant(symbolic::Bits value, unsigned width);
  unsigned width_of(Slot slot) const { return into_.slots[slot].width; }
  Slot binary(symbolic::Op op, Slot a, Slot b) { return compute(op, width_of(a), a, b); }
  Slot negation(Slot truth) { return binary(symbolic::Op::kXor, truth, constant(1, 1)); }
  Slot select(Slot truth, Slot a, Slot b) { return compute(symbolic::Op::kSelect, width_of(a), truth, a, b); }
  Slot displaced(Slot address, uint64_t offset);
  Slot load(Slot address, const launch::Scalar& scalar);
  void store(Slot address, Slot value) { emit({.kind = launch::Operation::Kind::kStore, .inputs = {address, value}}); }
  void call_primitive(std::string_view name, std::vector<Slot> arguments);
  /// Makes `source` the value of a part of an instruction.
  void define(const llvm::Instruction& instruction, Slot source, uint32_t part = 0);

  /// These give nothing for what is not modelled.
  std::optional<Slot> scalar_result(const llvm::Instruction& instruction);
  std::optional<Slot> conversion(const llvm::Instruction& instruction);
  std::optional<Slot> intrinsic_result(const llvm::IntrinsicInst& call);
  Slot comparison(const llvm::CmpInst& instruction);
  Slot element_address(const llvm::Instruction& instruction);

  /// These return whether they have translated the instruction.
  bool add_access(const llvm::Instruction& instruction);
  bool add_aggregate(const llvm::Instruction& instruction);
  bool add_intrinsic(const llvm::IntrinsicInst& call);
  void add_call(const llvm::CallBase& call, bool launch_follows);

  const HostModule& host_;
  const ObjectIds& ids_;
  const llvm::DataLayout& layout_;
  launch::Function& into_;
  llvm::DenseMap<const llvm::Value*, Slot> slots_;
  Slot first_temporary_ = 0;  ///< Of the present instruction.
};

}  // namespace warplint::frontend::host
