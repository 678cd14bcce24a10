#include "libraries/cufft/callbacks.h"

#define NVJITLINK_NO_INLINE
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <optional>

#include "libraries/common/status.h"
#include "support/text.h"

namespace transom::cufft {
namespace {

using maths::fail_with;

constexpr std::string_view kKernelSource = R"(
struct Extent { long long counts[4], strides[4]; };
struct Arguments { void* buffer; T* staged; void* information; Extent extent; long long size; };
#if STORES
LINKAGE __device__ void CALLBACK(void*, unsigned long long, T, void*, void*);
#else
LINKAGE __device__ T CALLBACK(void*, unsigned long long, void*, void*);
#endif
extern "C" __global__ void transom_fft_callback(Arguments a) {
  extern __shared__ char shared[];
  for (long long index = blockIdx.x * blockDim.x + threadIdx.x; index < a.size; index += gridDim.x * blockDim.x) {
    long long offset = 0, rest = index;
    for (int axis = 0; axis < 4; rest /= a.extent.counts[axis++])
      offset += rest % a.extent.counts[axis] * a.extent.strides[axis];
#if STORES
    CALLBACK(a.buffer, offset, a.staged[offset], a.information, shared);
#else
    a.staged[offset] = CALLBACK(a.buffer, offset, a.information, shared);
#endif
  }
})";

struct Arguments {
  const void* buffer;
  void *staged, *information;
  Extent extent;
  int64_t size;
};

// cuFFT 11 is CUDA 12's.
void* open_tool(const char* stem) {
  const std::string file = text("lib{}.so.{}", stem, maths::kSoversion + 1);
  void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) fail_with(CUFFT_MISSING_DEPENDENCY, text("callbacks need NVIDIA's {}", file));
  return library;
}

#define TOOL(library, function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

// The oldest that both releases compile for, since the linker takes no input that is newer than its target.
constexpr const char* kWrapperTarget = "-arch=compute_75";

std::string compile(const std::string& source) {
  void* nvrtc = open_tool("nvrtc");
  const std::array options{kWrapperTarget, "-dlto", "-rdc=true"};
  nvrtcProgram program = nullptr;
  size_t size = 0;
  std::string code;
  if (TOOL(nvrtc, nvrtcCreateProgram)(&program, source.c_str(), "callback.cu", 0, nullptr, nullptr) == 0 &&
      TOOL(nvrtc, nvrtcCompileProgram)(program, options.size(), options.data()) == 0 &&
      TOOL(nvrtc, nvrtcGetLTOIRSize)(program, &size) == 0) {
    code.resize(size);
    TOOL(nvrtc, nvrtcGetLTOIR)(program, code.data());
  }
  TOOL(nvrtc, nvrtcDestroyProgram)(&program);
  if (code.empty()) fail_with(CUFFT_NVRTC_FAILURE, "the callback's name is not that of a function");
  return code;
}

std::string link(const std::string& kernel, const std::string& callback) {
  void* linker = open_tool("nvJitLink");
  const std::string target =
      text("-arch=sm_{}{}", maths::device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           maths::device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  std::array options{target.c_str(), "-lto", "-ptx"};
  nvJitLinkHandle handle = nullptr;
  if (TOOL(linker, nvJitLinkCreate)(&handle, options.size(), options.data()) != 0)
    fail_with(CUFFT_NVJITLINK_FAILURE, "nvJitLink cannot start");
  const auto add = [&](const std::string& code) {
    return TOOL(linker, nvJitLinkAddData)(handle, NVJITLINK_INPUT_ANY, code.data(), code.size(),
                                          "callback") == 0;
  };
  size_t size = 0;
  std::string ptx;
  if (add(kernel) && add(callback) && TOOL(linker, nvJitLinkComplete)(handle) == 0 &&
      TOOL(linker, nvJitLinkGetLinkedPtxSize)(handle, &size) == 0) {
    ptx.resize(size);
    TOOL(linker, nvJitLinkGetLinkedPtx)(handle, ptx.data());
  }
  TOOL(linker, nvJitLinkDestroy)(&handle);
  return ptx;
}

std::string ptx_for(const char* name, const std::string& code, cufftXtCallbackType type) {
  constexpr std::array kTypes{"float2", "double2", "float", "double"};
  constexpr std::array kEndings{"Complex", "DoubleComplex", "Real", "DoubleReal"};
  const bool stores = type >= CUFFT_CB_ST_COMPLEX;
  const std::string function =
      name != nullptr ? name : text("cufftJITCallback{}{}", stores ? "Store" : "Load", kEndings[type % 4]);
  const size_t scope = function.rfind("::");
  const std::string last = scope == std::string::npos ? function : function.substr(scope + 2);
  for (const char* linkage : {"extern", "extern \"C\""}) {
    std::string source =
        text("typedef {} T;\n#define STORES {:d}\n#define LINKAGE {}\n#define CALLBACK {}\n{}",
             kTypes[type % 4], stores, linkage, last, kKernelSource);
    if (scope != std::string::npos)
      source = text("namespace {} {{\n{}\n}}", function.substr(0, scope), source);
    // A function that was not found stays in the PTX as a declaration.
    const std::string ptx = link(compile(source), code);
    const auto is_missing = [&](const std::string& line) {
      return line.starts_with(".extern .func") && line.find(last) != std::string::npos;
    };
    if (!ptx.empty() && std::ranges::none_of(split(ptx, '\n'), is_missing)) return ptx;
  }
  fail_with(CUFFT_NVJITLINK_FAILURE, text("the callback's code has no function {} of this type", function));
}

}  // namespace

Callback::Callback(const char* name, const std::string& code, cufftXtCallbackType type, void* information)
    : type(type), information_(information) {
  CUlibrary library = nullptr;
  const std::string ptx = ptx_for(name, code, type);
  cu::LibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  library_.reset(library, cu::LibraryUnload.legacy);
  cu::LibraryGetKernel(&kernel_, library, "transom_fft_callback");
}

void Callback::run(CUstream stream, const void* buffer, void* staged, const Extent& extent) const {
  const Arguments arguments{buffer, staged, information_, extent, extent.size()};
  maths::Shape shape = maths::cover(extent.size());
  shape.shared_bytes = shared_bytes;
  maths::launch_kernel(stream, shape, kernel_, &arguments);
}

}  // namespace transom::cufft
