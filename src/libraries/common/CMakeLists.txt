add_library(transom-maths STATIC device_memory.cpp entry.cpp handles.cpp launch.cpp)
target_link_libraries(transom-maths PUBLIC transom-stubs cuda-maths-headers cuda)
target_compile_options(transom-maths PUBLIC -O1)

# Compiles each source to PTX, and embeds it in the object library `target`, where launch() finds it. Clang
# needs nothing of NVIDIA's for this.
function(transom_add_kernels target)
  foreach(source ${ARGN})
    cmake_path(GET source STEM name)
    set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
    add_custom_command(
      OUTPUT ${ptx}
      COMMAND ${DEVICE_CLANG} -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent
              --cuda-gpu-arch=sm_80 --cuda-feature=+ptx78 -std=c++20 -O2 -fno-unroll-loops -Wall -Wextra
              -I${PROJECT_SOURCE_DIR}/src -MD -MF ${ptx}.d -S ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${ptx}
      DEPENDS ${source}
      DEPFILE ${ptx}.d
      VERBATIM)
    file(CONFIGURE OUTPUT ${ptx}.cpp CONTENT [[asm(R"(.pushsection transom_ptx, "a"; .incbin "@ptx@"; .byte 0; .popsection)");]])
    set_source_files_properties(${ptx}.cpp PROPERTIES OBJECT_DEPENDS ${ptx})
    target_sources(${target} PRIVATE ${ptx}.cpp)
  endforeach()
endfunction()

# Makes lib${name}.so.N for each N in SOVERSIONS, and the target `name` for them all; ${name}N is one of them.
# Each function that HEADERS declare, and each of EXTRA_NAMES, is exported. Those that the object libraries in
# OBJECTS do not define return "not supported".
function(transom_add_maths_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOVERSIONS;HEADERS;EXTRA_NAMES;OBJECTS")
  set(generator ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fallbacks.py)
  set(fallbacks ${CMAKE_CURRENT_BINARY_DIR}/${name}_fallbacks.cpp)
  foreach(header ${arg_HEADERS})
    find_file(path ${header} PATHS ${CUDA_MATHS_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR}
              ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
    list(APPEND headers ${path})
    unset(path)
  endforeach()
  add_custom_command(
    OUTPUT ${fallbacks}
    COMMAND Python3::Interpreter -B ${generator} --output ${fallbacks} --headers ${headers} --names ${arg_EXTRA_NAMES}
    DEPENDS ${generator} ${headers}
    VERBATIM)
  add_library(${name}-fallbacks OBJECT ${fallbacks})
  add_custom_target(${name})
  foreach(soversion ${arg_SOVERSIONS})
    set(file lib${name}.so.${soversion})
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${file})
    file(CONFIGURE OUTPUT ${stem}.map CONTENT "${file} { global: cu*; _ZN7transom4rocm12process_wide*; local: *; };\n")
    file(CONFIGURE OUTPUT ${stem}.cpp CONTENT "namespace transom::maths { extern const int kSoversion = ${soversion}; }\n")
    transom_add_injected_library(${name}${soversion} ${stem}.cpp)
    set_target_properties(${name}${soversion} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${soversion}
                          BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    target_link_options(${name}${soversion} PRIVATE LINKER:--version-script=${stem}.map LINKER:-Bsymbolic-functions)
    target_link_libraries(${name}${soversion} PRIVATE ${arg_OBJECTS} ${name}-fallbacks transom-maths)
    add_dependencies(${name} ${name}${soversion})
  endforeach()
  # Some programs dlopen the name that has no version.
  file(CREATE_LINK ${file} ${TRANSOM_LIBRARY_DIR}/lib${name}.so SYMBOLIC)
endfunction()
