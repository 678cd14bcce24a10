add_executable(transom cache.cpp cdi.cpp check.cpp compile.cpp environment.cpp info.cpp main.cpp manual.cpp
               precompile.cpp profile.cpp relay.cpp run.cpp selftest.cpp supervised.cpp)
set_target_properties(transom PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib/transom/rocm)
target_compile_options(transom PRIVATE -O0)
target_compile_definitions(transom PRIVATE TRANSOM_VERSION="${PROJECT_VERSION}")
target_link_libraries(transom PRIVATE transom-platform transom-check CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_options(transom PRIVATE -static-libstdc++ LINKER:--as-needed)
add_dependencies(transom transom-loader private-rocr)
