# lib80-120.so holds PTX for compute_80 and compute_120, and so on.
function(add_architecture_library name runtime)
  string(REGEX REPLACE "([0-9]+a?)-?" "-gencode=arch=compute_\\1,code=compute_\\1;" targets ${name})
  set(library ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.so)
  transom_add_cuda_program(${library} SOURCES architecture.cu
                           OPTIONS -shared -Xcompiler -fPIC,-fvisibility=protected -cudart ${runtime} ${targets})
  target_sources(architecture-libraries PRIVATE ${library})
endfunction()
add_custom_target(architecture-libraries)
add_dependencies(tests architecture-libraries)
add_architecture_library(80-120 static)
add_architecture_library(90 static)
add_architecture_library(90a shared)
add_architecture_library(121 shared)

foreach(suite cli running capability profile tools)
  transom_add_test(${suite} Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py ${PROJECT_BINARY_DIR}
                   ${CUDAToolkit_LIBRARY_DIR} ${TRANSOM_CUDA12_ROOT}/targets/x86_64-linux/lib)
endforeach()
transom_add_test(guest Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_guest.py ${PROJECT_BINARY_DIR}
                 ${CUDAToolkit_LIBRARY_DIR} ${TRANSOM_CUDA12_ROOT} ${CUDAToolkit_NVCC_EXECUTABLE} ${CMAKE_C_COMPILER})
transom_add_test(cli-check Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check.py ${PROJECT_BINARY_DIR}
                 ${CMAKE_C_COMPILER} ${CUDAToolkit_LIBRARY_DIR} ${CMAKE_COMMAND})
transom_add_test(hardware-limits Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_hardware.py ${PROJECT_BINARY_DIR})
transom_add_test(cli-selftest Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_selftest.py ${PROJECT_BINARY_DIR}
                 ${DEVICE_CLANG})
foreach(gpu gfx1100 gfx942)
  transom_add_test(selftest/${gpu} $<TARGET_FILE:transom> selftest --quick --emulate ${gpu} --time-limit 110
                   -o ${CMAKE_CURRENT_BINARY_DIR}/selftest-${gpu}.json)
endforeach()
