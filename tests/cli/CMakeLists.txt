transom_add_test(cli Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cli.py ${PROJECT_BINARY_DIR}
                 ${CUDAToolkit_LIBRARY_DIR} ${TRANSOM_CUDA12_ROOT}/targets/x86_64-linux/lib)
transom_add_test(api-coverage Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/stubs/coverage.py --check)
transom_add_test(cli-check Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check.py ${PROJECT_BINARY_DIR}
                 ${CMAKE_C_COMPILER} ${CUDAToolkit_LIBRARY_DIR} ${CMAKE_COMMAND})
