# Finding ROCr and the GPUs is a library of its own, which the `transom` command uses too.
add_library(transom-platform STATIC gpu_list.cpp platform.cpp rocr_versions.cpp memory/transfer_ptx.cpp)
target_link_libraries(transom-platform PUBLIC transom-hsa transom-jit-client)

add_library(transom-core STATIC
  capability.cpp
  child_launches.cpp
  context.cpp
  current_context.cpp
  device.cpp
  device_attributes.cpp
  device_services.cpp
  emulator_checks.cpp
  event.cpp
  faults.cpp
  green_context.cpp
  handles.cpp
  hardware_queue.cpp
  host_threads.cpp
  kernel.cpp
  kernel_times.cpp
  launch.cpp
  library.cpp
  module.cpp
  native_code.cpp
  nested_work.cpp
  occupancy.cpp
  process.cpp
  quirks.cpp
  shared_event.cpp
  stream.cpp
  stream_set.cpp
  variants.cpp
  work.cpp
  graph/capture.cpp
  graph/dot.cpp
  graph/executable_graph.cpp
  graph/graph.cpp
  graph/graph_memory.cpp
  graph/plan.cpp
  graph/task.cpp
  memory/allocation.cpp
  memory/copy.cpp
  memory/interprocess.cpp
  memory/managed_hints.cpp
  memory/memory_operations.cpp
  memory/pool.cpp
  memory/staging.cpp
  memory/transfer_kernel.cpp
  memory/virtual_memory.cpp
  texture/array.cpp
  texture/array_memory.cpp
  texture/description.cpp
  texture/format.cpp
  texture/texture.cpp)
target_link_libraries(transom-core PUBLIC transom-platform transom-image)
transom_compile_by_folder(transom-core)
