# Everything but the `transom` command lies in this folder, and finds its siblings there.
set(TRANSOM_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib/transom)
file(MAKE_DIRECTORY ${TRANSOM_LIBRARY_DIR})
file(CREATE_LINK ${ROCM_LIBRARY_DIR} ${TRANSOM_LIBRARY_DIR}/rocm SYMBOLIC)

# Generated headers depend on this target, so that clang-tidy can run before a build.
add_custom_target(generated-sources)

set(TRANSOM_SANITIZE "" CACHE STRING "Sanitizers for the host code, such as address or thread")
if(TRANSOM_SANITIZE)
  add_compile_options(-fsanitize=${TRANSOM_SANITIZE} -g1 -O1)
  add_link_options(-fsanitize=${TRANSOM_SANITIZE})
endif()

# A shared library that is loaded into applications. It carries its own C++ runtime, and is never
# unloaded, because its threads and handlers outlive dlclose.
function(transom_add_injected_library name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR})
  target_link_options(${name} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:-z,defs
                      LINKER:-z,nodelete LINKER:--as-needed)
endfunction()

# Only headers from outside the tree, so that ccache can share the result between checkouts.
function(transom_precompile_common_headers target)
  target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <chrono> <deque> <format> <functional> <map>
                            <memory> <mutex> <optional> <set> <shared_mutex> <span> <thread> <unordered_map>
                            <vector> ${ARGN})
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

# Headers and their templates take most of the time, so each folder's sources compile as one unit.
function(transom_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  # A launch builds small structures word by word, and a vector load of one would wait for those stores.
  target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize -fno-plt)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP folder_${folder})
  endforeach()
endfunction()
