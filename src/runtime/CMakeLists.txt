add_library(transom-runtime OBJECT
  copies.cpp
  device_properties.cpp
  devices.cpp
  entry_points.cpp
  fills.cpp
  functions.cpp
  graphs.cpp
  launches.cpp
  memory.cpp
  registration.cpp
  streams.cpp
  texture/arrays.cpp
  texture/channels.cpp
  texture/copies.cpp
  texture/objects.cpp)
target_link_libraries(transom-runtime PUBLIC transom-stubs)
transom_compile_by_folder(transom-runtime)

foreach(release 12 13)
  transom_add_cuda_library(cudart${release} cudart ${release} runtime${release})
  target_link_libraries(cudart${release} PRIVATE transom-runtime cuda)
endforeach()
