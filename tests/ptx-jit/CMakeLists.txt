transom_add_test_program(
  ptx-jit-tests
  SOURCES client_test.cpp device_library_test.cpp lowering_test.cpp matrix_test.cpp memory_model_test.cpp
          passes_test.cpp pipeline_test.cpp program_test.cpp scheduling_test.cpp syntax_test.cpp table_test.cpp
  LIBRARIES transom-ptx)
target_compile_definitions(ptx-jit-tests PRIVATE TRANSOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
find_program(FILECHECK FileCheck HINTS ${LLVM_INSTALL_PREFIX}/libexec/llvm ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
target_compile_definitions(ptx-jit-tests PRIVATE TRANSOM_FILECHECK="${FILECHECK}")
target_compile_options(ptx-jit-tests PRIVATE -Wno-unknown-pragmas)
target_precompile_headers(ptx-jit-tests PRIVATE support.h <random> <thread>)
add_dependencies(ptx-jit-tests transom-jit)
foreach(part syntax program client device lowering matrices memory-model passes pipeline scheduling table)
  transom_add_test(ptx-jit-${part} ptx-jit-tests [${part}])
endforeach()

add_executable(ptx-corpus corpus.cpp)
set_target_properties(ptx-corpus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(ptx-corpus PRIVATE -O0)
target_link_libraries(ptx-corpus PRIVATE transom-image transom-jit-client)
add_dependencies(ptx-corpus transom-jit)
