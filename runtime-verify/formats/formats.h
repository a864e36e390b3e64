// The two files that pass between the analyzer and the runtime checker. Both are versioned JSON.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "analyzer/model/launch.h"
#include "analyzer/model/scenario.h"
#include "analyzer/model/source.h"

namespace warplint::formats {

/// The arguments of cuTensorMapEncodeTiled, with the driver's numbers. The rank is the number of extents.
struct TensorMapEncoding {
  uint32_t data_type = 0;
  std::vector<uint32_t> extents;
  std::vector<uint64_t> strides;  ///< In bytes, from the second axis on.
  std::vector<uint32_t> box;
  std::vector<uint32_t> element_strides;
  uint32_t interleave = 0;
  uint32_t swizzle = 0;
  uint32_t promotion = 0;
  uint32_t fill = 0;
};

struct TensorMap {
  uint32_t offset = 0;
  uint32_t box_bytes = 0;      ///< What one copy through the map moves.
  TensorMapEncoding encoding;  ///< In a bundle, where the pointer at the same offset gives the map's address.
};

/// A pointer among the bytes of a parameter, and the memory behind it.
struct Pointer {
  uint32_t offset = 0;
  uint32_t element_size = sizeof(uint32_t);
  std::vector<int64_t> elements;  ///< The first ones, where they are known.
  TableFill fill;                 ///< The rest. A launch record knows nothing of them.
  uint32_t object = 0;            ///< Pointers with one number lead into one allocation. With 0 it has its own.
  uint32_t displacement = 0;      ///< From the start of that.
  std::vector<Pointer> pointers;  ///< Among the elements, as are the maps.
  std::vector<TensorMap> tensor_maps;
};

struct Parameter {
  std::vector<uint8_t> bytes;
  std::vector<Pointer> pointers;
  std::vector<TensorMap> tensor_maps;
};

struct Launch {
  std::string symbol;
  Dim3 grid = kUnitDim;  ///< In blocks.
  Dim3 block = kUnitDim;
  Dim3 cluster = kUnitDim;
  uint32_t dynamic_shared_bytes = 0;  ///< In a bundle, 0 asks for all there is, if the kernel uses any.
  uint32_t registers = 0;             ///< For each thread; 0 if unknown.
  bool is_cooperative = false;
  bool may_start_early = false;  ///< Programmatic dependent launch.
  std::vector<Parameter> parameters;
};

/// Holds one warp back before an operation.
struct Delay {
  uint32_t warp = 0;         ///< Counted through the cluster: rank * warps of a block + warp.
  std::string operation;     ///< The name that isa::info gives it; empty for an access to shared memory.
  InlineChain chain;         ///< Columns are ignored.
  uint32_t occurrence = 0;   ///< How often the warp has passed the site before.
  bool holds_block = false;  ///< The other warps of its block are held too.
};

/// All that it takes to try one finding on a GPU.
struct Bundle {
  std::string check;
  std::string message;
  SourcePlace place;
  std::string target;
  std::string ptx;  ///< With line information.
  Launch launch;
  uint32_t cluster_index = 0;     ///< Of the cluster that fails, x fastest.
  bool uses_tensor_maps = false;  ///< Ones that the launch does not describe.
  std::string obstacle;           ///< Any other reason why the inputs cannot be built, such as a table of pointers.
  std::vector<Delay> delays;      ///< At most one.
};

/// These four throw InputError, which names the file and the cause.
std::vector<Launch> read_launch_record(const std::filesystem::path& file);
void write_launch_record(const std::vector<Launch>& launches, const std::filesystem::path& file);
Bundle read_bundle(const std::filesystem::path& file);
void write_bundle(const Bundle& bundle, const std::filesystem::path& file);

}  // namespace warplint::formats
