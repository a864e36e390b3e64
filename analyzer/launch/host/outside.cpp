#include "analyzer/launch/host/outside.h"

#include "analyzer/model/text.h"

namespace warplint::launch {
namespace {

using symbolic::constant;
using symbolic::Op;
using symbolic::Symbol;
using Kind = TypeLayout::Kind;

/// Later elements of an array share one symbol.
constexpr size_t kMostFields = 512;
constexpr unsigned kMisalignmentBits = 3;

bool is_scalar(const TypeLayout& type) { return type.kind != Kind::kRecord && type.kind != Kind::kArray; }

std::string name_of(const Outside::Object& object, int64_t element, const std::string& path) {
  if (object.name == "this" && path.starts_with('.')) return path.substr(1);
  if (!object.is_pointee && element == 0) return object.name + path;
  return element == 0 && path.starts_with('.') ? cat(object.name, "->", path.substr(1))
                                               : cat(object.name, '[', element, ']', path);
}

Symbol symbol_for(const TypeLayout& type) {
  Symbol symbol{.width = static_cast<uint8_t>(8 * type.size), .range = type.enumerators};
  if (type.range_start != 0) {
    symbol.width = 32;
  } else if (type.kind == Kind::kPointer) {
    symbol.type = Symbol::Type::kPointer;
    symbol.width = !type.pointee || is_scalar(*type.pointee) || type.pointee->size <= 2 ? kMisalignmentBits : 1;
  } else if (type.kind == Kind::kBoolean) {
    symbol.type = Symbol::Type::kBoolean;
    symbol.width = 1;
  } else if (type.kind == Kind::kFloat && type.size >= sizeof(float)) {
    symbol.type = Symbol::Type::kFloat;
    symbol.initial = compute(Op::kRealFromSigned, symbol.width, 8, 1, 0, 0);
  } else if (type.enumerators) {
    symbol.initial =
        symbolic::truncated(std::clamp<int64_t>(0, type.enumerators->first, type.enumerators->second), symbol.width);
  }
  return symbol;
}

}  // namespace

std::optional<Outside::Fields> Outside::field_at(ObjectId id, int64_t offset) const {
  const std::map<int64_t, Field>& fields = objects_[id - kFirstOutsideObject].fields;
  const auto above = fields.upper_bound(offset);
  if (above == fields.begin() || offset >= std::prev(above)->first + std::prev(above)->second.size) return std::nullopt;
  return std::prev(above);
}

Outside::Fields Outside::add_field(ObjectId id, int64_t offset, unsigned bytes, bool is_pointer,
                                   symbolic::Terms& terms) {
  const auto fields = [&]() -> std::map<int64_t, Field>& { return objects_[id - kFirstOutsideObject].fields; };
  const Object owner = (*this)[id];
  const int64_t stride = owner.type && owner.type->size != 0 ? owner.type->size : 0;
  const int64_t element = stride != 0 ? offset / stride : offset / bytes;
  const int64_t within = stride != 0 ? offset % stride : 0;
  std::optional<Leaf> leaf = stride != 0 && offset >= 0 ? leaf_at({"", 0, owner.type}, within, bytes) : std::nullopt;
  if (leaf && (leaf->size > sizeof(uint64_t) || field_at(id, offset - within + leaf->offset))) leaf.reset();
  const TypeLayout as_read{.kind = is_pointer && bytes == sizeof(uint64_t) ? Kind::kPointer : Kind::kInteger,
                           .size = std::min<uint64_t>(bytes, sizeof(uint64_t))};
  const TypeLayout& type = leaf ? *leaf->type : as_read;
  const int64_t start = leaf ? offset - within + leaf->offset : offset;
  Field field{.size = static_cast<uint32_t>(type.size), .range_start = type.range_start};
  if (!leaf) {
    // A bit field or padding ends where the next member starts.
    for (uint32_t size = field.size; size-- > 1;) {
      if (field_at(id, offset + size) || (stride != 0 && leaf_at({"", 0, owner.type}, within + size, 0)))
        field.size = size;
    }
  }

  Symbol symbol = symbol_for(type);
  symbol.name = name_of(owner, element, leaf ? leaf->path : within != 0 ? cat('+', within) : "");
  const bool is_part = owner.is_pointee || (leaf && !leaf->path.empty());
  symbol.source = owner.source == Symbol::Source::kArgument && is_part ? Symbol::Source::kField : owner.source;
  if (owner.initial) symbol.initial = symbolic::truncated(*owner.initial, symbol.width);
  if (type.kind == Kind::kPointer) {
    field.element_size = type.pointee && type.pointee->size != 0 ? type.pointee->size : sizeof(uint32_t);
    if (type.range_start != 0) symbol.name = symbol.name.substr(0, symbol.name.find("._M_")) + ".size()";
    if (type.range_start == 0) {
      field.pointee =
          object(mixed(id, start), [&] { return Object{symbol.name, type.pointee, owner.source, !type.is_reference}; });
    }
  }
  if (fields().size() >= kMostFields && type.kind == Kind::kInteger && fields().rbegin()->second.pointee == kNone) {
    field.symbol = fields().rbegin()->second.symbol;
  } else if (!type.is_reference) {
    field.symbol = terms.add_symbol(std::move(symbol));
  }
  return fields().insert_or_assign(start, field).first;
}

Word Outside::word_of(ObjectId id, Fields found, symbolic::Terms& terms, const symbolic::Assignment& values) {
  const auto [start, field] = *found;
  const Word base = constant(field.pointee != kNone ? address_of(field.pointee) : 0, 64);
  if (field.symbol == kNone) return terms.resize(base, 8 * field.size);
  const Word symbol = terms.word_of(field.symbol, terms.value_of(field.symbol, values));
  if (field.element_size == 0) return terms.resize(symbol, 8 * field.size);
  const Word steps = terms.apply(Op::kMultiply, terms.resize(symbol, 64), constant(field.element_size, 64));
  if (field.range_start != 0)
    return terms.apply(Op::kAdd, read(id, start - field.range_start, sizeof(uint64_t), true, terms, values), steps);
  const Word moved = terms.apply(Op::kAdd, steps, constant(base.value - field.element_size, 64));
  return terms.select(terms.is_nonzero(symbol), symbol.width == 1 ? base : moved, {});
}

Word Outside::read(ObjectId id, int64_t offset, unsigned bytes, bool is_pointer, symbolic::Terms& terms,
                   const symbolic::Assignment& values) {
  const std::optional<Fields> known = field_at(id, offset);
  const auto field = known ? *known : add_field(id, offset, bytes, is_pointer, terms);
  const unsigned skipped = offset - field->first;
  const unsigned taken = std::min(bytes, field->second.size - skipped);
  const Word first = terms.extract(word_of(id, field, terms, values), 8 * skipped, 8 * taken);
  return taken == bytes ? first : terms.concat(first, read(id, offset + taken, bytes - taken, false, terms, values));
}

bool Outside::was_read(ObjectId id, int64_t offset, unsigned bytes) const {
  for (unsigned byte = 0; byte < bytes; ++byte) {
    if (!has(id) || !field_at(id, offset + byte)) return false;
  }
  return true;
}

std::set<symbolic::SymbolId> Outside::symbols_in(ObjectId id, int64_t offset, int64_t bytes) const {
  std::set<symbolic::SymbolId> symbols;
  if (!has(id)) return symbols;
  for (const auto& [start, field] : objects_[id - kFirstOutsideObject].fields) {
    if (start < offset + bytes && offset < start + field.size && field.symbol != kNone) symbols.insert(field.symbol);
  }
  return symbols;
}

}  // namespace warplint::launch
