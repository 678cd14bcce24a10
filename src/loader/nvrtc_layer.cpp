// Programs that ask NVRTC for a cubin get PTX in its place, which the driver loads wherever it takes a cubin.
// Every other function is NVRTC's own.
#include <nvrtc.h>

#include <algorithm>
#include <string>
#include <vector>

#include "image/capability.h"
#include "loader/original.h"

namespace {

// A program asks for the capability that it was told, which Transom may have chosen past what its NVRTC
// knows. Earlier PTX serves as well.
std::string known_architecture(const std::string& asked) {
  const int number = static_cast<int>(std::strtol(asked.c_str(), nullptr, 10));
  int count = 0;
  if (std::ranges::count(transom::image::kCapabilities, number) == 0 ||
      ORIGINAL(nvrtcGetNumSupportedArchs) == nullptr ||
      ORIGINAL(nvrtcGetNumSupportedArchs)(&count) != NVRTC_SUCCESS || count <= 0)
    return asked;
  std::vector<int> known(count);
  if (ORIGINAL(nvrtcGetSupportedArchs)(known.data()) != NVRTC_SUCCESS) return asked;
  const int latest = std::ranges::max(known);
  return latest < number ? std::to_string(latest) : asked;
}

}  // namespace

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
    for (const std::string_view prefix : {"sm_", "compute_"}) {
      const size_t start = is_flag || follows_flag ? option.find(prefix) : std::string::npos;
      if (start == std::string::npos) continue;
      option =
          option.substr(0, start) + "compute_" + known_architecture(option.substr(start + prefix.size()));
      passed[index] = option.c_str();
      break;
    }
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
