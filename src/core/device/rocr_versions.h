// Which ROCr each GPU needs.
#pragma once
#include <filesystem>
#include <string_view>

namespace transom::core {

struct RocrRequirement {
  std::string_view isa;
  const char* release;     // Of ROCm.
  unsigned library_minor;  // The 15 of libhsa-runtime64.so.1.15.0, which several releases may share.
  // Most GPUs are unknown to an older ROCr. One that lists the GPU and then mishandles it is told by the
  // version of AMD's extensions, once it has started.
  unsigned extension_minor = 0;
  const char* defect = nullptr;
};

// For a GPU that asks for nothing more, the oldest that we can use at all.
const RocrRequirement& rocr_requirement(std::string_view isa);

// Whether the file exists, and its name shows no version that is too old for the GPU.
bool rocr_may_serve(const std::filesystem::path& rocr, std::string_view isa);

}  // namespace transom::core
