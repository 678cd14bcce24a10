find_package(Threads REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(LLVM 22.1 REQUIRED CONFIG)
find_package(spdlog REQUIRED CONFIG)
find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(CUDAToolkit 13.0 REQUIRED)

list(APPEND CMAKE_PREFIX_PATH /opt/rocm)
find_path(HSA_INCLUDE_DIR hsa/hsa_ext_amd.h REQUIRED)
find_library(ROCR_LIBRARY libhsa-runtime64.so.1 REQUIRED)
cmake_path(GET ROCR_LIBRARY PARENT_PATH ROCM_LIBRARY_DIR)

# Static where possible, so that preloading Transom brings no second copy into the application.
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_library(LZ4_LIBRARY NAMES liblz4.a lz4 REQUIRED)

# Headers alone: ROCr is loaded at run time, and nothing of NVIDIA's is linked.
add_library(hsa-headers INTERFACE)
target_include_directories(hsa-headers SYSTEM INTERFACE ${HSA_INCLUDE_DIR})
add_library(cuda-headers INTERFACE)
target_include_directories(cuda-headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
find_path(CUDA_MATHS_INCLUDE_DIR cublas_v2.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES targets/x86_64-linux/include
          REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h REQUIRED)
find_path(CUPTI_INCLUDE_DIR cupti_activity.h PATH_SUFFIXES targets/x86_64-linux/include REQUIRED)
add_library(cuda-maths-headers INTERFACE)
target_include_directories(cuda-maths-headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${CUDA_MATHS_INCLUDE_DIR}
                           ${CUDNN_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
