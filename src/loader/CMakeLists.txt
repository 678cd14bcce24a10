# Every process of a run loads this. A C library of its own would slow them all, and hide the real one from Valgrind.
add_library(transom-loader SHARED audit.cpp freestanding.cpp nvcc.cpp program.cpp static_tls.cpp)
set_target_properties(transom-loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR})
target_compile_options(transom-loader PRIVATE -fno-exceptions -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE)
set_source_files_properties(freestanding.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(transom-loader PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs LINKER:--as-needed)

# A library that takes the name of one of NVIDIA's, and depends on it for whatever it does not define.
function(transom_add_layer name soversion source)
  set(soname lib${name}.so.${soversion})
  set(target ${name}${soversion}-layer)
  # Linking against an empty library records the name that audit.cpp resolves.
  file(CONFIGURE OUTPUT empty.c CONTENT "")
  add_library(${target}-original SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(${target}-original PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${soversion}.original)
  file(CONFIGURE OUTPUT ${soname}.map CONTENT "${soname} { global: *${name}*; local: *; };")

  transom_add_injected_library(${target} ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${soversion} SKIP_BUILD_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR}/layers)
  target_compile_definitions(${target} PRIVATE TRANSOM_ORIGINAL="${soname}.original" TRANSOM_RELEASE=${soversion})
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${soname}.map)
  # The original would inherit the compiler's RPATH, and might find another release's companions there.
  file(GENERATE OUTPUT ${target}.cmake CONTENT "file(RPATH_REMOVE FILE \"$<TARGET_FILE:${target}>\")")
  add_custom_command(TARGET ${target} POST_BUILD COMMAND ${CMAKE_COMMAND} -P ${target}.cmake)
  target_link_libraries(${target} PRIVATE cuda-headers -Wl,--no-as-needed ${target}-original -Wl,--as-needed dl)
  add_dependencies(transom-loader ${target})
endfunction()

transom_add_layer(nvrtc 11.2 nvrtc_layer.cpp)
foreach(release 12 13)
  transom_add_layer(nvrtc ${release} nvrtc_layer.cpp)
  transom_add_layer(nvJitLink ${release} nvjitlink_layer.cpp)
endforeach()

configure_file(ptxas-blackwell.sh ${TRANSOM_LIBRARY_DIR}/bin/ptxas-blackwell COPYONLY)
