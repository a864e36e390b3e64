#include "runtime-verify/instrument/hook_writer.h"

#include <cstddef>
#include <utility>

namespace warplint::verify {

using ptx::Operand;

void HookWriter::open(const ptx::Instruction* instruction) {
  out_ << "{\n";
  line(".reg .pred %wl_runs, %wl_p, %wl_q, %wl_leads, %wl_logs, %wl_waits");
  line(".reg .b32 %wl_w<6>, %wl_t<5>, %wl_lanes");
  line(".reg .b64 %wl_a, %wl_b");
  scope_ = instruction != nullptr ? instruction->scope : 0;
  if (instruction != nullptr && instruction->guard) {
    line(instruction->guard->negated ? "not" : "mov", ".pred %wl_runs, ", instruction->guard->name);
  } else {
    line("setp.eq.u32 %wl_runs, 0, 0");
  }
}

std::string HookWriter::close() {
  out_ << "\t}";
  return std::exchange(out_, {}).str();
}

unsigned HookWriter::register_bits(const std::string& name) const {
  const auto declares = [&](const ptx::Variable& variable) {
    if (variable.numbered == 0) return variable.name == name;
    return name.starts_with(variable.name) && name.size() > variable.name.size() &&
           name.find_first_not_of("0123456789", variable.name.size()) == std::string::npos;
  };
  const auto bits = [](const ptx::Variable& variable) {
    return variable.space == ptx::Space::kRegister ? ptx::type_bits(variable.type) : 0;
  };
  for (uint32_t scope = scope_;; scope = function_.scopes[scope].parent) {
    const auto& variables = function_.scopes[scope].variables;
    if (const auto found = std::ranges::find_if(variables, declares); found != variables.end()) return bits(*found);
    if (scope == 0) break;
  }
  const auto parameter = std::ranges::find_if(function_.parameters, declares);
  return parameter != function_.parameters.end() ? bits(*parameter) : 0;
}

void HookWriter::load_value(std::string_view to, const Operand& operand) {
  const auto number = static_cast<uint32_t>(operand.value);
  if (operand.kind != Operand::Kind::kName) return line("mov.b32 ", to, ", ", number);
  const std::string& name = operand.name;
  const unsigned bits = register_bits(name);
  if (bits == 8) {
    line("cvt.u32.u8 ", to, ", ", name);
  } else if (bits == 16) {
    line("mov.b32 ", to, ", {", name, ", ", name, '}');
    line("and.b32 ", to, ", ", to, ", 0xffff");
  } else if (bits == 32 || (bits == 0 && name.starts_with('%'))) {
    line("mov.b32 ", to, ", ", name);
  } else {
    load_pointer({.kind = operand.kind, .name = name});
    line("cvt.u32.u64 ", to, ", %wl_b");
  }
  if (number != 0) line("add.u32 ", to, ", ", to, ", ", number);
}

void HookWriter::load_pointer(const Operand& operand) {
  if (operand.kind != Operand::Kind::kName) return line("mov.u64 %wl_b, ", operand.value);
  const unsigned bits = register_bits(operand.name);
  if (bits == 128) {
    line("mov.b128 {%wl_b, %wl_a}, ", operand.name);
  } else {
    line(bits == 32 ? "cvt.u64.u32" : bits == 64 ? "mov.b64" : "mov.u64", " %wl_b, ", operand.name);
  }
  if (operand.value != 0) line("add.s64 %wl_b, %wl_b, ", operand.value);
}

void HookWriter::load_word(const std::string& to, const Word& word) {
  switch (word.kind) {
    case Word::Kind::kValue:
      return load_value(to, word.operand);
    case Word::Kind::kGenericAddress:
      if (register_bits(word.operand.name) != 64) return load_value(to, word.operand);
      load_pointer(word.operand);
      line("cvta.to.shared", has_clusters() ? "::cluster" : "", ".u64 %wl_b, %wl_b");
      return line("cvt.u32.u64 ", to, ", %wl_b");
    case Word::Kind::kUpperHalf:
      load_pointer(word.operand);
      return line("mov.b64 {%wl_t0, ", to, "}, %wl_b");
    case Word::Kind::kMapFingerprint:
      line("mov.b32 ", to, ", 0");
      if (register_bits(word.operand.name) != 64) return;
      load_pointer(word.operand);
      line("setp.ne.and.u32 %wl_p, %wl_log, 0, %wl_runs");
      for (int i = 0; i < 4; ++i) line("mov.b32 %wl_t", i, ", 0");
      line("@%wl_p ld.u32 ", to, ", [%wl_b+", kMapFormatOffset, ']');
      line("@%wl_p ld.v4.u32 {%wl_t0, %wl_t1, %wl_t2, %wl_t3}, [%wl_b+", kMapBoxOffset, ']');
      line("and.b32 ", to, ", ", to, ", ", kMapFormatBits);
      for (int i = 0; i < 4; ++i) line("mad.lo.u32 ", to, ", ", to, ", ", kHashFactor, ", %wl_t", i);
  }
}

void HookWriter::point_at(std::string_view pointer, size_t config_field, std::string_view offset) {
  line("ld.const.u64 ", pointer, ", ", config(config_field));
  line("mad.wide.u32 ", pointer, ", ", offset, ", 1, ", pointer);
}

void HookWriter::point_at_status() { point_at("%wl_a", offsetof(Config, device_state), "%wl_status"); }

void HookWriter::elect_leader(std::string_view predicate, std::string_view lanes) {
  line("mov.u32 %wl_t0, %lanemask_lt");
  line("and.b32 %wl_t0, %wl_t0, ", lanes);
  line("setp.eq.and.u32 ", predicate, ", %wl_t0, 0, ", predicate);
}

}  // namespace warplint::verify
