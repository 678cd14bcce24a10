// From what an application says of a texture or surface to the descriptor that kernels read.
#pragma once
#include "core/texture/array.h"
#include "transom/texture_abi.h"

namespace transom::core {

struct TextureDescription {
  abi::TextureKind kind = abi::TextureKind::kTexture;
  std::optional<CUDA_RESOURCE_DESC> resource;  // A reference may have none.
  CUDA_TEXTURE_DESC sampling{};
  std::optional<CUDA_RESOURCE_VIEW_DESC> view;
  // What cuTexRefSetFormat has said, for the linear memory that a reference is given next.
  CUarray_format format = CU_AD_FORMAT_FLOAT;
  unsigned channels = 1;

  // Null for linear memory.
  std::shared_ptr<ArrayBase> array() const;
  // 0 for an array.
  uint64_t linear_address() const;
  bool has_lost_resource() const;
};

void validate(const CUDA_TEXTURE_DESC& sampling);
// Throws unless a texture may start at the address.
void require_texture_alignment(const Device& device, uint64_t address);
// Throws if the parts do not suit one another. Integers are never filtered.
abi::Texture make_descriptor(const Device& device, const TextureDescription& description);

}  // namespace transom::core
