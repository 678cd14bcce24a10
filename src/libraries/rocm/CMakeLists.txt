add_library(transom-rocm OBJECT bridge.cpp loading.cpp watch.cpp)
target_link_libraries(transom-rocm PUBLIC transom-maths)
