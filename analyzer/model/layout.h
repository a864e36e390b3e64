// The layout of source types, which turns a byte offset into a name such as "s.empty[2]".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace warplint {

struct TypeLayout;

struct Variable {
  std::string name;  ///< Empty for a base class or an anonymous member.
  uint64_t offset = 0;
  std::shared_ptr<const TypeLayout> type;
};

struct TypeLayout {
  enum class Kind : uint8_t { kInteger, kBoolean, kPointer, kFloat, kRecord, kArray };

  Kind kind = Kind::kInteger;
  uint64_t size = 0;              ///< 0 for an array of unknown length.
  std::vector<Variable> members;  ///< The fields of a record, or the one element type of an array.

  // Only the types of host code have these.
  std::shared_ptr<const TypeLayout> pointee;
  bool is_reference = false;
  bool points_to_constant = false;
  uint64_t range_start = 0;  ///< If not 0, it ends the range that starts at the pointer this many bytes ahead of it.
  std::optional<std::pair<int64_t, int64_t>> enumerators;  ///< The lowest and the highest.
};

/// A scalar inside a variable.
struct Leaf {
  std::string path;
  uint64_t offset = 0;
  uint64_t size = 0;
  TypeLayout::Kind kind = TypeLayout::Kind::kInteger;
  const TypeLayout* type = nullptr;
};

/// The scalar that covers `offset`. Among the members of a union, one of `preferred_size` wins.
std::optional<Leaf> leaf_at(const Variable& variable, uint64_t offset, uint64_t preferred_size);

}  // namespace warplint
