find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(transom-jit-client STATIC cache.cpp compiler_identity.cpp compiler_process.cpp device_messages.cpp digest.cpp hidden_process.cpp
            protocol.cpp translator.cpp ../target/gpus.cpp)
target_include_directories(transom-jit-client SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(transom-jit-client PUBLIC transom-support)
