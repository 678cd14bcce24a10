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
  texture/objects.cpp
  texture/references.cpp)
target_link_libraries(transom-runtime PUBLIC transom-stubs)
transom_compile_by_folder(transom-runtime)

foreach(soversion 11.0 12 13)
  string(SUBSTRING ${soversion} 0 2 release)
  transom_add_cuda_library(cudart${release} cudart ${soversion} runtime${release})
  target_link_libraries(cudart${release} PRIVATE transom-runtime cuda)
endforeach()
