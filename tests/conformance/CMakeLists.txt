add_library(test-gpu STATIC gpu.cpp)
target_compile_options(test-gpu PRIVATE -O0)
target_link_libraries(test-gpu PUBLIC cuda cuda-headers)
add_dependencies(test-gpu transom-jit transom-emulator)

# The references run some twenty million times, so unlike other test code they are optimised.
set(case_sources
  approximate_cases.cpp async_cases.cpp atomic_cases.cpp bit_cases.cpp collective_cases.cpp comparison_cases.cpp
  control_cases.cpp conversion_cases.cpp coverage.cpp expected.cpp float_cases.cpp forms.cpp inputs.cpp
  integer_cases.cpp kernel.cpp memory_cases.cpp numbers.cpp runner.cpp video_cases.cpp)
add_library(conformance-cases STATIC ${case_sources})
set_target_properties(conformance-cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(conformance-cases PRIVATE -O1)
target_link_libraries(conformance-cases PUBLIC test-gpu transom-support)

# Never built: it gives clang-tidy a compile command for each source, which a unity build does not.
add_library(conformance-sources OBJECT ${case_sources})
target_link_libraries(conformance-sources PRIVATE test-gpu)

transom_add_test_program(conformance-tests SOURCES conformance_test.cpp LIBRARIES conformance-cases transom-image)
cmake_path(GET CUDAToolkit_NVCC_EXECUTABLE PARENT_PATH nvcc_folder)
target_compile_definitions(conformance-tests PRIVATE PTXAS="${nvcc_folder}/ptxas")

# The programs under tests/programs whose instructions count as covered. CTest runs each of them.
file(GLOB witnesses CONFIGURE_DEPENDS ../programs/ptx/matrix_*.cu ../programs/textures/*.cu)
foreach(source ${witnesses})
  cmake_path(GET source STEM name)
  if(name STREQUAL matrix_instructions)
    list(APPEND programs ${name}-13-static:print)
  else()
    list(APPEND programs ${name}-13-static)
  endif()
  add_dependencies(conformance-tests program-${name}-13)
endforeach()
list(JOIN programs " " programs)
target_compile_definitions(conformance-tests PRIVATE "SELF_CHECKING_PROGRAMS=\"${programs}\"")

transom_add_test(conformance-table conformance-tests [host] --rng-seed 1)

function(add_conformance_test gpu name tags)
  transom_add_test(conformance-${gpu}${name} conformance-tests ${tags} --rng-seed 1)
  set_property(TEST conformance-${gpu}${name} APPEND PROPERTY ENVIRONMENT TRANSOM_EMULATE=${gpu} ${ARGN})
endfunction()

# Every form on a GPU of each wave size. tests/conformance/sweep.sh runs everything on all five.
foreach(gpu gfx1100 gfx942)
  add_conformance_test(${gpu} "" [varying])
  add_conformance_test(${gpu} -variants [uniform],[constant],[flushing] CONFORMANCE_VARIANT_SAMPLE=16
                       TRANSOM_EMULATOR_COMPILE=always)
  add_conformance_test(${gpu} -traps [trap])
endforeach()
