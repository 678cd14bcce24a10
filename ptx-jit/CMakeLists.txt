add_subdirectory(client)

# Parsing and linking need no LLVM.
add_library(transom-ptx STATIC
            syntax/body_parser.cpp syntax/constants.cpp syntax/declarations.cpp syntax/lexer.cpp
            syntax/scopes.cpp syntax/tree.cpp syntax/types.cpp syntax/unit_parser.cpp
            program/layout.cpp program/linking.cpp program/reach.cpp)
target_link_libraries(transom-ptx PUBLIC transom-jit-client)

add_subdirectory(device)

find_package(amd_comgr 2.8 REQUIRED CONFIG)
file(GLOB sources CONFIGURE_DEPENDS *.cpp compiler/*.cpp ir/*.cpp lower/*.cpp matrices/*.cpp passes/*.cpp warps/*.cpp
     workarounds/*.cpp)
add_executable(transom-jit ${sources})
set_target_properties(transom-jit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR})
target_include_directories(transom-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# comgr brings an older LLVM of its own, so ours is static and exports nothing. The code cache goes by
# the build ID.
target_link_libraries(transom-jit PRIVATE transom-ptx LLVMAMDGPUCodeGen LLVMAMDGPUAsmParser LLVMPasses LLVMLinker LLVMAsmParser
                      amd_comgr)
target_link_options(transom-jit PRIVATE -fuse-ld=lld LINKER:--build-id LINKER:--gc-sections LINKER:--as-needed
                    LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/compiler/exports.map)
target_compile_definitions(transom-jit PRIVATE TRANSOM_VERSION="${PROJECT_VERSION}")
# Nearly all of a compilation's time is spent inside LLVM, so optimising this code further gains nothing.
target_compile_options(transom-jit PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
target_precompile_headers(transom-jit PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h>
                          <llvm/IR/IntrinsicsAMDGPU.h> <llvm/IR/Module.h> <deque> <format> <unordered_map>)
add_dependencies(transom-jit transom-device-library)
set_source_files_properties(passes/device_library.cpp PROPERTIES OBJECT_DEPENDS ${TRANSOM_DEVICE_LIBRARY}
                            COMPILE_DEFINITIONS TRANSOM_DEVICE_LIBRARY="${TRANSOM_DEVICE_LIBRARY}")
# The layout of LLVM's scheduler depends on it.
set_source_files_properties(passes/latencies.cpp PROPERTIES COMPILE_DEFINITIONS NDEBUG SKIP_PRECOMPILE_HEADERS ON)
