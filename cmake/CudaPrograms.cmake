# CUDA programs are built by NVIDIA's own nvcc, just as Transom's users get them.
set(NVCC13 ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER})
set(TRANSOM_CUDA12_ROOT ${PROJECT_SOURCE_DIR}/.toolchain-cuda12 CACHE PATH "A CUDA 12 toolkit, for the tests")
set(NVCC12 ${TRANSOM_CUDA12_ROOT}/bin/nvcc -ccbin ${TRANSOM_CUDA12_ROOT}/bin/g++)

# Runs nvcc to make `output`. SOURCES may be the outputs of earlier calls.
function(transom_add_cuda_program output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RELEASE" "SOURCES;OPTIONS")
  if(NOT arg_RELEASE)
    set(arg_RELEASE 13)
  endif()
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  if(arg_SOURCES MATCHES "^[^;]*\\.cu$")
    list(APPEND arg_OPTIONS -MD -MF ${output}.d)
    set(depfile DEPFILE ${output}.d)
  endif()
  if(NOT arg_OPTIONS MATCHES "-arch|-gencode")
    list(APPEND arg_OPTIONS -arch=sm_80)
  endif()
  cmake_path(RELATIVE_PATH output BASE_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_VARIABLE name)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${NVCC${arg_RELEASE}} -std=c++17 ${arg_SOURCES} ${arg_OPTIONS} -o ${output}
    DEPENDS ${arg_SOURCES} ${depfile}
    COMMENT "Building ${name} with nvcc ${arg_RELEASE}"
    VERBATIM)
endfunction()
