# The same tests run against our libcudart, and against NVIDIA's static one on top of our driver. So
# NVIDIA's runtime vouches for what they expect of ours.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
transom_add_cuda_program(${kernels} SOURCES kernels.cu OPTIONS -c -gencode arch=compute_80,code=compute_80)
add_custom_target(runtime-test-kernels DEPENDS ${kernels})

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_library(runtime-test-objects OBJECT ${sources})
target_compile_options(runtime-test-objects PRIVATE -O0)
target_compile_definitions(runtime-test-objects PRIVATE CUDA_ENABLE_DEPRECATED)
target_link_libraries(runtime-test-objects PUBLIC Catch2::Catch2 cuda-headers)
transom_precompile_common_headers(runtime-test-objects <catch2/catch_test_macros.hpp>)

transom_add_test_program(runtime-tests SOURCES ${kernels} LIBRARIES runtime-test-objects cudart13)
transom_add_test_program(runtime-tests-static SOURCES ${kernels} LIBRARIES runtime-test-objects CUDA::cudart_static)
foreach(program runtime-tests runtime-tests-static)
  add_dependencies(${program} runtime-test-kernels)
  foreach(gpu gfx1100 gfx942)
    transom_add_test(${program}/${gpu} $<TARGET_FILE:transom> run --emulate ${gpu},${gpu} -- $<TARGET_FILE:${program}>)
  endforeach()
endforeach()
transom_add_test(runtime-tests/without-sdma-and-svm ${CMAKE_COMMAND} -E env HSA_ENABLE_SDMA=0 HSA_USE_SVM=0
                 $<TARGET_FILE:transom> run --emulate gfx942,gfx942 -- $<TARGET_FILE:runtime-tests>)
