// Green contexts: a part of a GPU's multiprocessors. One has streams of its own, whose queues carry a mask of
// compute units, and shares its memory, modules and events with the primary context.
#pragma once
#include "core/stream/context.h"

namespace transom::core {

struct MultiprocessorSet : Object {
  using Handle = CUdevResourceDesc;
  static constexpr const char* kNoun = "resource descriptor";

  Device* device = nullptr;
  std::vector<uint32_t> members;
};

CUdevResource resource_for(const Device& device, std::span<const uint32_t> multiprocessors);
CUdevResource resource_for(const Context& context);
CUdevResource whole_device(const Device& device);

// As many groups of the given size as fit, up to `max_groups`, and then whatever remains.
std::vector<CUdevResource> split_resource(const CUdevResource& whole, uint32_t group_size,
                                          uint32_t max_groups);
std::shared_ptr<MultiprocessorSet> combine_resources(std::span<const CUdevResource> resources);

std::shared_ptr<Context> create_green_context(const MultiprocessorSet& set);
void destroy_green_context(Context& context);

}  // namespace transom::core
