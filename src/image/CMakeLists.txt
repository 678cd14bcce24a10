add_library(transom-image STATIC capability.cpp code_object.cpp elf.cpp fatbin.cpp image.cpp known_builds.cpp)
target_link_libraries(transom-image PUBLIC transom-support PRIVATE nlohmann_json::nlohmann_json ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
set_source_files_properties(code_object.cpp PROPERTIES COMPILE_OPTIONS -O0)

# libarchive itself is loaded at run time.
find_package(LibArchive REQUIRED)
add_library(transom-archive STATIC archive.cpp)
target_include_directories(transom-archive SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
target_link_libraries(transom-archive PUBLIC transom-support)
