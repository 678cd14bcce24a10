set(TRANSOM_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated CACHE INTERNAL "")
set(outputs driver_functions.h driver_calls.h driver_exports.cpp driver.map driver_errors.inc
    runtime_functions.h runtime_errors.inc runtime11_exports.cpp runtime11.map runtime12_exports.cpp
    runtime12.map runtime13_exports.cpp runtime13.map nvml_exports.cpp nvml.map gaps.inc)
list(TRANSFORM outputs PREPEND ${TRANSOM_GENERATED_DIR}/)
find_path(CUDA_HEADER_DIR cuda.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
add_custom_command(
  OUTPUT ${outputs}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py --toolkit-headers ${CUDA_HEADER_DIR}
          --output ${TRANSOM_GENERATED_DIR}
  DEPENDS generate.py tables.py driver.tsv runtime.tsv nvml.tsv gaps.tsv errors.tsv
  COMMENT "Generating the API's entry points")
add_custom_target(api-sources DEPENDS ${outputs})
add_dependencies(generated-sources api-sources)

add_library(transom-stubs STATIC boundary.cpp entry_point.cpp implicit_context.cpp)
target_include_directories(transom-stubs PUBLIC ${PROJECT_BINARY_DIR})
target_compile_definitions(transom-stubs PUBLIC CUDA_ENABLE_DEPRECATED)
target_link_libraries(transom-stubs PUBLIC transom-support cuda-headers)
add_dependencies(transom-stubs api-sources)

# One of CUDA's libraries: lib${name}.so.${soversion}, exporting what the generated files `table`* list.
function(transom_add_cuda_library target name soversion table)
  set(exports ${TRANSOM_GENERATED_DIR}/${table}_exports.cpp)
  set(script ${TRANSOM_GENERATED_DIR}/${table}.map)
  transom_add_injected_library(${target} ${exports})
  set_source_files_properties(${exports} PROPERTIES COMPILE_OPTIONS -O1)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${soversion} LINK_DEPENDS ${script}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic-functions)
  target_link_libraries(${target} PRIVATE transom-stubs)
endfunction()
