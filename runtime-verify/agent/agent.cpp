// The library that the CUDA driver loads into a checked program. Programs link the runtime statically, so CUPTI's
// callbacks are the one place to see their launches. The few declarations needed stand here, since toolkits often
// come without CUPTI's headers.
#include <cstdlib>
#include <cstring>
#include <vector>

#include <unistd.h>

#include "runtime-verify/agent/context.h"
#include "runtime-verify/agent/launch_capture.h"
#include "runtime-verify/formats/files.h"
#include "runtime-verify/protocol/socket.h"

namespace warplint::verify {
namespace {

constexpr int kDriverDomain = 1;
constexpr int kResourceDomain = 3;
constexpr uint32_t kContextIsEnding = 2;
constexpr uint32_t kMostCallbacks = 2048;

struct DriverCall {
  int has_returned;
  const char* name;
  void* arguments;  ///< The driver goes on with what a callback leaves here.
  const CUresult* result;
  const char* symbol;
  CUcontext context;
};

// CUPTI hands over the arguments of a call as a struct.
struct LaunchArguments {
  CUfunction function;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  CUstream stream;
  void** parameters;
  void** extra;  ///< Not in a cooperative launch.
};
struct ExtendedLaunchArguments {
  const CUlaunchConfig* config;
  CUfunction function;
  void** parameters;
  void** extra;
};
struct InstantiateArguments {
  CUgraphExec* executable;
  CUgraph graph;
};
struct EncodeArguments {
  const CUtensorMap* map;
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* extents;
  const cuuint64_t* strides;
  const cuuint32_t* box;
  const cuuint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
};
struct LoadArguments {
  void* result;
  const char* image;  ///< Or the path of a file.
};
struct LinkArguments {
  CUlinkState state;
  CUjitInputType type;
  const char* data;
  size_t size;
};
struct GraphLaunchArguments {
  CUgraphExec executable;
  CUstream stream;
};

enum class Call : uint8_t {
  kLaunch,
  kCooperativeLaunch,
  kExtendedLaunch,
  kGraphLaunch,
  kInstantiate,
  kKernelNode,  ///< A node is added or changed, with a CUDA_KERNEL_NODE_PARAMS.
  kAnyNode,     ///< Likewise, with a CUgraphNodeParams.
  kEncodeMap,
  kLoadModule,
  kLoadLibrary,
  kLoadFile,
  kLink,
  kUnload,
};

struct Interest {
  Call call = Call::kLaunch;
  size_t node_argument = 0;  ///< The index of the one that describes a node.
};

std::optional<Interest> interest_in(std::string_view name) {
  using enum Call;
  if (name.starts_with("cuGraphInstantiate")) return Interest{kInstantiate};
  if (name == "cuGraphAddNode_v2") return Interest{kAnyNode, 5};
  static const std::map<std::string_view, Interest> kCalls{{"cuLaunchKernel", {kLaunch}},
                                                           {"cuLaunchCooperativeKernel", {kCooperativeLaunch}},
                                                           {"cuLaunchKernelEx", {kExtendedLaunch}},
                                                           {"cuGraphLaunch", {kGraphLaunch}},
                                                           {"cuGraphAddKernelNode", {kKernelNode, 4}},
                                                           {"cuGraphKernelNodeSetParams", {kKernelNode, 1}},
                                                           {"cuGraphExecKernelNodeSetParams", {kKernelNode, 2}},
                                                           {"cuGraphAddNode", {kAnyNode, 4}},
                                                           {"cuGraphNodeSetParams", {kAnyNode, 1}},
                                                           {"cuGraphExecNodeSetParams", {kAnyNode, 2}},
                                                           {"cuTensorMapEncodeTiled", {kEncodeMap}},
                                                           {"cuModuleLoadData", {kLoadModule}},
                                                           {"cuModuleLoadDataEx", {kLoadModule}},
                                                           {"cuModuleLoadFatBinary", {kLoadModule}},
                                                           {"cuLibraryLoadData", {kLoadLibrary}},
                                                           {"cuModuleLoad", {kLoadFile}},
                                                           {"cuLibraryLoadFromFile", {kLoadFile}},
                                                           {"cuLinkAddData", {kLink}},
                                                           {"cuModuleUnload", {kUnload}},
                                                           {"cuLibraryUnload", {kUnload}}};
  const auto found = kCalls.find(name.substr(0, name.find('_')));
  return found != kCalls.end() ? std::optional(found->second) : std::nullopt;
}

CUstream stream_of(CUstream given, const DriverCall& data) {
  return given == nullptr && std::string_view(data.name).ends_with("_ptsz") ? CU_STREAM_PER_THREAD : given;
}

/// A kernel runs in the context of its stream, which need not be the current one.
CUcontext context_of(CUstream stream, const DriverCall& data) {
  CUcontext context = data.context;
  if (stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
    WARPLINT_DRIVER(cuStreamGetCtx)(stream, &context);
  return context;
}

/// The three versions of a kernel node's parameters start alike, and only the first has no `kern` and `ctx`.
template <typename Node>
std::pair<CUfunction, CUcontext> kernel_of(const Node& node, const DriverCall& data) {
  if (node.func != nullptr) return {node.func, data.context};
  return {reinterpret_cast<CUfunction>(node.kern), node.ctx != nullptr ? node.ctx : data.context};
}

LaunchRequest request_of(Call call, const DriverCall& data) {
  LaunchRequest request;
  if (call == Call::kExtendedLaunch) {
    const auto& given = *static_cast<const ExtendedLaunchArguments*>(data.arguments);
    request = {*given.config, given.function, given.parameters, given.extra};
  } else {
    const auto& given = *static_cast<const LaunchArguments*>(data.arguments);
    request = {{given.grid[0], given.grid[1], given.grid[2], given.block[0], given.block[1], given.block[2],
                given.shared_bytes, given.stream},
               given.function,
               given.parameters,
               call == Call::kLaunch ? given.extra : nullptr,
               call == Call::kCooperativeLaunch};
  }
  request.config.hStream = stream_of(request.config.hStream, data);
  return request;
}

/// While it lives, the agent's own calls are not reported to it, and do not disturb the capture of a graph.
class Intrusion {
 public:
  Intrusion() {
    is_in_agent = true;
    WARPLINT_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode_);
  }
  Intrusion(const Intrusion&) = delete;
  Intrusion& operator=(const Intrusion&) = delete;
  ~Intrusion() {
    exchange_(&mode_);
    is_in_agent = false;
  }

 private:
  decltype(cuThreadExchangeStreamCaptureMode)* exchange_ = WARPLINT_DRIVER(cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class Agent {
 public:
  explicit Agent(AgentSettings settings)
      : settings_(std::move(settings)),
        loader_({.depth = settings_.depth,
                 .can_delay = settings_.jitter != 0 || !settings_.delays.empty(),
                 .skips_repeats = !settings_.checks_repeats,
                 .follows_every_shuffle = settings_.follows_every_shuffle}) {}

  void subscribe() {
    void* cupti = nullptr;
    for (const std::string& name : {cat("libcupti.so.", CUDA_VERSION / 1000), settings_.cupti, cat("libcupti.so")}) {
      if (cupti == nullptr && !name.empty()) cupti = dlopen(name.c_str(), RTLD_NOW);
    }
    if (cupti == nullptr) throw InputError("CUPTI cannot be loaded: put the folder of libcupti.so in LD_LIBRARY_PATH");
    const auto add = reinterpret_cast<int (*)(void**, decltype(&on_callback), void*)>(dlsym(cupti, "cuptiSubscribe"));
    const auto enable = reinterpret_cast<int (*)(uint32_t, void*, int, uint32_t)>(dlsym(cupti, "cuptiEnableCallback"));
    const auto name_of = reinterpret_cast<int (*)(int, uint32_t, const char**)>(dlsym(cupti, "cuptiGetCallbackName"));
    void* subscriber = nullptr;
    if (const int error = add(&subscriber, on_callback, this); error != 0) {
      throw InputError(cat("CUPTI refuses to subscribe, with error ", error, "; is a profiler attached?"));
    }
    for (uint32_t id = 1; id < kMostCallbacks; ++id) {
      const char* name = nullptr;
      const std::optional<Interest> interest =
          name_of(kDriverDomain, id, &name) == 0 ? interest_in(name) : std::nullopt;
      if (!interest) continue;
      calls_[id] = *interest;
      enable(1, subscriber, kDriverDomain, id);
    }
    enable(1, subscriber, kResourceDomain, kContextIsEnding);
  }

  void report(const std::exception& error) const {
    send_all(connect_to(settings_.socket), nlohmann::json::array({message::kError, error.what()}).dump() + '\n');
  }

  void close_all() {
    is_in_agent = true;
    const std::scoped_lock lock(mutex_);
    for (const auto& [handle, context] : contexts_) context->close(true);
  }

  static inline Agent* instance = nullptr;

 private:
  static void on_callback(void* self, int domain, uint32_t id, const void* data) {
    if (is_in_agent) return;
    Agent& agent = *static_cast<Agent*>(self);
    try {
      if (domain == kResourceDomain) return agent.on_context_end(*static_cast<const CUcontext*>(data));
      agent.on_call(agent.calls_.at(id), *static_cast<const DriverCall*>(data));
    } catch (const std::exception& error) {
      agent.report(error);
    }
  }

  void on_context_end(CUcontext handle) {
    const std::scoped_lock lock(mutex_);
    if (const auto ended = contexts_.extract(handle)) ended.mapped()->close(false);
  }

  void on_call(Interest interest, const DriverCall& data) {
    const bool is_ahead = data.has_returned == 0;
    const bool has_succeeded = !is_ahead && *data.result == CUDA_SUCCESS;
    switch (interest.call) {
      case Call::kLaunch:
      case Call::kCooperativeLaunch:
      case Call::kExtendedLaunch:
        return on_launch(request_of(interest.call, data), data);
      case Call::kGraphLaunch:
        if (has_succeeded) {
          CUstream stream = stream_of(static_cast<const GraphLaunchArguments*>(data.arguments)->stream, data);
          within(context_of(stream, data), data, [&](Context& context) { context.note_graph_launch(stream); });
        }
        return;
      case Call::kInstantiate:
        if (is_ahead && settings_.records_launches) {
          CUgraph graph = static_cast<const InstantiateArguments*>(data.arguments)->graph;
          within(data.context, data, [&](Context& context) { record_graph(context, graph); });
        }
        return;
      case Call::kKernelNode:
      case Call::kAnyNode:
        if (has_succeeded) on_node(interest, data);
        return;
      case Call::kEncodeMap:
        if (has_succeeded) note_map(*static_cast<const EncodeArguments*>(data.arguments));
        return;
      case Call::kLoadModule:
      case Call::kLoadLibrary:
      case Call::kLoadFile:
        if (is_ahead) on_load(interest.call, *static_cast<LoadArguments*>(data.arguments));
        return;
      case Call::kLink:
        if (is_ahead) on_link(*static_cast<LinkArguments*>(data.arguments));
        return;
      case Call::kUnload:
        const std::scoped_lock lock(mutex_);
        for (const auto& [handle, context] : contexts_) context->forget_kernels();
    }
  }

  template <typename Action>
  void within(CUcontext handle, const DriverCall& data, const Action& action) {
    if (handle == nullptr) return;
    const Intrusion intrusion;
    std::optional<CurrentContext> current;
    if (handle != data.context) current.emplace(handle);
    action(part_in(handle));
  }

  Context& part_in(CUcontext handle) {
    std::unique_lock lock(mutex_);
    Context*& slot = contexts_[handle];
    if (slot != nullptr) return *slot;
    Context& context = *(slot = new Context(handle, settings_, loader_));
    for (const auto& [fingerprint, box] : boxes_) context.send(message::kTensorMap, {fingerprint, box});
    // Registered this late, it runs before the CUDA runtime tears the context down.
    std::atexit([] { instance->close_all(); });
    lock.unlock();
    loader_.return_borrowed_context();
    return context;
  }

  /// The driver may answer no other thread while it compiles, which the supervisor must not take for a hang.
  std::optional<std::string> substitute(const char* image) {
    const auto announce = [this](int change) {
      const std::scoped_lock lock(mutex_);
      compilations_ += change;
      for (const auto& [handle, context] : contexts_) context->send(message::kCompiling, compilations_);
    };
    announce(1);
    try {
      std::optional<std::string> text = loader_.substitute(image);
      announce(-1);
      return text;
    } catch (...) {
      announce(-1);
      throw;
    }
  }

  void on_load(Call call, LoadArguments& given) {
    if (given.image == nullptr || (call == Call::kLoadFile && access(given.image, R_OK) != 0)) return;
    const Intrusion intrusion;
    std::optional<std::string> text =
        substitute(call == Call::kLoadFile ? read_file(given.image).c_str() : given.image);
    if (!text) return;
    if (call == Call::kLoadFile) {
      const std::filesystem::path file =
          std::filesystem::path(settings_.socket)
              .replace_filename(cat(std::hash<std::string>()(*text), '-', gettid(), ".ptx"));
      formats::write_file(file, *text);
      text = file;
    }
    // The driver may read a library's image at any later time.
    thread_local std::string image_of_module;
    std::string& kept = call == Call::kLoadModule ? image_of_module : *new std::string;
    kept = std::move(*text);
    given.image = kept.c_str();
  }

  void on_link(LinkArguments& given) {
    if (given.type != CU_JIT_INPUT_PTX || given.data == nullptr) return;
    const Intrusion intrusion;
    thread_local std::optional<std::string> text;
    text = substitute(std::string(given.data, given.size).c_str());
    if (!text) return;
    given.data = text->c_str();
    given.size = text->size() + 1;
  }

  void note_map(const EncodeArguments& given) {
    TensorMapWords words{};
    std::memcpy(words.data(), given.map, sizeof words);
    const std::optional<TensorBox> box =
        given.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE
            ? box_of(given.type, {given.box, given.rank}, given.element_strides, given.swizzle)
            : std::nullopt;
    const nlohmann::json described = box ? nlohmann::json(*box) : nlohmann::json();
    const std::scoped_lock lock(mutex_);
    if (settings_.records_launches) box_bytes_[words] = box ? box->bytes() : 0;
    if (!boxes_.emplace(map_fingerprint(words), described).second) return;
    for (const auto& [handle, context] : contexts_)
      context->send(message::kTensorMap, {map_fingerprint(words), described});
  }

  void on_launch(const LaunchRequest& request, const DriverCall& data) {
    within(context_of(request.config.hStream, data), data, [&](Context& context) {
      const std::shared_ptr<Context::Kernel> kernel = context.arm(request.function);
      if (data.has_returned == 0) {
        if (settings_.records_launches) record(context, request);
      } else if (*data.result == CUDA_SUCCESS) {
        context.note_launch(*kernel, request.config.hStream);
        if (kernel->is_armed && request.may_start_early() && !kernel->has_started_early.exchange(true))
          context.send(message::kStartsEarly, kernel->symbol);
      } else if (kernel->is_armed) {
        context.send(message::kUnchecked, {kernel->symbol, "the driver refused a launch: " + error_text(*data.result)});
      }
    });
  }

  /// Nodes are armed as they are made, since the body of a conditional node cannot be reached from its graph.
  void on_node(Interest interest, const DriverCall& data) {
    const void* const node = static_cast<void* const*>(data.arguments)[interest.node_argument];
    const auto* const any = static_cast<const CUgraphNodeParams*>(node);
    if (interest.call == Call::kAnyNode && any->type != CU_GRAPH_NODE_TYPE_KERNEL) return;
    const auto [function, handle] = interest.call == Call::kAnyNode
                                        ? kernel_of(any->kernel, data)
                                        : kernel_of(*static_cast<const CUDA_KERNEL_NODE_PARAMS*>(node), data);
    within(handle, data, [&](Context& context) { context.note_launch(*context.arm(function), std::nullopt); });
  }

  void record(Context& context, LaunchRequest request) {
    const std::shared_ptr<Context::Kernel> kernel = context.arm(request.function);
    request.function = kernel->function;
    std::unique_lock lock(mutex_);
    const auto box_bytes = box_bytes_;
    lock.unlock();
    context.send(message::kLaunchRecord, capture_launch(request, kernel->symbol, box_bytes));
  }

  void record_graph(Context& context, CUgraph graph) {
    size_t count = 0;
    WARPLINT_DRIVER(cuGraphGetNodes)(graph, nullptr, &count);
    std::vector<CUgraphNode> nodes(count);
    WARPLINT_DRIVER(cuGraphGetNodes)(graph, nodes.data(), &count);
    for (CUgraphNode node : nodes) {
      CUgraphNodeType type{};
      WARPLINT_REQUIRE(cuGraphNodeGetType, node, &type);
      if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        CUgraph child = nullptr;
        WARPLINT_REQUIRE(cuGraphChildGraphNodeGetGraph, node, &child);
        record_graph(context, child);
      } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        record_node(context, node);
      }
    }
  }

  void record_node(Context& context, CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS given{};
    WARPLINT_REQUIRE(cuGraphKernelNodeGetParams, node, &given);
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    WARPLINT_DRIVER(cuGraphKernelNodeGetAttribute)(node, cluster.id, &cluster.value);
    const LaunchRequest request{
        .config = {given.gridDimX, given.gridDimY, given.gridDimZ, given.blockDimX, given.blockDimY, given.blockDimZ,
                   given.sharedMemBytes, nullptr, &cluster, 1},
        .function = given.func != nullptr ? given.func : reinterpret_cast<CUfunction>(given.kern),
        .parameters = given.kernelParams,
        .extra = given.extra,
        .is_graph_node = true};
    record(context, request);
  }

  AgentSettings settings_;
  Loader loader_;
  std::map<uint32_t, Interest> calls_;
  std::mutex mutex_;
  std::map<CUcontext, Context*> contexts_;
  int compilations_ = 0;
  std::set<std::pair<uint32_t, nlohmann::json>> boxes_;  ///< With their fingerprints.
  std::map<TensorMapWords, uint32_t> box_bytes_;
};

}  // namespace
}  // namespace warplint::verify

/// The driver calls this name in the library that CUDA_INJECTION64_PATH gives.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  using warplint::verify::Agent;
  const char* const settings = std::getenv(warplint::verify::kSettingsVariable);
  if (settings == nullptr || Agent::instance != nullptr) return 1;
  Agent::instance = new Agent(nlohmann::json::parse(settings).get<warplint::verify::AgentSettings>());
  try {
    Agent::instance->subscribe();
  } catch (const std::exception& error) {
    Agent::instance->report(error);
  }
  return 1;
}
