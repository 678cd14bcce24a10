#include "core/stream/green_context.h"

#include <bitset>
#include <cstring>
#include <numeric>

#include "core/device/device_list.h"
#include "core/stream/primary_context.h"

namespace transom::core {
namespace {

// What we keep in the part of a resource that is the driver's own.
struct ResourceContents {
  static constexpr uint32_t kTag = 0x53524d54;

  uint32_t tag = kTag;
  int device = 0;
  std::bitset<512> members;
};
static_assert(sizeof(ResourceContents) <= sizeof(CUdevResource::_internal_padding));

std::pair<Device*, std::vector<uint32_t>> read_resource(const CUdevResource& resource) {
  ResourceContents contents;
  std::memcpy(static_cast<void*>(&contents), resource._internal_padding, sizeof contents);
  require(resource.type == CU_DEV_RESOURCE_TYPE_SM && contents.tag == ResourceContents::kTag,
          "the resource is not a set of multiprocessors", CUDA_ERROR_INVALID_RESOURCE_TYPE);
  std::vector<uint32_t> members;
  for (uint32_t index = 0; index < contents.members.size(); ++index) {
    if (contents.members[index]) members.push_back(index);
  }
  return {&device_at(contents.device), members};
}

}  // namespace

CUdevResource resource_for(const Device& device, std::span<const uint32_t> multiprocessors) {
  if (multiprocessors.empty()) return {};
  ResourceContents contents{.device = device.ordinal};
  for (const uint32_t index : multiprocessors) contents.members.set(index);
  CUdevResource resource{.type = CU_DEV_RESOURCE_TYPE_SM,
                         .sm = {static_cast<unsigned>(multiprocessors.size()), 1, 1}};
  std::memcpy(resource._internal_padding, &contents, sizeof contents);
  return resource;
}

CUdevResource whole_device(const Device& device) {
  std::vector<uint32_t> all(device.multiprocessors.count);
  std::iota(all.begin(), all.end(), 0);
  return resource_for(device, all);
}

CUdevResource resource_for(const Context& context) {
  return context.kind == Context::Kind::kGreen ? resource_for(context.device, context.multiprocessors)
                                               : whole_device(context.device);
}

std::vector<CUdevResource> split_resource(const CUdevResource& whole, uint32_t group_size,
                                          uint32_t max_groups) {
  const auto [device, members] = read_resource(whole);
  require(group_size <= members.size(), "the resource has fewer multiprocessors than one group",
          CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
  std::vector<CUdevResource> parts;
  std::span rest(members);
  for (; parts.size() < max_groups && rest.size() >= group_size; rest = rest.subspan(group_size)) {
    parts.push_back(resource_for(*device, rest.first(group_size)));
  }
  parts.push_back(resource_for(*device, rest));
  return parts;
}

std::shared_ptr<MultiprocessorSet> combine_resources(std::span<const CUdevResource> resources) {
  require(!resources.empty(), "no resources are given");
  auto set = std::make_shared<MultiprocessorSet>();
  for (const CUdevResource& resource : resources) {
    const auto [device, members] = read_resource(resource);
    require((set->device == nullptr || set->device == device) &&
                std::ranges::find_first_of(members, set->members) == members.end(),
            "the resources overlap, or are of different devices", CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    set->device = device;
    set->members.insert(set->members.end(), members.begin(), members.end());
  }
  return set;
}

std::shared_ptr<Context> create_green_context(const MultiprocessorSet& set) {
  Device& device = *set.device;
  auto context = std::make_shared<Context>(device, Context::Kind::kGreen);
  context->multiprocessors = set.members;
  const uint32_t units = device.gpu.compute_units / device.multiprocessors.count;
  std::vector<uint32_t> mask((device.gpu.compute_units + 31) / 32);
  for (const uint32_t member : set.members) {
    for (uint32_t unit = member * units; unit < (member + 1) * units; ++unit)
      mask[unit / 32] |= 1U << unit % 32;
  }
  context->queues.confine_to(mask);
  context->activate();
  context->primary = primary_context_of(device).retain();
  context->primary->add_green_context(context);
  return context;
}

void destroy_green_context(Context& context) {
  context.destroy();
  primary_context_of(context.device).release();
}

}  // namespace transom::core
