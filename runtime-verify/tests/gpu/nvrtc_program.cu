// Compiles a kernel with NVRTC, and hands it to the driver. Usage: nvrtc_program module|library|file|link|cubin
// good|bad
#include <fstream>
#include <string>

#include <cuda.h>
#include <nvrtc.h>

#include "launcher.cuh"

// With no launch bounds and 1,024 threads, it only fits if the hooks keep to 64 registers.
constexpr const char* kSource = R"(
extern "C" __global__ void reverse(unsigned* data, bool skips_barrier) {
  __shared__ unsigned slots[1024];
  slots[threadIdx.x] = data[threadIdx.x];
  if (!skips_barrier) __syncthreads();
  data[threadIdx.x] = slots[1023 - threadIdx.x];
})";

template <class Status>
static void require(Status status) {
  if (status != 0) throw std::runtime_error("error " + std::to_string(status));
}

static std::string compile(bool to_cubin) {
  nvrtcProgram program;
  require(nvrtcCreateProgram(&program, kSource, "reverse.cu", 0, nullptr, nullptr));
  const char* const options[] = {to_cubin ? "-arch=sm_90" : "-arch=compute_90", "-lineinfo"};
  require(nvrtcCompileProgram(program, 2, options));
  size_t size = 0;
  require((to_cubin ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size));
  std::string image(size, '\0');
  require((to_cubin ? nvrtcGetCUBIN : nvrtcGetPTX)(program, image.data()));
  return image;
}

static CUfunction load(const std::string& way, std::string& image, const std::string& file) {
  CUmodule module;
  void* data = image.data();
  if (way == "link") {
    CUlinkState link;
    size_t size = 0;
    require(cuLinkCreate(0, nullptr, nullptr, &link));
    require(cuLinkAddData(link, CU_JIT_INPUT_PTX, image.data(), image.size(), "reverse", 0, nullptr, nullptr));
    require(cuLinkComplete(link, &data, &size));
  }
  if (way == "library") {
    CUlibrary library;
    require(cuLibraryLoadData(&library, data, nullptr, nullptr, 0, nullptr, nullptr, 0));
    require(cuLibraryGetModule(&module, library));
  } else if (way == "file") {
    std::ofstream(file) << image.c_str();
    require(cuModuleLoad(&module, file.c_str()));
  } else {
    require(cuModuleLoadData(&module, data));
  }
  CUfunction function;
  require(cuModuleGetFunction(&function, module, "reverse"));
  return function;
}

int main(int argc, char** argv) {
  if (argc != 3) return std::puts("usage: nvrtc_program module|library|file|link|cubin good|bad"), 2;
  return launcher::run([&] {
    launcher::Data data(false, 1024);
    std::string image = compile(argv[1] == std::string("cubin"));
    CUfunction function = load(argv[1], image, std::string(argv[0]) + ".ptx");
    bool is_bad = argv[2] == std::string("bad");
    void* arguments[] = {&data.memory, &is_bad};
    kernels::testing::run_watched([&](cudaStream_t stream) {
      require(cuLaunchKernel(function, 1, 1, 1, 1024, 1, 1, 0, stream, arguments, nullptr));
    });
  });
}
