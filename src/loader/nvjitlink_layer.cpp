// With line information, nvJitLink leaves the PTX in its cubin, where the driver finds it. Every other
// function is nvJitLink's own.
#define NVJITLINK_NO_INLINE
#include <nvJitLink.h>

#include <vector>

#include "loader/original.h"

namespace {

nvJitLinkResult create_linker(const char* name, nvJitLinkHandle* handle, uint32_t count,
                              const char** options) try {
  auto* create = transom::loader::original<decltype(nvJitLinkCreate)>(name);
  if (create == nullptr) return NVJITLINK_ERROR_INTERNAL;
  if (options == nullptr) return create(handle, count, options);
  std::vector<const char*> passed(options, options + count);
  passed.push_back("-lineinfo");
  return create(handle, passed.size(), passed.data());
} catch (const std::bad_alloc&) {
  return NVJITLINK_ERROR_INTERNAL;
}

}  // namespace

// The label avoids the header's own declarations, whose constness differs between releases.
#define CREATE_LINKER(name)                                                                     \
  LAYER_EXPORT decltype(nvJitLinkCreate) layer_##name asm(#name);                               \
  nvJitLinkResult layer_##name(nvJitLinkHandle* handle, uint32_t count, const char** options) { \
    return create_linker(#name, handle, count, options);                                        \
  }
// The header of each minor release calls a name of its own.
#define CREATE_LINKER_IN(major, minor) CREATE_LINKER(__nvJitLinkCreate_##major##_##minor)
// clang-format off
#define CREATE_LINKERS(major)                                                                                 \
  CREATE_LINKER_IN(major, 0) CREATE_LINKER_IN(major, 1) CREATE_LINKER_IN(major, 2) CREATE_LINKER_IN(major, 3) \
  CREATE_LINKER_IN(major, 4) CREATE_LINKER_IN(major, 5) CREATE_LINKER_IN(major, 6) CREATE_LINKER_IN(major, 7) \
  CREATE_LINKER_IN(major, 8) CREATE_LINKER_IN(major, 9)
// clang-format on

CREATE_LINKER(nvJitLinkCreate)
CREATE_LINKERS(TRANSOM_RELEASE)
