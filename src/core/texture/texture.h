// Textures and surfaces, as objects and as references. Each keeps a descriptor in device memory.
#pragma once
#include "core/code/module.h"
#include "core/texture/description.h"

namespace transom::core {

class Texture : public Object {
 public:
  const Context* owner() const override { return context.get(); }
  TextureDescription description() const;

  // Changes nothing if it throws. Kernels that were launched before see the old state, so it waits for them.
  // A resource that has been freed since is forgotten.
  void change(const std::function<void(TextureDescription&)>& edit);

  const std::shared_ptr<Context> context;

 protected:
  Texture(uint64_t id, std::shared_ptr<Context> context, uint64_t descriptor_address,
          const TextureDescription& description);

 private:
  const uint64_t descriptor_address_;  // 0 for a reference that belongs to no module.
  mutable std::mutex mutex_;
  TextureDescription description_;
};

// The handle of a texture or surface object is the address of its descriptor.
class TextureObject : public Texture {
 public:
  using Handle = uint64_t;

  TextureObject(const std::shared_ptr<Context>& context, const TextureDescription& description);
  ~TextureObject() override;

 private:
  TextureObject(const std::shared_ptr<Context>& context, const TextureDescription& description,
                uint64_t address);
};

std::shared_ptr<TextureObject> find_texture_object(uint64_t handle, abi::TextureKind kind);

TextureDescription unbound_description(abi::TextureKind kind);

template <class ReferenceHandle, abi::TextureKind kKindOfReference>
class Reference : public Texture {
 public:
  using Handle = ReferenceHandle;
  static constexpr abi::TextureKind kKind = kKindOfReference;
  static constexpr const char* kNoun =
      kKind == abi::TextureKind::kTexture ? "texture reference" : "surface reference";

  Reference(std::shared_ptr<Context> context, uint64_t variable)
      : Texture(Object().id(), std::move(context), variable, unbound_description(kKind)),
        is_in_module(variable != 0) {}

  const bool is_in_module;
};

using TextureReference = Reference<CUtexref, abi::TextureKind::kTexture>;
using SurfaceReference = Reference<CUsurfref, abi::TextureKind::kSurface>;

// Throws CUDA_ERROR_NOT_FOUND unless the module has a .texref or .surfref of that name.
uint64_t reference_variable(Module& module, std::string_view name, abi::TextureKind kind);

template <class SomeReference>
typename SomeReference::Handle reference_in(Module& module, std::string_view name) {
  const uint64_t variable = reference_variable(module, name, SomeReference::kKind);
  return handle_of(static_cast<const SomeReference&>(*module.object_for(
      variable, [&] { return std::make_shared<SomeReference>(module.context, variable); })));
}

// Gives a deferred array memory, or with a null allocation takes it away, and tells the textures over it.
void map_array(ArrayBase& array, const std::shared_ptr<PhysicalAllocation>& physical, uint64_t offset);

}  // namespace transom::core
