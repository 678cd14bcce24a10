add_library(transom-check STATIC binary.cpp container.cpp findings.cpp kernels.cpp libraries.cpp parallel.cpp
            report.cpp resolver.cpp survey.cpp tree.cpp)
target_include_directories(transom-check PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(transom-check PUBLIC transom-image transom-archive transom-jit-client
                      PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(transom-check PRIVATE -O1)
set_source_files_properties(container.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
transom_precompile_common_headers(transom-check <filesystem>)
add_dependencies(transom-check api-sources)
