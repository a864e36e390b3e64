#include "analyzer/launch/host/run.h"

#include "analyzer/model/text.h"

namespace warplint::launch {
namespace {

using symbolic::constant;
using symbolic::kNoTerm;
using symbolic::Op;

constexpr uint64_t kMostSteps = 3'000'000;
constexpr size_t kLongestText = 4096;

}  // namespace

Run::Run(World& its_world, uint32_t its_entry, const symbolic::Assignment& its_values)
    : world(its_world), code(*world.code), terms(world.terms), entry(code.entries[its_entry]), values(its_values) {}

bool Run::decide(const Word& truth, uint64_t place, Condition::Kind kind, bool is_in_loop) {
  const bool holds = truth.value != 0;
  if (truth.term == kNoTerm) return holds;
  const symbolic::Term seen = terms.as_seen(truth);
  const Condition made{seen, kind, is_in_loop || frames.back().is_in_loop,
                       mixed(frames.back().context, place) << 1 | (holds ? 1 : 0)};
  if (decided_.insert(seen).second) {
    path.conditions.push_back(made);
  } else if (kind == Condition::Kind::kChoice && !made.is_in_loop) {
    path.repeats.emplace(made.way, seen);
  }
  return holds;
}

uint64_t Run::pin(const Word& word, Condition::Kind kind) {
  if (word.term == kNoTerm) return word.low();
  // All fields behind one pointer need one condition.
  Word base = word;
  if (const symbolic::Node node = terms[word.term]; node.op == Op::kAdd && terms[node.operands[1]].op == Op::kConstant)
    base = terms.apply(Op::kAdd, word, constant(-terms[node.operands[1]].value, word.width));
  decide(terms.compare(Op::kEqual, base, constant(base.value, base.width)), word.low(), kind);
  return word.low();
}

void Run::spend(uint64_t steps) {
  path.steps += steps;
  if (path.steps > kMostSteps) lose(cat("it takes more than ", kMostSteps, " steps"));
}

void Run::lose(const std::string& why) {
  path.is_lost = true;
  path.unchecked.record(Approximation::kHostCode, cat("host code launches nothing else past a point where ", why),
                        place());
  throw EndOfRun();
}

SourcePlace Run::place() const {
  SourcePlace outermost = code.functions[entry.function].place;
  for (const Frame& frame : frames | std::views::reverse) {
    if (frame.call == nullptr || !frame.call->place.known() || frame.function->kernel != kNone) continue;
    if (frame.function->is_own) return frame.call->place;
    outermost = frame.call->place;
  }
  return outermost;
}

uint64_t Run::allocate(Object::Kind kind, uint64_t size) {
  if (free_.empty()) {
    if (kFirstLocalObject + locals_.size() == kObjectCount) lose("it allocates without end");
    free_.push_back(kFirstLocalObject + locals_.size());
    locals_.emplace_back();
  }
  const ObjectId id = free_.back();
  free_.pop_back();
  Object& object = locals_[id - kFirstLocalObject];
  object.kind = kind;
  object.size = std::min<uint64_t>(size, Contents::kLargestSize);
  object.contents.paste(-Contents::kLargestSize, 2 * Contents::kLargestSize, {});
  object.before_kernel.reset();
  object.made_at = path.steps;
  if (kind == Object::Kind::kStack) stack_.push_back(id);
  return address_of(id);
}

void Run::release_stack(size_t height) {
  for (; stack_.size() > height; stack_.pop_back()) free_.push_back(stack_.back());
}

Object Run::make_global(ObjectId id) {
  const Global& global = code.globals[id - code.functions.size()];
  Object object{.kind = Object::Kind::kGlobal};
  if (global.size != 0) object.size = global.size;
  if (!global.device_symbol.empty()) device_variables.insert(id);
  if (!global.is_defined || !global.device_symbol.empty() || std::ranges::binary_search(entry.foreign_globals, id)) {
    object.contents = Contents::of_outside(world.outside.object(mixed(kNone, id), [&] {
      Outside::Object unknown{global.name, global.type};
      if (global.contents.size() == 1 && global.contents.front().second.width == 8 * global.size)
        unknown.initial = global.contents.front().second.low();
      if (unknown.initial && object_at(*unknown.initial) != kNone) unknown.initial.reset();
      return unknown;
    }));
    return object;
  }
  spend(global.contents.size());
  for (const auto& [offset, word] : global.contents)
    object.contents.write({word, static_cast<int64_t>(offset), word.width / 8});
  return object;
}

Object* Run::find(ObjectId id) {
  if (id >= kFirstLocalObject)
    return id - kFirstLocalObject < locals_.size() ? &locals_[id - kFirstLocalObject] : nullptr;
  if (const auto known = others_.find(id); known != others_.end()) return &known->second;
  if (world.outside.has(id))
    return &(others_[id] = {.kind = Object::Kind::kOutside, .contents = Contents::of_outside(id)});
  return id - code.functions.size() < code.globals.size() ? &(others_[id] = make_global(id)) : nullptr;
}

std::pair<Object&, int64_t> Run::reach(const Word& address, uint64_t size) {
  Object* object = find(object_at(address.low()));
  const int64_t offset = offset_of(address.low());
  const bool is_valid = object != nullptr && (offset >= 0 || object->kind == Object::Kind::kOutside) &&
                        size <= Contents::kLargestSize && offset + static_cast<int64_t>(size) <= object->size;
  const bool is_table = is_valid && object->kind == Object::Kind::kGlobal;
  pin(address, !is_valid ? Condition::Kind::kRefusal : is_table ? Condition::Kind::kLookup : Condition::Kind::kPin);
  if (is_valid) return {*object, offset};
  // For some arguments that is the program's own fault. For all of them, more likely a model's.
  if (address.term == kNoTerm) lose("it follows a pointer that leads nowhere");
  throw EndOfRun();
}

Word Run::load(const Word& address, unsigned width, bool is_pointer) {
  const unsigned bytes = (width + 7) / 8;
  const auto [object, offset] = reach(address, bytes);
  const auto from_outside = [&](ObjectId outside, int64_t start, unsigned size) {
    return std::optional(world.outside.read(outside, start, size, is_pointer, terms, values));
  };
  return terms.resize(*object.contents.read(offset, bytes, terms, std::ref(from_outside)), width);
}

void Run::write(const Word& address, Cell cell) {
  const auto [object, offset] = reach(address, cell.size);
  cell.start = offset;
  object.contents.write(cell);
  object.written_at = path.steps;
  object.before_kernel.reset();
  // Cells are kept in a row, so a large object is dearer to write.
  spend(object.contents.cells().size() / 256);
}

void Run::store(const Word& address, const Word& value) {
  const unsigned bytes = (value.width + 7) / 8;
  write(address, {.word = terms.resize(value, 8 * bytes), .size = bytes});
}

void Run::copy(const Word& to, const Word& from, uint64_t size) {
  if (size == 0) return;
  const auto [source, start] = reach(from, size);
  const Contents slice = source.contents.slice(start, size);
  const auto [target, offset] = reach(to, size);
  spend(slice.cells().size() + (target.contents.cells().size() / 256));
  target.contents.paste(offset, size, slice);
  target.written_at = path.steps;
  target.before_kernel.reset();
}

std::string Run::text_at(uint64_t address) {
  std::string text;
  while (text.size() < kLongestText) {
    const Word next = load(address + text.size(), 8);
    if (next.term != kNoTerm || next.value == 0) break;
    text += static_cast<char>(next.value);
  }
  return text;
}

std::vector<ObjectId> Run::written_since(uint64_t steps) {
  std::vector<ObjectId> written;
  const auto visit = [&](ObjectId id, const Object& object) {
    if (object.written_at >= steps && object.made_at < steps) written.push_back(id);
  };
  spend(locals_.size() / 16);
  for (const auto& [id, object] : others_) visit(id, object);
  for (size_t index = 0; index < locals_.size(); ++index) visit(kFirstLocalObject + index, locals_[index]);
  return written;
}

uint64_t Run::fresh_key() {
  if (world.outside.is_full()) lose("it allocates without end");
  return mixed(frames.back().context, ++times_[frames.back().context]);
}

Word Run::read_outside(ObjectId object, const Scalar& scalar) {
  const unsigned bytes = (scalar.width + 7) / 8;
  return terms.resize(world.outside.read(object, scalar.offset, bytes, scalar.is_pointer, terms, values), scalar.width);
}

Word Run::invent(uint64_t key, const std::string& name, const Scalar& scalar, uint64_t initial) {
  return read_outside(world.outside.object(key, [&] { return Outside::Object{.name = name, .initial = initial}; }),
                      scalar);
}

void Run::forget(Object& object, int64_t start, int64_t size, ObjectId outside) {
  object.contents.write({.start = start, .size = size, .outside = outside, .kind = Cell::Kind::kOutside});
  object.written_at = path.steps;
}

}  // namespace warplint::launch
