add_executable(transom-gpus list_gpus.cpp)
set_target_properties(transom-gpus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR})
target_link_libraries(transom-gpus PRIVATE transom-platform)
target_link_options(transom-gpus PRIVATE -static-libstdc++ LINKER:--as-needed)

add_library(transom-nvml OBJECT inventory.cpp monitors.cpp nvml.cpp sysfs.cpp)
target_link_libraries(transom-nvml PUBLIC transom-stubs transom-jit-client)

transom_add_cuda_library(nvidia-ml nvidia-ml 1 nvml)
target_link_libraries(nvidia-ml PRIVATE transom-nvml cuda)
add_dependencies(nvidia-ml transom-gpus)
file(CREATE_LINK libnvidia-ml.so.1 ${TRANSOM_LIBRARY_DIR}/libnvidia-ml.so SYMBOLIC)

# `transom run` puts this folder on the path.
add_executable(nvidia-smi smi.cpp smi_fields.cpp)
set_target_properties(nvidia-smi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR}/bin
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
target_compile_options(nvidia-smi PRIVATE -O0)
target_link_libraries(nvidia-smi PRIVATE transom-support CLI11::CLI11 ${CMAKE_DL_LIBS})
target_link_options(nvidia-smi PRIVATE -static-libstdc++ LINKER:--as-needed)
add_dependencies(nvidia-smi nvidia-ml)
