// CUDA 11's texture and surface references: host variables that stand for a module's own.
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/texture/channels.h"
#include "runtime/texture/sampling.h"
#include "support/lifetime.h"

namespace transom::runtime {
namespace {

using cuda11::TextureReference;

struct Binding {
  const TextureReference* variable;
  CUarray_format format;
  size_t offset;
  TextureReference applied;
};

// Each context has its own handle for a variable.
struct Bindings {
  std::mutex mutex;
  std::map<CUtexref, Binding> by_handle;
};

constinit std::atomic<bool> has_bound_texture = false;

bool is_texture(SymbolKind kind) {
  return kind == SymbolKind::kTexture || kind == SymbolKind::kNormalisedTexture;
}

CUtexref handle_for(const void* texture) {
  require(is_texture(kind_of(texture)), "the symbol is not a texture reference", cudaErrorInvalidTexture);
  const auto [module, name] = name_in_context(texture);
  CUtexref handle = nullptr;
  cu::ModuleGetTexRef(&handle, module, name);
  return handle;
}

CUsurfref surface_handle_for(const void* surface) {
  require(kind_of(surface) == SymbolKind::kSurface, "the symbol is not a surface reference",
          cudaErrorInvalidSurface);
  const auto [module, name] = name_in_context(surface);
  CUsurfref handle = nullptr;
  cu::ModuleGetSurfRef(&handle, module, name);
  return handle;
}

void apply_sampling(CUtexref handle, Binding& binding) {
  const TextureReference given = *binding.variable;
  const bool reads_fractions = kind_of(binding.variable) == SymbolKind::kNormalisedTexture;
  const CUDA_TEXTURE_DESC sampling =
      driver_sampling({.filterMode = given.filter,
                       .readMode = reads_fractions ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
                       .sRGB = given.is_srgb,
                       .normalizedCoords = given.is_normalised,
                       .mipmapFilterMode = given.mipmap_filter,
                       .disableTrilinearOptimization = given.disables_trilinear_optimisation},
                      binding.format);
  cu::TexRefSetFlags(handle, sampling.flags);
  cu::TexRefSetFilterMode(handle, sampling.filterMode);
  for (int axis = 0; axis < 3; ++axis)
    cu::TexRefSetAddressMode(handle, axis, static_cast<CUaddress_mode>(given.address_modes[axis]));
  cu::TexRefSetMaxAnisotropy(handle, given.max_anisotropy);
  cu::TexRefSetMipmapFilterMode(handle, sampling.mipmapFilterMode);
  cu::TexRefSetMipmapLevelBias(handle, given.mipmap_bias);
  cu::TexRefSetMipmapLevelClamp(handle, given.min_level, given.max_level);
  binding.applied = given;
}

// `attach` gives the driver the memory, and returns the offset at which the texels start.
template <class Attach>
size_t bind_texture(const TextureReference* texture, const cudaChannelFormatDesc* channels,
                    const Attach& attach) {
  const DriverFormat format = format_of(deref(channels));
  cuda11::cudaUnbindTexture(texture);
  CUtexref handle = handle_for(texture);
  Binding binding{texture, format.format};
  cu::TexRefSetFormat(handle, format.format, static_cast<int>(format.channels));
  apply_sampling(handle, binding);
  binding.offset = attach(handle, format);
  auto& bindings = immortal<Bindings>();
  const std::lock_guard lock(bindings.mutex);
  bindings.by_handle.insert_or_assign(handle, binding);
  has_bound_texture = true;
  return binding.offset;
}

}  // namespace

void cuda11::cudaBindTexture(size_t* offset, const TextureReference* texture, const void* pointer,
                             const cudaChannelFormatDesc* channels, size_t size) {
  set_if_wanted(offset, bind_texture(texture, channels, [&](CUtexref handle, DriverFormat) {
                  size_t skipped = 0;
                  cu::TexRefSetAddress_v2(offset != nullptr ? &skipped : nullptr, handle, address_of(pointer),
                                          size);
                  return skipped;
                }));
}

void cuda11::cudaBindTexture2D(size_t* offset, const TextureReference* texture, const void* pointer,
                               const cudaChannelFormatDesc* channels, size_t width, size_t height,
                               size_t pitch) {
  set_if_wanted(offset, bind_texture(texture, channels, [&](CUtexref handle, DriverFormat format) {
                  const CUDA_ARRAY_DESCRIPTOR shape{width, height, format.format, format.channels};
                  cu::TexRefSetAddress2D_v3(handle, &shape, address_of(pointer), pitch);
                  return 0;
                }));
}

void cuda11::cudaBindTextureToArray(const TextureReference* texture, cudaArray_const_t array,
                                    const cudaChannelFormatDesc* channels) {
  bind_texture(texture, channels, [&](CUtexref handle, DriverFormat) {
    cu::TexRefSetArray(handle, driver_array(array), CU_TRSA_OVERRIDE_FORMAT);
    return 0;
  });
}

void cuda11::cudaBindTextureToMipmappedArray(const TextureReference* texture,
                                             cudaMipmappedArray_const_t array,
                                             const cudaChannelFormatDesc* channels) {
  bind_texture(texture, channels, [&](CUtexref handle, DriverFormat) {
    cu::TexRefSetMipmappedArray(handle,
                                reinterpret_cast<CUmipmappedArray>(const_cast<cudaMipmappedArray_t>(array)),
                                CU_TRSA_OVERRIDE_FORMAT);
    return 0;
  });
}

void cuda11::cudaUnbindTexture(const TextureReference* texture) {
  CUtexref handle = handle_for(texture);
  auto& bindings = immortal<Bindings>();
  const std::lock_guard lock(bindings.mutex);
  if (bindings.by_handle.erase(handle) != 0) cu::TexRefSetAddress_v2(nullptr, handle, 0, 0);
}

void cuda11::cudaGetTextureAlignmentOffset(size_t* offset, const TextureReference* texture) {
  CUtexref handle = handle_for(texture);
  auto& bindings = immortal<Bindings>();
  const std::lock_guard lock(bindings.mutex);
  const auto found = bindings.by_handle.find(handle);
  require(found != bindings.by_handle.end(), "the texture is not bound", cudaErrorInvalidTextureBinding);
  out(offset).set(found->second.offset);
}

void cuda11::cudaGetTextureReference(const void** texture, const void* symbol) {
  handle_for(symbol);
  out(texture).set(symbol);
}

void cuda11::cudaBindSurfaceToArray(const void* surface, cudaArray_const_t array,
                                    const cudaChannelFormatDesc* /*channels*/) {
  cu::SurfRefSetArray(surface_handle_for(surface), driver_array(array), 0);
}

void cuda11::cudaGetSurfaceReference(const void** surface, const void* symbol) {
  surface_handle_for(symbol);
  out(surface).set(symbol);
}

void cuda11::refresh_texture_references() {
  if (!has_bound_texture) return;
  auto& bindings = immortal<Bindings>();
  const std::lock_guard lock(bindings.mutex);
  // A variable ends with its library.
  std::erase_if(bindings.by_handle,
                [](const auto& entry) { return !is_texture(kind_of(entry.second.variable)); });
  for (auto& [handle, binding] : bindings.by_handle) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): any changed bit counts.
    const bool has_changed = std::memcmp(binding.variable, &binding.applied, sizeof binding.applied) != 0;
    if (has_changed && handle == handle_for(binding.variable)) apply_sampling(handle, binding);
  }
}

}  // namespace transom::runtime
