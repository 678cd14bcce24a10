# Finding ROCr and the GPUs is a library of its own, which the `transom` command uses too.
set(platform device/gpu_list.cpp device/kernel_driver.cpp device/platform.cpp device/rocr_versions.cpp
    launch/transfer_ptx.cpp)
add_library(transom-platform STATIC ${platform})
target_link_libraries(transom-platform PUBLIC transom-hsa transom-jit-client)

file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${platform})
add_library(transom-core STATIC ${sources})
target_link_libraries(transom-core PUBLIC transom-platform transom-image)
transom_compile_by_folder(transom-core)
# GCC would clear each small structure of a launch with `rep stos`, which takes as long as writing its packet.
target_compile_options(transom-core PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-mmemset-strategy=vector_loop:256:noalign$<COMMA>libcall:-1:noalign>)
