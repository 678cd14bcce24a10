// The devices that the application sees, by CUDA's ordinals.
#pragma once
#include <memory>
#include <vector>

#include "core/device/device.h"

namespace transom::core {

// Once, after the platform has started. Throws if no GPU is both usable and visible.
void find_devices();

const std::vector<std::unique_ptr<Device>>& devices();
Device& device_at(int ordinal);

}  // namespace transom::core
