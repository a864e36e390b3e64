#include "analyzer/model/layout.h"

#include "analyzer/model/text.h"

namespace warplint {
namespace {

using Kind = TypeLayout::Kind;

bool is_scalar(const TypeLayout& type) { return type.kind != Kind::kRecord && type.kind != Kind::kArray; }

/// The leaf at `offset`, with a path and an offset relative to `type`.
std::optional<Leaf> descend(const TypeLayout& type, uint64_t offset, uint64_t preferred_size) {
  if (type.size != 0 && offset >= type.size) return std::nullopt;
  if (is_scalar(type)) return Leaf{"", 0, type.size, type.kind, &type};

  if (type.kind == Kind::kArray) {
    const TypeLayout& element = *type.members.front().type;
    if (element.size == 0) return std::nullopt;
    const uint64_t index = offset / element.size;
    std::optional<Leaf> leaf = descend(element, offset % element.size, preferred_size);
    if (!leaf) return std::nullopt;
    leaf->path = cat('[', index, ']', leaf->path);
    leaf->offset += index * element.size;
    return leaf;
  }

  std::optional<Leaf> best;
  for (const Variable& member : type.members) {
    if (offset < member.offset) continue;
    std::optional<Leaf> leaf = descend(*member.type, offset - member.offset, preferred_size);
    if (!leaf || (best && leaf->size != preferred_size)) continue;
    leaf->offset += member.offset;
    // The only field of a wrapper, such as a barrier class, says nothing that the wrapper's name does not.
    const bool wrapped = type.members.size() == 1 && leaf->path.empty();
    if (!member.name.empty() && !wrapped) leaf->path = cat('.', member.name, leaf->path);
    best = leaf;
    if (leaf->size == preferred_size) break;
  }
  return best;
}

/// Tuples keep their elements in base classes, which have no names: such elements are told apart by offset.
std::optional<Leaf> with_tuple_offset(const TypeLayout& type, uint64_t offset, uint64_t preferred_size) {
  std::optional<Leaf> leaf = descend(type, offset, preferred_size);
  if (!leaf) return std::nullopt;
  uint64_t first = leaf->offset;
  for (uint64_t before = leaf->offset; before-- > 0;) {
    const std::optional<Leaf> other = descend(type, before, preferred_size);
    if (!other) continue;
    if (other->path != leaf->path) break;
    before = first = other->offset;
  }
  if (first != leaf->offset) leaf->path += cat('+', leaf->offset - first);
  return leaf;
}

}  // namespace

std::optional<Leaf> leaf_at(const Variable& variable, uint64_t offset, uint64_t preferred_size) {
  if (!variable.type || offset < variable.offset) return std::nullopt;
  std::optional<Leaf> leaf = with_tuple_offset(*variable.type, offset - variable.offset, preferred_size);
  if (!leaf) return std::nullopt;
  leaf->path = variable.name + leaf->path;
  leaf->offset += variable.offset;
  return leaf;
}

}  // namespace warplint
