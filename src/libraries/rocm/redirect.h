// During a Call, ROCm's libraries reach functions of ours in place of HIP's launches, copies and allocations.
// Calls that the application makes to those libraries itself pass through unchanged.
#pragma once
#include <string_view>

namespace transom::rocm {

// What takes the place of a function that the libraries import; null for those that stay.
void* redirected_function(std::string_view name);

// Whether a reset of the device has freed something that a library still holds.
bool has_lost_memory();

}  // namespace transom::rocm
