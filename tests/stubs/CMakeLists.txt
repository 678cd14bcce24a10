transom_add_test(api-coverage Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/stubs/coverage.py --check)
transom_add_test(library-coverage Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/stubs/library_coverage.py --check
                 ${TRANSOM_LIBRARY_DIR})
transom_add_test(api-states $<TARGET_FILE:transom> run --emulate gfx1100 --log off -- ${Python3_EXECUTABLE} -B
                 ${CMAKE_CURRENT_SOURCE_DIR}/test_states.py ${CUDA_HEADER_DIR})

file(GLOB tables ${PROJECT_SOURCE_DIR}/stubs/*.tsv)
add_custom_command(OUTPUT probed_symbols.inc DEPENDS list_symbols.py ${tables}
                   COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/list_symbols.py probed_symbols.inc)
add_custom_target(probed-symbols DEPENDS probed_symbols.inc)
add_dependencies(generated-sources probed-symbols)
add_library(api-probes MODULE probes.cpp)
add_dependencies(api-probes probed-symbols)
add_dependencies(tests api-probes)
target_include_directories(api-probes PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(api-probes PRIVATE -O0)
target_link_options(api-probes PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
target_link_libraries(api-probes PRIVATE ${CMAKE_DL_LIBS})

set(programs ${PROJECT_BINARY_DIR}/tests/programs)
file(GLOB sources CONFIGURE_DEPENDS ../programs/api/*.cu ../programs/textures/*.cu ../programs/ptx/tensor_copies.cu)
list(TRANSFORM sources REPLACE ".*/(.*)\\.cu" "gfx1100:${programs}/\\1-13-shared" OUTPUT_VARIABLE probed)
transom_add_test(api-calls Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_calls.py ${CUDA_HEADER_DIR}
                 $<TARGET_FILE:transom> $<TARGET_FILE:api-probes> gfx1100,gfx1100:$<TARGET_FILE:driver-tests>
                 gfx1100,gfx1100:$<TARGET_FILE:runtime-tests> ${probed} gfx1100:${programs}/nvml-12-static
                 gfx1100:${programs}/nvml_monitors-12-static
                 --unprobed gfx1100:$<TARGET_FILE:cuda11-tests> gfx1100:${programs}/older_forms-12-shared)
