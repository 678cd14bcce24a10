#include "core/texture/texture.h"

#include <cstring>
#include <utility>

#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

// Programs destroy an object as soon as they have launched the kernel that uses it. So its descriptor is used
// again only once the device has finished the work that it had some time after that.
class DescriptorPool {
 public:
  uint64_t take(const Device& device) {
    recycle(device);
    const std::lock_guard lock(mutex_);
    Addresses& unused = unused_[&device];
    if (unused.empty()) {
      const hsa::Memory& block =
          blocks_.emplace_back(hsa::Memory::on_gpu(device.gpu, kBatch * sizeof(abi::Texture)));
      for (size_t index = 0; index < kBatch; ++index)
        unused.push_back(block.address() + index * sizeof(abi::Texture));
    }
    const uint64_t address = unused.back();
    unused.pop_back();
    return address;
  }

  void give_back(const Device& device, uint64_t address) {
    const std::lock_guard lock(mutex_);
    returned_[&device].push_back(address);
  }

 private:
  using Addresses = std::vector<uint64_t>;
  static constexpr size_t kBatch = 256;

  void recycle(const Device& device) {
    std::unique_lock lock(mutex_);
    if (returned_[&device].size() < kBatch) return;
    const Addresses batch = std::exchange(returned_[&device], {});
    lock.unlock();
    const Resource in_use(nullptr, [this, &device, batch](const void*) {
      const std::lock_guard relock(mutex_);
      std::ranges::copy(batch, std::back_inserter(unused_[&device]));
    });
    for (const auto& context : all_objects<Context>()) {
      if (&context->device != &device || !context->is_active() || context->sticky_error->code() != 0)
        continue;
      for (const auto& stream : context->streams.all()) {
        if (!stream->is_idle()) keep_until(stream->mark(), in_use);
      }
    }
  }

  std::mutex mutex_;
  std::vector<hsa::Memory> blocks_;
  std::map<const Device*, Addresses> unused_;
  std::map<const Device*, Addresses> returned_;
};

void write_descriptor(uint64_t address, const abi::Texture& descriptor) {
  hsa::copy_now(reinterpret_cast<void*>(address), &descriptor, sizeof descriptor);
}

// Objects are checked more strictly than references, whose state arrives piece by piece.
uint64_t new_descriptor(const Device& device, const TextureDescription& description) {
  validate(description.sampling);
  const abi::Texture descriptor = make_descriptor(device, description);
  const CUresourcetype type = description.resource->resType;
  require(description.kind == abi::TextureKind::kTexture || type == CU_RESOURCE_TYPE_ARRAY,
          "a surface's resource must be an array");
  if (const uint64_t address = description.linear_address()) {
    require(!description.view, "only an array can have a view");
    require_texture_alignment(device, address);
  }
  require(
      (description.sampling.flags & CU_TRSF_SEAMLESS_CUBEMAP) == 0 || descriptor.has(abi::Texture::kSeamless),
      "only a cubemap can be seamless");
  const uint64_t address = immortal<DescriptorPool>().take(device);
  write_descriptor(address, descriptor);
  return address;
}

}  // namespace

Texture::Texture(uint64_t id, std::shared_ptr<Context> context, uint64_t descriptor_address,
                 const TextureDescription& description)
    : Object(id),
      context(std::move(context)),
      descriptor_address_(descriptor_address),
      description_(description) {}

TextureDescription Texture::description() const {
  const std::lock_guard lock(mutex_);
  return description_;
}

void Texture::change(const std::function<void(TextureDescription&)>& edit) {
  const std::lock_guard lock(mutex_);
  TextureDescription changed = description_;
  if (changed.has_lost_resource()) changed.resource.reset();
  edit(changed);
  validate(changed.sampling);
  const abi::Texture descriptor = make_descriptor(context->device, changed);
  if (descriptor_address_ != 0) {
    context->synchronize();
    write_descriptor(descriptor_address_, descriptor);
  }
  description_ = changed;
}

TextureObject::TextureObject(const std::shared_ptr<Context>& context, const TextureDescription& description)
    : TextureObject(context, description, new_descriptor(context->device, description)) {}

TextureObject::TextureObject(const std::shared_ptr<Context>& context, const TextureDescription& description,
                             uint64_t address)
    : Texture(address, context, address, description) {}

TextureObject::~TextureObject() { immortal<DescriptorPool>().give_back(context->device, id()); }

std::shared_ptr<TextureObject> find_texture_object(uint64_t handle, abi::TextureKind kind) {
  auto object = try_find<TextureObject>(handle);
  if (object && object->description().kind == kind) return object;
  fail(kInvalidValue, text("{:#x} is not a {} object, or has been destroyed", handle,
                           kind == abi::TextureKind::kTexture ? "texture" : "surface"));
}

TextureDescription unbound_description(abi::TextureKind kind) {
  constexpr CUaddress_mode kClamp = CU_TR_ADDRESS_MODE_CLAMP;
  const unsigned flags = kind == abi::TextureKind::kSurface ? CU_TRSF_READ_AS_INTEGER : 0;
  return {.kind = kind, .sampling = {.addressMode = {kClamp, kClamp, kClamp}, .flags = flags}};
}

uint64_t reference_variable(Module& module, std::string_view name, abi::TextureKind kind) {
  const jit::Variable* variable = module.library->find_variable(name);
  constexpr size_t kKindAt = offsetof(abi::Texture, kind);
  if (variable == nullptr || variable->size != sizeof(abi::Texture) ||
      variable->initial_bytes.size() != kKindAt + sizeof kind ||
      std::memcmp(&variable->initial_bytes[kKindAt], &kind, sizeof kind) != 0) {
    fail(CUDA_ERROR_NOT_FOUND);
  }
  return module.variables().of(variable->location);
}

void map_array(ArrayBase& array, const std::shared_ptr<PhysicalAllocation>& physical, uint64_t offset) {
  array.context->synchronize();
  if (physical) {
    array.memory->map(physical, offset);
  } else {
    array.memory->release();
  }
  for (const auto& texture : all_objects<Texture>()) {
    const TextureDescription description = texture->description();
    const auto used = description.has_lost_resource() ? nullptr : description.array();
    if (used && used->memory == array.memory) texture->change([](TextureDescription&) {});
  }
}

}  // namespace transom::core
