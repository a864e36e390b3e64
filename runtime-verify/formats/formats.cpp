#include "runtime-verify/formats/formats.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime-verify/formats/files.h"
#include "runtime-verify/formats/json.h"

namespace warplint::formats {
namespace {

using nlohmann::json;

constexpr int kVersion = 1;
constexpr int kMostNesting = 64;
constexpr size_t kTensorMapBytes = 128;
constexpr size_t kMostAxes = 5;
constexpr double kLargestStride = 0x1p40;
constexpr const char* kLaunchRecord = "warplint launch record";
constexpr const char* kBundle = "warplint repro bundle";

void require(bool condition, std::string_view problem) {
  if (!condition) throw InputError(std::string(problem));
}

bool fits(const json& number, const std::string& key) {
  const auto value = number.get<double>();
  if (value != std::trunc(value)) return false;
  if (key == "elements") return number.is_number_integer() || std::abs(value) < 0x1p63;
  if (key == "strides") return value >= 0 && value < kLargestStride;
  return value >= 0 && value <= (key == "bytes" ? UINT8_MAX : UINT32_MAX);
}

/// The library would cut a number down to its field without a word, and print a value however deep it is.
void validate_values(const json& value, const std::string& key, int depth) {
  require(depth <= kMostNesting, "it is nested too deeply");
  if (value.is_number() && !fits(value, key)) throw InputError(cat('\'', key, "' cannot be ", value));
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item)
    validate_values(*item, value.is_object() ? item.key() : key, depth + 1);
}

bool has_volume_up_to(const Dim3& dim, uint32_t most) {
  return std::ranges::max(dim) <= most && volume(dim) >= 1 && volume(dim) <= most;
}

void validate_references(const std::vector<Pointer>& pointers, const std::vector<TensorMap>& maps, size_t bytes,
                         const char* holder) {
  for (const Pointer& pointer : pointers) {
    require(pointer.offset + sizeof(uint64_t) <= bytes, cat("a pointer lies outside its ", holder));
    require(std::has_single_bit(pointer.element_size) && pointer.element_size <= sizeof(uint64_t),
            "an element has 1, 2, 4 or 8 bytes");
    validate_references(pointer.pointers, pointer.tensor_maps, pointer.elements.size() * pointer.element_size, "table");
  }
  for (const TensorMap& map : maps) {
    const TensorMapEncoding& encoding = map.encoding;
    const size_t rank = encoding.extents.size();
    require(map.offset + (rank != 0 ? kTensorMapBytes : 1) <= bytes, cat("a tensor map lies outside its ", holder));
    if (rank == 0) continue;
    require(rank <= kMostAxes && encoding.strides.size() == rank - 1 && encoding.box.size() == rank &&
                encoding.element_strides.size() == rank,
            "the lists of a tensor map do not fit its rank, which is at most 5");
  }
}

void validate(const Launch& launch) {
  require(has_volume_up_to(launch.block, kMostThreadsPerBlock), "a block has 1 to 1024 threads");
  require(has_volume_up_to(launch.cluster, kMostBlocksPerCluster), "a cluster has 1 to 16 blocks");
  for (size_t axis = 0; axis < launch.grid.size(); ++axis) {
    require(launch.grid[axis] != 0 && launch.grid[axis] % launch.cluster[axis] == 0,
            "the grid must be a positive multiple of the cluster");
  }
  for (const Parameter& parameter : launch.parameters)
    validate_references(parameter.pointers, parameter.tensor_maps, parameter.bytes.size(), "parameter");
}

void validate(const std::vector<Launch>& launches) {
  for (const Launch& launch : launches) validate(launch);
}

void validate(const Bundle& bundle) {
  validate(bundle.launch);
  require(bundle.delays.size() <= 1, "at most one warp can be delayed");
}

template <typename Content>
Content read(const std::filesystem::path& file, const char* format, const char* key) {
  const std::string text = read_file(file);
  try {
    const json document = json::parse(text);
    require(document.is_object() && document.value("format", "") == format, "its 'format' says otherwise");
    validate_values(document.at("version"), "version", 0);
    require(document.at("version") == kVersion,
            cat("its version is ", document.at("version"), ", and this program reads version ", kVersion));
    validate_values(document.at(key), key, 0);
    auto content = document.at(key).get<Content>();
    validate(content);
    return content;
  } catch (const std::exception& error) {
    throw InputError(cat(file.string(), " is not a usable ", format, ": ", error.what()));
  }
}

void write(const std::filesystem::path& file, const char* format, const char* key, const json& content) {
  const json document{{"format", format}, {"version", kVersion}, {key, content}};
  write_file(file, document.dump(-1, ' ', false, json::error_handler_t::replace) + '\n');
}

}  // namespace

std::vector<Launch> read_launch_record(const std::filesystem::path& file) {
  return read<std::vector<Launch>>(file, kLaunchRecord, "launches");
}

void write_launch_record(const std::vector<Launch>& launches, const std::filesystem::path& file) {
  write(file, kLaunchRecord, "launches", launches);
}

Bundle read_bundle(const std::filesystem::path& file) { return read<Bundle>(file, kBundle, "finding"); }

void write_bundle(const Bundle& bundle, const std::filesystem::path& file) { write(file, kBundle, "finding", bundle); }

}  // namespace warplint::formats
