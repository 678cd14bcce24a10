add_library(fuzz-targets STATIC targets.cpp)
target_link_libraries(fuzz-targets PUBLIC transom-check transom-ptx)
target_compile_options(fuzz-targets PRIVATE -O0)

# These link only where `./dev fuzz` has configured Clang.
foreach(reader elf fatbin archive ptx)
  add_executable(fuzz-${reader} fuzzer.cpp)
  set_target_properties(fuzz-${reader} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_definitions(fuzz-${reader} PRIVATE TRANSOM_FUZZ_TARGET=${reader})
  target_link_libraries(fuzz-${reader} PRIVATE fuzz-targets)
  target_link_options(fuzz-${reader} PRIVATE -fsanitize=fuzzer)
endforeach()

transom_add_test_program(fuzz-found-tests SOURCES found_test.cpp LIBRARIES fuzz-targets)
target_compile_definitions(fuzz-found-tests PRIVATE TRANSOM_FOUND_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/found")
transom_add_test(fuzz-found fuzz-found-tests)

# Small, real files for the fuzzers to start from.
set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
set(kernel ${PROJECT_SOURCE_DIR}/tests/image/kernel.cu)
transom_add_cuda_program(${seeds}/elf/library.so SOURCES ${kernel}
                         OPTIONS -shared -Xcompiler -fPIC -cudart shared --no-device-link -Xlinker -z,noseparate-code)
transom_add_cuda_program(${seeds}/elf/separate.o SOURCES ${kernel} OPTIONS -dc)
add_custom_target(fuzz-seeds DEPENDS ${seeds}/elf/library.so ${seeds}/elf/separate.o test-images transom transom-jit
                  COMMAND transom compile ${seeds}/elf/library.so --gpu gfx1100 -o ${seeds}/elf/code_object
                  COMMAND Python3::Interpreter -B -m tests.fuzz.seeds ${PROJECT_BINARY_DIR}/tests/image ${seeds}
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
