#include "analyzer/frontend/clang_arguments.h"

#include "analyzer/frontend/host/core_models.h"
#include "analyzer/frontend/instantiations.h"
#include "analyzer/frontend/shim_headers.h"
#include "analyzer/frontend/source_file_system.h"
#include "analyzer/model/text.h"

namespace warplint::frontend {
namespace {

/// Libraries test these macros to turn features on, and compile quietly to nothing without them.
void define_as_nvcc(const Job& job, std::vector<std::string>& arguments) {
  arguments.push_back(cat("-D__CUDACC_VER_MAJOR__=", job.toolkit.major));
  arguments.push_back(cat("-D__CUDACC_VER_MINOR__=", job.toolkit.minor));
  arguments.emplace_back("-D__CUDACC_VER_BUILD__=0");
  arguments.push_back("-D" + architecture_list(job));
  arguments.push_back(cat("-D__CUDA_API_VER_MAJOR__=", job.toolkit.major));
  arguments.push_back(cat("-D__CUDA_API_VER_MINOR__=", job.toolkit.minor));
  if (job.options.relaxed_constexpr) arguments.emplace_back("-D__CUDACC_RELAXED_CONSTEXPR__");
  if (job.options.extended_lambda) arguments.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__");
  if (job.options.relocatable) arguments.emplace_back("-D__CUDACC_RDC__");
  if (job.target.version >= 90) arguments.emplace_back("-D_CG_CLUSTER_INTRINSICS_AVAILABLE");
}

void define_architecture(const Target& target, std::vector<std::string>& arguments) {
  const unsigned architecture = target.version * 10;
  if (target.suffix == "a") arguments.push_back(cat("-D__CUDA_ARCH_SPECIFIC__=", architecture));
  if (!target.suffix.empty()) arguments.push_back(cat("-D__CUDA_ARCH_FAMILY_SPECIFIC__=", architecture));
  if (target.suffix == "f") arguments.push_back(cat("-U__CUDA_ARCH_FEAT_SM", target.version, "_ALL"));
}

/// Targets from sm_70 on lack the intrinsics without a mask. A check reports them, so they have to compile.
void define_legacy_intrinsics(std::vector<std::string>& arguments) {
  for (const char* mode : {"idx", "up", "down", "bfly"}) {
    for (const char* type : {"i32", "f32"}) {
      arguments.push_back(cat("-D__nvvm_shfl_", mode, '_', type, "(...)=__nvvm_shfl_sync_", mode, '_', type,
                              "(__nvvm_activemask(),__VA_ARGS__)"));
    }
  }
  for (const char* mode : {"all", "any", "ballot"}) {
    arguments.push_back(cat("-D__nvvm_vote_", mode, "(p)=__nvvm_vote_", mode, "_sync(__nvvm_activemask(),p)"));
  }
}

/// Clang makes atomicCAS sequentially consistent across the system, where nvcc leaves it relaxed on the device.
void define_relaxed_swaps(std::vector<std::string>& arguments) {
  for (const auto& [type, bits, constraint] : {std::tuple("us", 16, 'h'), {"i", 32, 'r'}, {"ll", 64, 'l'}}) {
    arguments.push_back(cat("-D__nvvm_atom_cas_gen_", type, "(p,a,b)=({__typeof__(*(p)) __old;",
                            "__asm__ volatile(\"atom.cas.b", bits, " %0,[%1],%2,%3;\":\"=", constraint,
                            "\"(__old):\"l\"(p),\"", constraint, "\"(a),\"", constraint, "\"(b):\"memory\");__old;})"));
  }
}

}  // namespace

std::string architecture_list(const Job& job) {
  std::set<unsigned> versions{job.target.version};
  for (const Target& target : job.options.targets) versions.insert(target.version);
  std::string macro = "__CUDA_ARCH_LIST__";
  for (const unsigned version : versions) macro += cat(version == *versions.begin() ? '=' : ',', version * 10);
  return macro;
}

std::vector<std::string> clang_arguments(const Job& job, Side side) {
  Target known_to_clang = job.target;
  if (known_to_clang.suffix == "f") known_to_clang.suffix = "a";

  std::vector<std::string> arguments{
      WARPLINT_CLANG_PATH,
      "-resource-dir=" + find_clang_resources(),
      "-xcuda",
      "--no-cuda-version-check",
      side == Side::kHost ? "--cuda-host-only" : "--cuda-device-only",
      "--cuda-gpu-arch=" + known_to_clang.name(),
      "--cuda-path=" + job.toolkit.root,
      "-std=" + job.options.standard,
      "-S",
      "-emit-llvm",
      "-O1",  // For __OPTIMIZE__ and for bodies of inline functions; no optimizer runs.
      "-gline-tables-only",
      "-fdebug-compilation-dir=/",
      "-fno-strict-return",
      "-w",
      "-Wno-c++11-narrowing",
      "-Wno-missing-template-arg-list-after-template-kw",
      "-Wno-register",
      "-Wno-invalid-specialization",
      "-ferror-limit=100",
      cat("-I", kShimFolder),
      "-include",
      cat(kShimFolder, '/', kPrelude.name),
  };
  // Clang takes CUDA 13 for the newest version that it knows, whose PTX lacks sm_110a.
  if (job.toolkit.major >= 13) arguments.emplace_back("--cuda-feature=+ptx90");
  // CUDA's headers need it from 13.2 on, and the first releases of Clang 22 do not define it.
  arguments.emplace_back("-D_NV_RSQRT_SPECIFIER=");
  define_as_nvcc(job, arguments);
  if (side == Side::kHost) {
    // Without errno, the functions of <math.h> become intrinsics.
    arguments.insert(arguments.end(), {"-fno-math-errno", "-include", cat(kShimFolder, '/', host::kCoreModels.name)});
  } else {
    define_architecture(job.target, arguments);
  }
  define_legacy_intrinsics(arguments);
  define_relaxed_swaps(arguments);
  std::ranges::copy(job.options.host_features, back_inserter(arguments));
  arguments.insert(arguments.end(), job.options.preprocessor.begin(), job.options.preprocessor.end());
  // Clang would look in the system's folders first, where another toolkit may be.
  arguments.insert(arguments.end(),
                   {"-isystem", job.toolkit.root + "/include", "-isystem", job.toolkit.root + "/include/cccl"});
  if (!job.instantiations.empty()) arguments.insert(arguments.end(), {"-include", job.file});
  arguments.push_back(job.instantiations.empty() ? job.file : cat(kShimFolder, '/', kInstantiatingFile));
  return arguments;
}

}  // namespace warplint::frontend
