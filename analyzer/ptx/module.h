// A PTX module as it is written: nothing here knows what an instruction does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace warplint::ptx {

enum class Space : uint8_t { kGeneric, kRegister, kParameter, kLocal, kShared, kGlobal, kConstant };

struct Operand {
  enum class Kind : uint8_t {
    kName,     ///< A register, variable or label, plus `value`.
    kInteger,  ///< `value`; also a float written as its bits.
    kFloat,    ///< `value` holds the bits of a double.
    kSink,     ///< `_`
    kVector,   ///< `{items}`
    kAddress,  ///< `[items]`
    kPair,     ///< `item|item`
    kList,     ///< `(items)`
  };

  Kind kind = Kind::kSink;
  std::string name;
  int64_t value = 0;
  bool negated = false;
  std::vector<Operand> items;
};

struct Instruction {
  std::string opcode;                   ///< "mbarrier"
  std::vector<std::string> qualifiers;  ///< "arrive", "shared::cta", "b64"
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  uint32_t scope = 0;
  uint32_t location = 0;  ///< Index into Module::locations.
  uint32_t line = 0;      ///< In the PTX text.
  size_t begin = 0;       ///< Byte offsets in the PTX text, from the guard to just past the semicolon.
  size_t end = 0;

  bool has(std::string_view qualifier) const { return std::ranges::find(qualifiers, qualifier) != qualifiers.end(); }

  std::string spelling() const {
    std::string text = opcode;
    for (const std::string& qualifier : qualifiers) text += "." + qualifier;
    return text;
  }
};

struct Variable {
  std::string name;
  Space space = Space::kRegister;
  std::string type;
  uint64_t element_size = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  uint32_t numbered = 0;  ///< `%r<5>` declares %r0 to %r4.
  bool is_array = false;
  bool is_extern = false;
  std::vector<Operand> initializer;  ///< One for each element.
};

struct Scope {
  uint32_t parent = 0;  ///< Scope 0, the function's own, is its own parent.
  std::vector<Variable> variables;
  std::map<std::string, uint32_t> labels;  ///< To an index into the body.
  std::map<std::string, std::vector<std::string>> branch_tables;
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::map<std::string, std::vector<uint32_t>> directives;  ///< "maxntid" to {384, 1, 1}.
  std::vector<Scope> scopes;
  std::vector<Instruction> body;
  uint32_t line = 0;
  size_t body_begin = 0;  ///< Byte offsets in the PTX text, of what lies between the braces.
  size_t body_end = 0;
};

/// A `.loc` directive. Location 0 stands for none.
struct Location {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t inlined_at = 0;

  auto operator<=>(const Location&) const = default;
};

struct Module {
  std::string target;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<uint32_t, std::string> files;
  std::vector<Location> locations{Location{}};
  size_t header_end = 0;  ///< The byte offset of what follows .version, .target and .address_size.
  std::unordered_map<std::string, size_t> variable_numbers;
  std::unordered_map<std::string, size_t> function_numbers;  ///< A definition wins over declarations.

  /// Null for a name that the module lacks.
  const Variable* variable_named(const std::string& name) const;
  const Function* function_named(const std::string& name) const;
};

/// The width of a type such as "b32" or "f16x2", or 0 if the word is no type.
unsigned type_bits(std::string_view type);

/// The space that a word such as "shared::cluster" names, if it names one.
std::optional<Space> space_named(std::string_view word);

}  // namespace warplint::ptx
