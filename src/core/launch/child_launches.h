// The host's half of kernels that launch kernels.
#pragma once
#include "core/code/module.h"

namespace transom::core {

// Where the stream's next kernel records its launches.
std::shared_ptr<const hsa::Memory> child_launch_buffer(Stream& stream);

// Holds the stream until the launches that its last kernel recorded have run, with all of their own.
void run_child_launches(Stream& stream, std::shared_ptr<Module> module,
                        std::shared_ptr<const hsa::Memory> buffer);

}  // namespace transom::core
