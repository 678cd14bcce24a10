// CUDA's arrays are linear device memory here, with no gaps between rows or slices.
#pragma once
#include "core/launch/transfer_kernel.h"
#include "core/texture/array_memory.h"
#include "core/texture/format.h"

namespace transom::core {

class Array;

// What arrays and mipmapped arrays share.
class ArrayBase : public ContextObject {
 public:
  bool is_layered() const { return (descriptor.Flags & CUDA_ARRAY3D_LAYERED) != 0; }
  bool is_cubemap() const { return (descriptor.Flags & CUDA_ARRAY3D_CUBEMAP) != 0; }
  bool is_volume() const { return descriptor.Depth != 0 && !is_layered() && !is_cubemap(); }
  // Throws for a planar array.
  TexelFormat texel() const { return TexelFormat::of(descriptor.Format, descriptor.NumChannels); }

  // The levels or planes.
  const std::vector<std::shared_ptr<Array>>& parts() const { return parts_; }
  // Waits for the work that may still use it, as CUDA does.
  void destroy();
  void on_retire() override;

  const CUDA_ARRAY3D_DESCRIPTOR descriptor;
  const std::shared_ptr<ArrayMemory> memory;
  const bool is_part;

 protected:
  // Makes the memory, which the parts divide among them if there are any.
  ArrayBase(const std::shared_ptr<Context>& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor,
            const std::vector<CUDA_ARRAY3D_DESCRIPTOR>& parts);
  ArrayBase(const ArrayBase& whole, const CUDA_ARRAY3D_DESCRIPTOR& descriptor);

 private:
  std::vector<std::shared_ptr<Array>> parts_;
};

class Array : public ArrayBase {
 public:
  using Handle = CUarray;
  static constexpr const char* kNoun = "array";

  Array(const std::shared_ptr<Context>& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor);
  Array(const ArrayBase& whole, const CUDA_ARRAY3D_DESCRIPTOR& descriptor, uint64_t offset);

  Extent extent() const;
  // 0 while it has no memory.
  uint64_t address() const { return memory->address() == 0 ? 0 : memory->address() + offset_; }
  // For copies. These throw unless what is asked for lies within the array; `x` counts bytes.
  Region region_at(uint64_t x, uint64_t y, uint64_t z, const Extent& wanted) const;
  uint64_t bytes_at(uint64_t offset, uint64_t count) const;

 private:
  uint64_t offset_ = 0;
};

class MipmappedArray : public ArrayBase {
 public:
  using Handle = CUmipmappedArray;
  static constexpr const char* kNoun = "mipmapped array";

  MipmappedArray(const std::shared_ptr<Context>& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor,
                 unsigned levels);
};

}  // namespace transom::core
