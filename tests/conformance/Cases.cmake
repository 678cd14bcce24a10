# The cases and their runner, which the suite shares with `transom selftest`.
add_library(test-gpu STATIC ${CMAKE_CURRENT_LIST_DIR}/gpu.cpp)
target_compile_options(test-gpu PRIVATE -O0)
target_link_libraries(test-gpu PUBLIC cuda cuda-headers)
add_dependencies(test-gpu transom-jit transom-emulator)

# The references run some twenty million times, so unlike other test code they are optimised.
file(GLOB case_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
list(FILTER case_sources EXCLUDE REGEX "/(gpu|[a-z_]*_test)\\.cpp$")
add_library(conformance-cases STATIC ${case_sources})
set_target_properties(conformance-cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(conformance-cases PRIVATE -O1)
target_link_libraries(conformance-cases PUBLIC test-gpu transom-support)

# Never built: it gives clang-tidy a compile command for each source, which a unity build does not.
add_library(conformance-sources OBJECT EXCLUDE_FROM_ALL ${case_sources})
target_link_libraries(conformance-sources PRIVATE test-gpu)
