#include <cstddef>

#include "analyzer/isa/tensor_map.h"
#include "analyzer/launch/host/calls.h"
#include "analyzer/model/text.h"

namespace warplint::launch {
namespace {

using symbolic::constant;
using Arguments = std::span<const Word>;

constexpr uint32_t kMostOccurrences = 32;

uint32_t kernel_at(Run& run, const Word& handle) {
  const ObjectId function = object_at(run.pin(handle, Condition::Kind::kLookup));
  return function < run.code.functions.size() ? run.code.functions[function].kernel : kNone;
}

/// Follows the pointers among the parameters, and leaves unknown what the kernel may write.
void take_memory(Run& run, Launch& launch) {
  std::map<ObjectId, bool> is_written;
  std::vector<ObjectId> pending;
  const auto follow = [&](const Contents& contents, const Variable* parameter) {
    for (const Cell& cell : contents.cells()) {
      if (cell.kind != Cell::Kind::kWord || cell.size != sizeof(uint64_t)) continue;
      const ObjectId object = object_at(static_cast<uint64_t>(cell.word.value >> 8 * cell.skipped));
      if (object == kNone || object < kFirstOutsideObject) continue;
      const std::optional<Leaf> leaf = parameter != nullptr ? leaf_at(*parameter, cell.start, cell.size) : std::nullopt;
      const auto [entry, is_new] = is_written.try_emplace(object);
      entry->second |= !leaf || !leaf->type->points_to_constant;
      if (is_new) pending.push_back(object);
    }
  };
  for (size_t index = 0; index < launch.parameters.size(); ++index)
    follow(launch.parameters[index], &run.code.kernels[launch.kernel].parameters[index]);
  for (const ObjectId variable : run.device_variables) pending.push_back(variable);
  while (!pending.empty()) {
    const ObjectId id = pending.back();
    pending.pop_back();
    Object* object = run.find(id);
    if (object == nullptr || object->kind == Object::Kind::kStack) continue;
    const bool is_as_left = object->before_kernel && object->before_kernel->first == launch.kernel;
    const Contents& contents = launch.memory[id] = is_as_left ? object->before_kernel->second : object->contents;
    run.spend(contents.cells().size());
    follow(contents, nullptr);
    if (!is_written[id] || object->written_at == 0) continue;
    if (!is_as_left) object->before_kernel = {launch.kernel, std::move(object->contents)};
    object->contents = Contents::of_outside(run.world.outside.object(run.fresh_key(), [&] {
      return Outside::Object{.name = cat("result of ", run.code.kernels[launch.kernel].name), .is_pointee = true};
    }));
  }
}

/// The arguments are the kernel, its arguments, and the words of the models' `Shape`.
void add_launch(Run& run, Arguments arguments) {
  Launch launch{.kernel = kernel_at(run, arguments[0]), .context = run.frames.back().context, .place = run.place()};
  launch.occurrence = std::ranges::count(run.path.launches, launch.context, &Launch::context);
  if (launch.kernel == kNone) return;
  if (launch.occurrence == kMostOccurrences) {
    return run.path.unchecked.record(Approximation::kOtherLaunches,
                                     cat("launches in a loop behave like its first ", kMostOccurrences), launch.place);
  }
  uint64_t next = arguments[2].low() - sizeof(uint64_t);
  const auto take = [&] { return run.load(next += sizeof(uint64_t), 64); };
  for (Extent* extent : {&launch.grid, &launch.block, &launch.cluster}) {
    for (Word& side : *extent) side = take();
  }
  for (Word* word : {&launch.dynamic_shared_bytes, &launch.stream, &launch.device}) *word = take();
  for (bool* flag : {&launch.is_programmatic, &launch.is_cooperative})
    *flag = run.decide(run.terms.is_nonzero(take()), next - arguments[2].low(), Condition::Kind::kChoice);
  uint64_t pointer = run.pin(arguments[1]);
  for (const Variable& parameter : run.code.kernels[launch.kernel].parameters) {
    const auto [object, offset] = run.reach(run.load(constant(pointer, 64), 64, true), 0);
    run.spend(launch.parameters.emplace_back(object.contents.slice(offset, parameter.type->size)).cells().size());
    pointer += sizeof(uint64_t);
  }
  take_memory(run, launch);
  launch.condition_count = run.path.conditions.size();
  run.path.launches.push_back(std::move(launch));
}

/// The arguments are the map, whether it is tiled, and those of cuTensorMapEncodeTiled.
void encode_tensor_map(Run& run, Arguments arguments) {
  using Map = isa::EncodedTensorMap;
  const uint64_t map = run.pin(arguments[0]);
  const auto put = [&](size_t offset, size_t size, const Word& word) {
    run.store(constant(map + offset, 64), run.terms.resize(word, 8 * size));
  };
  run.write(constant(map, 64), {.word = constant(0, 8), .size = sizeof(Map), .kind = Cell::Kind::kFill});
  put(offsetof(Map, mark), sizeof(Map::mark), constant(Map::kMark, 32));
  put(offsetof(Map, is_tiled), 1, arguments[1]);
  put(offsetof(Map, data_type), 1, arguments[2]);
  put(offsetof(Map, rank), 1, arguments[3]);
  put(offsetof(Map, address), sizeof(Map::address), arguments[4]);
  put(offsetof(Map, interleave), 1, arguments[9]);
  put(offsetof(Map, swizzle), 1, arguments[10]);
  put(offsetof(Map, promotion), 1, arguments[11]);
  put(offsetof(Map, fill), 1, arguments[12]);
  const uint64_t rank = std::min<uint64_t>(run.pin(arguments[3]), Map::kMostAxes);
  for (uint64_t axis = 0; axis < rank; ++axis) {
    const auto element = [&](size_t array, unsigned size) {
      return run.load(run.pin(arguments[array]) + (axis * size), 8 * size);
    };
    put(offsetof(Map, extents) + (axis * 4), 4, element(5, 8));
    if (axis + 1 < rank) put(offsetof(Map, strides) + (axis * 8), 8, element(6, 8));
    put(offsetof(Map, box) + (axis * 2), 2, element(7, 4));
    put(offsetof(Map, element_strides) + axis, 1, element(8, 4));
  }
}

/// The arguments are an object, the property's name, an index or -1, and for a number its first and highest values.
Word property(Run& run, Arguments arguments, bool is_pointer) {
  const uint64_t owner = run.pin(arguments[0]);
  const auto index = static_cast<int64_t>(run.pin(arguments[2]));
  const ObjectId object = run.world.outside.object(mixed(mixed(owner, arguments[1].low()), index), [&] {
    const Outside::Object of =
        run.world.outside.has(object_at(owner)) ? run.world.outside[object_at(owner)] : Outside::Object{"object"};
    Outside::Object made{cat(of.name, '.', run.text_at(arguments[1].low()), '(', index >= 0 ? cat(index) : "", ')'),
                         nullptr, of.source};
    if (is_pointer) return made;
    TypeLayout number{.size = sizeof(uint64_t)};
    if (arguments[4].value != 0) number.enumerators = {0, arguments[4].low()};
    made.type = std::make_shared<TypeLayout>(number);
    made.initial = arguments[3].low();
    return made;
  });
  return run.read_outside(object, {.is_pointer = is_pointer});
}

Word kernel_limit(Run& run, Arguments arguments) {
  const uint32_t kernel = kernel_at(run, arguments[0]);
  const auto [threads, blocks, cluster, shared] = kernel != kNone ? run.world.limits[kernel] : KernelLimits();
  return constant(std::array{threads, blocks, cluster, shared}.at(arguments[1].low()), 64);
}

Word function_named(Run& run, const Word& text) {
  const std::string name = run.text_at(run.pin(text));
  if (const auto model = run.code.models.find(name); model != run.code.models.end())
    return constant(address_of(model->second), 64);
  const auto stub = std::ranges::find(run.code.kernels, name, &KernelStub::symbol);
  if (stub != run.code.kernels.end()) return constant(address_of(stub->function), 64);
  return constant(address_of(run.world.outside.object(run.fresh_key(), [&] { return Outside::Object{name}; })), 64);
}

bool is_known(Run& run, const Word& address) {
  const Object* object = run.find(object_at(run.pin(address)));
  const auto nothing = [](ObjectId, int64_t, unsigned) { return std::optional<Word>(); };
  return object == nullptr || object->contents.read(offset_of(address.low()), 1, run.terms, nothing);
}

}  // namespace

Word call_primitive(Run& run, Primitive primitive, Arguments arguments) {
  switch (primitive) {
    case Primitive::kCopy:
      run.copy(arguments[0], arguments[1], run.pin(arguments[2]));
      break;
    case Primitive::kFill:
      if (const auto size = static_cast<int64_t>(run.pin(arguments[2])); size != 0)
        run.write(arguments[0], {.word = run.terms.resize(arguments[1], 8), .size = size, .kind = Cell::Kind::kFill});
      break;
    case Primitive::kAllocate:
      return constant(run.allocate(Object::Kind::kHeap, Contents::kLargestSize), 64);
    case Primitive::kAllocateOnDevice:
      return constant(
          address_of(run.world.outside.object(
              run.fresh_key(), [] { return Outside::Object{.name = "device memory", .is_pointee = true}; })),
          64);
    case Primitive::kIsKnown:
      return constant(is_known(run, arguments[0]) ? 1 : 0, 1);
    case Primitive::kVaries:
      return constant(arguments[0].term != symbolic::kNoTerm ? 1 : 0, 1);
    case Primitive::kProperty:
    case Primitive::kPointerProperty:
      return property(run, arguments, primitive == Primitive::kPointerProperty);
    case Primitive::kTarget:
      return constant(run.world.target, 32);
    case Primitive::kKernelLimit:
      return kernel_limit(run, arguments);
    case Primitive::kFunctionNamed:
      return function_named(run, arguments[0]);
    case Primitive::kStandInKernel:
      return constant(address_of(run.code.kernels[run.entry.kernels.at(0)].function), 64);
    case Primitive::kEncodeTensorMap:
      encode_tensor_map(run, arguments);
      break;
    case Primitive::kLaunch:
      add_launch(run, arguments);
      break;
    case Primitive::kOrder:
      run.path.orderings.push_back({static_cast<Ordering::Kind>(arguments[0].low()), arguments[1], arguments[2],
                                    arguments[3], run.path.launches.size()});
      break;
  }
  return {};
}

}  // namespace warplint::launch
