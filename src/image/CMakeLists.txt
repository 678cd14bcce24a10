add_library(transom-image STATIC elf.cpp fatbin.cpp image.cpp)
target_link_libraries(transom-image PUBLIC transom-support PRIVATE ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
