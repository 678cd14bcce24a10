# `./dev rocm` runs suites.py, which preloads this.
add_library(install-emulator SHARED install_emulator.cpp)
set_target_properties(install-emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(install-emulator PRIVATE transom-support $<TARGET_FILE:transom-emulator>)
add_dependencies(install-emulator transom-emulator)
add_dependencies(tests install-emulator)
