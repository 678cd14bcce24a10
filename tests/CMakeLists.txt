find_package(Catch2 3 REQUIRED)

add_custom_target(tests)
add_dependencies(tests transom transom-jit transom-emulator cudart11 cudart12 cudart13 nvidia-ml)

# Tests never use the user's cache, and run with the emulator's and the translator's checks on.
set(TRANSOM_TEST_ENVIRONMENT TRANSOM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
                             TRANSOM_EMULATOR_CHECKS=1,precautions TRANSOM_PASSES=verify)

function(transom_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${TRANSOM_TEST_ENVIRONMENT}" TIMEOUT 600)
endfunction()

# A Catch2 program, in build/tests so that library_directory() finds the build's libraries.
function(transom_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE Catch2::Catch2WithMain transom-support ${arg_LIBRARIES})
  add_dependencies(tests ${name})
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(emulator)
add_subdirectory(ptx-jit)
add_subdirectory(conformance)
add_subdirectory(random)
add_subdirectory(programs)
add_subdirectory(driver)
add_subdirectory(runtime)
add_subdirectory(libraries)
add_subdirectory(blas)
add_subdirectory(rocm)
add_subdirectory(image)
add_subdirectory(stubs)
add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(stress)

transom_add_test(instruction-counts Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/bench/compare.py --counts check
                 --build ${PROJECT_BINARY_DIR} --nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
# The path that a real GPU takes. It checks the results, and asserts nothing about the times.
transom_add_test(benchmark-timing Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/bench/compare.py saxpy --time --scale 4
                 --emulate gfx1100 --skip compile-time --skip launch-cost --build ${PROJECT_BINARY_DIR}
                 --nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
set_tests_properties(instruction-counts benchmark-timing PROPERTIES RESOURCE_LOCK benchmark-builds)
