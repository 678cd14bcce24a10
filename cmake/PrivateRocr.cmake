# conda-forge's ROCr needs a newer libstdc++ than many systems have, and a process can have only one of that name.
# So our copy takes its C++ runtime from a library of ours, under names that nothing else defines. Only its dynamic
# symbols change. A system's own ROCr already suits that system.
if(NOT EXISTS ${ROCM_LIBRARY_DIR}/../conda-meta)
  file(CREATE_LINK ${ROCM_LIBRARY_DIR} ${TRANSOM_LIBRARY_DIR}/rocr SYMBOLIC)
  add_custom_target(private-rocr)
  return()
endif()

find_program(PATCHELF patchelf REQUIRED)
execute_process(COMMAND ${CMAKE_NM} --dynamic --undefined-only ${ROCR_LIBRARY} OUTPUT_VARIABLE imports
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[A-Za-z0-9_]+@(GLIBCXX|CXXABI)_[0-9.]+" imports "${imports}")
foreach(import ${imports})
  string(REPLACE "@" ";" import ${import})
  list(POP_FRONT import name version)
  string(APPEND renames "${name} transom_${name}\n")
  string(APPEND aliases "EXTERN(${name}) transom_${name} = ${name};\n")
  string(APPEND exports_${version} " transom_${name};")
  list(APPEND versions ${version})
endforeach()
list(REMOVE_DUPLICATES versions)
foreach(version ${versions})
  string(APPEND exports "${version} { global:${exports_${version}} local: *; };\n")
endforeach()
set(work ${PROJECT_BINARY_DIR}/private-rocr)
foreach(part renames aliases exports)
  file(CONFIGURE OUTPUT ${work}/${part} CONTENT "${${part}}")
endforeach()
file(CONFIGURE OUTPUT ${work}/empty.cpp CONTENT "")

add_library(transom-c++ SHARED ${work}/empty.cpp)
set_target_properties(transom-c++ PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR}/rocr
                      LINK_DEPENDS "${work}/aliases;${work}/exports")
target_compile_options(transom-c++ PRIVATE -fno-sanitize=all)
target_link_options(transom-c++ PRIVATE -static-libstdc++ -fno-sanitize=all ${work}/aliases LINKER:--version-script=${work}/exports
                    LINKER:-z,defs LINKER:--gc-sections)

# The full name has its version.
file(REAL_PATH ${ROCR_LIBRARY} rocr)
cmake_path(GET rocr FILENAME name)
set(rocr ${TRANSOM_LIBRARY_DIR}/rocr/${name})
add_custom_command(
  OUTPUT ${rocr}
  COMMAND ${PATCHELF} --rename-dynamic-symbols ${work}/renames ${ROCR_LIBRARY} --output ${work}/rocr
  COMMAND ${PATCHELF} --replace-needed libstdc++.so.6 $<TARGET_FILE_NAME:transom-c++> ${work}/rocr
  COMMAND ${PATCHELF} --force-rpath --set-rpath "$ORIGIN:$ORIGIN/../rocm" ${work}/rocr --output ${rocr}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${name} ${TRANSOM_LIBRARY_DIR}/rocr/libhsa-runtime64.so.1
  DEPENDS ${ROCR_LIBRARY} ${work}/renames transom-c++
  VERBATIM)
add_custom_target(private-rocr ALL DEPENDS ${rocr})
