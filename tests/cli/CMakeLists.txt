foreach(suite cli running)
  transom_add_test(${suite} Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py ${PROJECT_BINARY_DIR}
                   ${CUDAToolkit_LIBRARY_DIR} ${TRANSOM_CUDA12_ROOT}/targets/x86_64-linux/lib)
endforeach()
transom_add_test(cli-check Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check.py ${PROJECT_BINARY_DIR}
                 ${CMAKE_C_COMPILER} ${CUDAToolkit_LIBRARY_DIR} ${CMAKE_COMMAND})
