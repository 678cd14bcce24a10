# Finding ROCr and the GPUs is a library of its own, which the `transom` command uses too.
add_library(transom-platform STATIC platform.cpp)
target_link_libraries(transom-platform PUBLIC transom-hsa transom-jit-client)

add_library(transom-core STATIC
  allocation.cpp
  context.cpp
  copy.cpp
  current_context.cpp
  device.cpp
  device_attributes.cpp
  device_services.cpp
  event.cpp
  handles.cpp
  hardware_queue.cpp
  host_threads.cpp
  kernel.cpp
  launch.cpp
  library.cpp
  managed_hints.cpp
  memory_operations.cpp
  module.cpp
  occupancy.cpp
  process.cpp
  staging.cpp
  stream.cpp
  stream_set.cpp
  transfer_kernel.cpp
  work.cpp)
target_link_libraries(transom-core PUBLIC transom-platform transom-image)
transom_precompile_common_headers(transom-core)
