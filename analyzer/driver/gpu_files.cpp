#include "analyzer/driver/gpu_files.h"

#include <algorithm>
#include <cstring>
#include <set>

#include <llvm/Support/FileUtilities.h>
#include <unistd.h>

#include "analyzer/driver/names.h"
#include "analyzer/isa/tensor_map.h"
#include "analyzer/launch/host/code.h"
#include "analyzer/model/error.h"
#include "analyzer/model/overlay.h"
#include "analyzer/model/text.h"
#include "analyzer/ptx/parser.h"
#include "analyzer/search/reproduction.h"
#include "runtime-verify/formats/json.h"

namespace warplint::driver {
namespace {

Argument argument_of(const formats::Parameter& parameter) {
  Argument argument{.bytes = parameter.bytes};
  for (const formats::TensorMap& map : parameter.tensor_maps) argument.tensor_map_bytes[map.offset] = map.box_bytes;
  for (const formats::Pointer& pointer : parameter.pointers) {
    std::vector<uint8_t>& bytes = argument.pointers[pointer.offset].first_bytes;
    for (const int64_t element : pointer.elements) {
      for (uint32_t i = 0; i < std::min<uint32_t>(pointer.element_size, sizeof(element)); ++i)
        bytes.push_back(element >> 8 * i);
    }
  }
  return argument;
}

/// Nothing unless the host's model of the driver has put a tiled map there.
std::optional<formats::TensorMap> tensor_map_at(std::span<const uint8_t> bytes, uint32_t offset) {
  isa::EncodedTensorMap map{};
  if (offset + sizeof map > bytes.size()) return std::nullopt;
  std::memcpy(&map, &bytes[offset], sizeof map);
  if (map.mark != isa::EncodedTensorMap::kMark || map.is_tiled == 0 || map.rank == 0 ||
      map.rank > isa::EncodedTensorMap::kMostAxes)
    return std::nullopt;
  return formats::TensorMap{
      .offset = offset,
      .encoding = {.data_type = map.data_type,
                   .extents = {map.extents.begin(), map.extents.begin() + map.rank},
                   .strides = {map.strides.begin(), map.strides.begin() + map.rank - 1},
                   .box = {map.box.begin(), map.box.begin() + map.rank},
                   .element_strides = {map.element_strides.begin(), map.element_strides.begin() + map.rank},
                   .interleave = map.interleave,
                   .swizzle = map.swizzle,
                   .promotion = map.promotion,
                   .fill = map.fill}};
}

/// Turns the addresses and tensor maps that the analyzer has made up into what a replay can build.
class ReferenceFinder {
 public:
  formats::Parameter parameter_of(const Argument& argument) {
    formats::Parameter parameter{.bytes = argument.bytes};
    for (const auto& [offset, pointee] : argument.pointers) {
      formats::Pointer& pointer = parameter.pointers.emplace_back(pointer_at(argument.bytes, offset));
      pointer.fill = pointee.rest;
      std::vector<int32_t> words((pointee.first_bytes.size() + sizeof(int32_t) - 1) / sizeof(int32_t));
      std::ranges::copy(pointee.first_bytes, reinterpret_cast<uint8_t*>(words.data()));
      pointer.elements.assign(words.begin(), words.end());
      if (pointee.rest.shape != TableFill::Shape::kScattered)
        add_references(pointee.first_bytes, pointer.pointers, pointer.tensor_maps);
    }
    add_references(argument.bytes, parameter.pointers, parameter.tensor_maps);
    return parameter;
  }

  bool has_tensor_maps = false;
  bool has_host_objects = false;

 private:
  formats::Pointer pointer_at(std::span<const uint8_t> bytes, uint32_t offset) {
    const uint64_t address = search::address_at(bytes, offset);
    const launch::ObjectId object = launch::object_at(address);
    if (object == launch::kNone) return {.offset = offset};
    has_host_objects = true;
    const uint32_t displacement = std::clamp<int64_t>(launch::offset_of(address), 0, UINT32_MAX);
    return {.offset = offset, .object = object + 1, .displacement = displacement};
  }

  void add_references(std::span<const uint8_t> bytes, std::vector<formats::Pointer>& pointers,
                      std::vector<formats::TensorMap>& maps) {
    for (uint32_t offset = 0; offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
      if (search::is_host_address(search::address_at(bytes, offset)) &&
          std::ranges::count(pointers, offset, &formats::Pointer::offset) == 0)
        pointers.push_back(pointer_at(bytes, offset));
      if (const std::optional<formats::TensorMap> map = tensor_map_at(bytes, offset)) {
        maps.push_back(*map);
        has_tensor_maps = true;
        offset += sizeof(isa::EncodedTensorMap) - sizeof(uint64_t);
      }
    }
  }
};

}  // namespace

RecordedLaunches read_launches(const std::string& file) {
  RecordedLaunches recorded;
  std::set<std::string> seen;
  for (const formats::Launch& launch : formats::read_launch_record(file)) {
    if (!seen.insert(nlohmann::json(launch).dump()).second) continue;
    LaunchFacts facts{.block = launch.block, .cluster = launch.cluster, .grid = launch.grid};
    if (launch.registers != 0) facts.register_limit = launch.registers;
    facts.dynamic_shared_bytes = launch.dynamic_shared_bytes;
    facts.is_programmatic = launch.may_start_early;
    std::ranges::transform(launch.parameters, back_inserter(facts.arguments), argument_of);
    recorded.emplace(kernel_name(launch.symbol), std::move(facts));
  }
  return recorded;
}

void lay_over(LaunchFacts& launch, const LaunchFacts& given) {
  if (given.block) launch.block = given.block;
  if (given.cluster) launch.cluster = given.cluster;
  if (given.grid) launch.grid = given.grid;
  if (given.dynamic_shared_bytes) launch.dynamic_shared_bytes = given.dynamic_shared_bytes;
  launch.is_programmatic |= given.is_programmatic;
  std::ranges::copy(given.assumptions, back_inserter(launch.assumptions));
  for (const TensorMapSize& map : given.tensor_maps) {
    std::erase_if(launch.tensor_maps,
                  [&](const TensorMapSize& old) { return old.parameter == map.parameter && old.offset == map.offset; });
    launch.tensor_maps.push_back(map);
  }
  for (const DeclaredParameter& parameter : given.parameters) {
    std::erase_if(launch.parameters, [&](const DeclaredParameter& old) { return old.name == parameter.name; });
    launch.parameters.push_back(parameter);
  }
}

std::vector<LaunchFacts> launches_of(const std::string& symbol, const RecordedLaunches& recorded,
                                     const LaunchFacts& given) {
  std::vector<LaunchFacts> launches;
  for (auto [entry, end] = recorded.equal_range(kernel_name(symbol)); entry != end; ++entry)
    lay_over(launches.emplace_back(entry->second), given);
  return launches.empty() ? std::vector{given} : launches;
}

formats::Bundle bundle_of(const Finding& finding, const Reproduction& reproduction, const std::string& ptx) {
  const ptx::Module module = ptx::parse(ptx, "nvcc's PTX");
  const LaunchFacts& launch = reproduction.launch;
  formats::Bundle bundle{.check = finding.check,
                         .message = finding.message,
                         .place = finding.place,
                         .target = module.target,
                         .ptx = ptx,
                         .launch = {.symbol = reproduction.symbol,
                                    .grid = launch.grid.value_or(kUnitDim),
                                    .block = launch.block.value_or(kUnitDim),
                                    .cluster = launch.cluster.value_or(kUnitDim),
                                    .dynamic_shared_bytes = launch.dynamic_shared_bytes.value_or(0),
                                    .is_cooperative = reproduction.is_cooperative,
                                    .may_start_early = launch.is_programmatic},
                         .cluster_index = reproduction.cluster_index};
  if (std::ranges::count(module.functions, reproduction.symbol, &ptx::Function::name) == 0) {
    for (const ptx::Function& function : module.functions) {
      if (function.is_kernel && kernel_name(function.name) == kernel_name(reproduction.symbol))
        bundle.launch.symbol = function.name;
    }
  }
  ReferenceFinder finder;
  for (const Argument& argument : launch.arguments) bundle.launch.parameters.push_back(finder.parameter_of(argument));
  bundle.uses_tensor_maps = reproduction.uses_tensor_maps && !finder.has_tensor_maps;
  if (reproduction.follows_pointer_tables && !finder.has_host_objects)
    bundle.obstacle = "the kernel reads pointers from a table";
  if (const auto& delay = reproduction.delay)
    bundle.delays.push_back({delay->warp, delay->operation, delay->chain, delay->earlier_visits, delay->holds_block});
  return bundle;
}

std::string write_new_bundle(const formats::Bundle& bundle, const std::string& folder, size_t& number) {
  namespace fs = std::filesystem;
  fs::create_directories(folder);
  const std::string draft = cat(folder, "/.", getpid(), ".tmp");
  const llvm::FileRemover remover(draft);
  fs::remove(draft);
  formats::write_bundle(bundle, draft);
  while (true) {
    std::string file = cat(folder, '/', ++number, '-', bundle.check, ".json");
    if (fs::is_symlink(file)) continue;
    std::error_code error;
    fs::copy_file(draft, file, error);
    if (error && error != std::errc::file_exists) throw InputError(cat("cannot write '", file, "': ", error.message()));
    if (read_source(file) == read_source(draft)) return file;
  }
}

}  // namespace warplint::driver
