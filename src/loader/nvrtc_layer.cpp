// Programs that ask NVRTC for a cubin get PTX in its place, which the driver loads wherever it takes a cubin.
// Every other function is NVRTC's own.
#include <nvrtc.h>

#include <string>
#include <vector>

#include "loader/original.h"

// A virtual architecture makes NVRTC stop at PTX, which also saves its slowest stage.
LAYER_EXPORT nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count,
                                             const char* const* options) try {
  if (count <= 0 || options == nullptr) return ORIGINAL(nvrtcCompileProgram)(program, count, options);
  std::vector<const char*> passed(options, options + count);
  std::vector<std::string> rewritten(count);
  bool follows_flag = false;
  for (int index = 0; index < count && options[index] != nullptr; ++index) {
    std::string& option = rewritten[index] = options[index];
    const bool is_flag = option.starts_with("-arch") || option.starts_with("--gpu-architecture");
    const size_t real = option.find("sm_");
    if ((is_flag || follows_flag) && real != std::string::npos)
      passed[index] = option.replace(real, 2, "compute").c_str();
    follows_flag = is_flag && option.find('_') == std::string::npos;
  }
  return ORIGINAL(nvrtcCompileProgram)(program, count, passed.data());
} catch (const std::bad_alloc&) {
  return NVRTC_ERROR_OUT_OF_MEMORY;
}

LAYER_EXPORT nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return ORIGINAL(nvrtcGetPTXSize)(program, size);
}

LAYER_EXPORT nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return ORIGINAL(nvrtcGetPTX)(program, cubin);
}
