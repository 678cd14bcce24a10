add_executable(transom compile.cpp environment.cpp info.cpp main.cpp run.cpp)
set_target_properties(transom PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(transom PRIVATE TRANSOM_VERSION="${PROJECT_VERSION}")
target_link_libraries(transom PRIVATE transom-platform transom-image CLI11::CLI11)
# With no libstdc++ loaded, the command can look at the system's, and ROCr can bring its own.
target_link_options(transom PRIVATE -static-libstdc++ LINKER:--as-needed)
add_dependencies(transom transom-loader)
