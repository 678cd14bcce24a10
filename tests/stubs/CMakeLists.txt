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

# Every program that calls the APIs through our own libraries, and is quick.
file(GLOB sources CONFIGURE_DEPENDS ../programs/api/*.cu ../programs/cuda12/*.cu)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  set(release 13)
  if(source MATCHES "/cuda12/")
    set(release 12)
  endif()
  list(APPEND programs gfx1100:${PROJECT_BINARY_DIR}/tests/programs/${name}-${release}-shared)
endforeach()
transom_add_test(api-calls Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_calls.py ${CUDA_HEADER_DIR}
                 $<TARGET_FILE:transom> $<TARGET_FILE:api-probes> gfx1100,gfx1100:$<TARGET_FILE:driver-tests>
                 gfx1100,gfx1100:$<TARGET_FILE:runtime-tests> ${programs})
