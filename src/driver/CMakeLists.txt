add_library(transom-driver OBJECT
  contexts.cpp
  copies.cpp
  devices.cpp
  entry_points.cpp
  error_log.cpp
  events.cpp
  fills.cpp
  functions.cpp
  green_contexts.cpp
  interprocess.cpp
  jit_options.cpp
  launches.cpp
  libraries.cpp
  linking.cpp
  managed_memory.cpp
  memory.cpp
  modules.cpp
  pointers.cpp
  pools.cpp
  streams.cpp
  tensor_maps.cpp
  virtual_memory.cpp
  graph/add_nodes.cpp
  graph/capture.cpp
  graph/conversions.cpp
  graph/executables.cpp
  graph/node_parameters.cpp
  graph/resources.cpp
  graph/structure.cpp
  private/export_tables.cpp
  private/md2.cpp
  private/runtime_handshake.cpp
  texture/arrays.cpp
  texture/copies.cpp
  texture/objects.cpp
  texture/references.cpp)
target_link_libraries(transom-driver PUBLIC transom-core transom-stubs)
transom_compile_by_folder(transom-driver)

transom_add_cuda_library(cuda cuda 1 driver)
target_link_libraries(cuda PRIVATE transom-driver)
add_dependencies(cuda private-rocr)
# Some programs dlopen the name that has no version.
file(CREATE_LINK libcuda.so.1 ${TRANSOM_LIBRARY_DIR}/libcuda.so SYMBOLIC)
