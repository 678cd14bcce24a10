// With line information, nvJitLink leaves the PTX in its cubin, where the driver finds it. Every function but
// these three is nvJitLink's own.
#define NVJITLINK_NO_INLINE
#include <elf.h>
#include <fcntl.h>
#include <nvJitLink.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <vector>

#include "loader/original.h"

namespace {

using transom::loader::original;

nvJitLinkResult create_linker(const char* symbol, nvJitLinkHandle* handle, uint32_t count,
                              const char** options) try {
  auto* create = original<decltype(nvJitLinkCreate)>(symbol);
  if (create == nullptr) return NVJITLINK_ERROR_INTERNAL;
  if (options == nullptr) return create(handle, count, options);
  std::vector<const char*> passed(options, options + count);
  passed.push_back("-lineinfo");
  return create(handle, passed.size(), passed.data());
} catch (const std::bad_alloc&) {
  return NVJITLINK_ERROR_INTERNAL;
}

// What a program takes for a cubin is PTX if it came through our layer over NVRTC.
nvJitLinkInputType true_type(nvJitLinkInputType claimed, std::string_view start) {
  const bool is_ptx = claimed == NVJITLINK_INPUT_CUBIN && !start.empty() && !start.starts_with(ELFMAG);
  return is_ptx ? NVJITLINK_INPUT_PTX : claimed;
}

nvJitLinkResult add_data(const char* symbol, nvJitLinkHandle handle, nvJitLinkInputType type,
                         const void* data, size_t size, const char* name) {
  auto* add = original<decltype(nvJitLinkAddData)>(symbol);
  if (add == nullptr) return NVJITLINK_ERROR_INTERNAL;
  if (data != nullptr) type = true_type(type, {static_cast<const char*>(data), size});
  return add(handle, type, data, size, name);
}

nvJitLinkResult add_file(const char* symbol, nvJitLinkHandle handle, nvJitLinkInputType type,
                         const char* path) {
  auto* add = original<decltype(nvJitLinkAddFile)>(symbol);
  if (add == nullptr) return NVJITLINK_ERROR_INTERNAL;
  if (const int file = path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    std::array<char, SELFMAG> start{};
    if (pread(file, start.data(), start.size(), 0) == SELFMAG)
      type = true_type(type, {start.data(), start.size()});
    close(file);
  }
  return add(handle, type, path);
}

}  // namespace

// The label avoids the header's own declarations, whose constness differs between releases.
#define WRAP(symbol, wrapper, parameters, ...)                         \
  LAYER_EXPORT nvJitLinkResult layer_##symbol parameters asm(#symbol); \
  nvJitLinkResult layer_##symbol parameters { return wrapper(#symbol, __VA_ARGS__); }
// clang-format off
#define WRAP_ALL(prefix, suffix)                                                                                \
  WRAP(prefix##Create##suffix, create_linker, (nvJitLinkHandle* handle, uint32_t count, const char** options),  \
       handle, count, options)                                                                                  \
  WRAP(prefix##AddData##suffix, add_data,                                                                       \
       (nvJitLinkHandle handle, nvJitLinkInputType type, const void* data, size_t size, const char* name),      \
       handle, type, data, size, name)                                                                          \
  WRAP(prefix##AddFile##suffix, add_file, (nvJitLinkHandle handle, nvJitLinkInputType type, const char* path),  \
       handle, type, path)
// The header of each minor release calls names of its own.
#define WRAP_MINOR(major, minor) WRAP_ALL(__nvJitLink, _##major##_##minor)
#define WRAP_RELEASE(major)                                                                                \
  WRAP_MINOR(major, 0) WRAP_MINOR(major, 1) WRAP_MINOR(major, 2) WRAP_MINOR(major, 3) WRAP_MINOR(major, 4) \
  WRAP_MINOR(major, 5) WRAP_MINOR(major, 6) WRAP_MINOR(major, 7) WRAP_MINOR(major, 8) WRAP_MINOR(major, 9)
// clang-format on

WRAP_ALL(nvJitLink, )
WRAP_RELEASE(TRANSOM_RELEASE)
