add_subdirectory(client)

# Parsing and linking need no LLVM.
add_library(transom-ptx STATIC
            syntax/body_parser.cpp syntax/constants.cpp syntax/declarations.cpp syntax/lexer.cpp
            syntax/scopes.cpp syntax/tree.cpp syntax/types.cpp syntax/unit_parser.cpp
            program/layout.cpp program/linking.cpp program/reach.cpp)
target_link_libraries(transom-ptx PUBLIC transom-jit-client)

add_subdirectory(device)

find_package(amd_comgr 2.8 REQUIRED CONFIG)
add_executable(transom-jit
  inspection.cpp
  pipeline.cpp
  compiler/code_generator.cpp
  compiler/comgr.cpp
  compiler/coverage.cpp
  compiler/main.cpp
  compiler/rounding_modes.cpp
  compiler/tasks.cpp
  compiler/vcc_waits.cpp
  lower/addresses.cpp
  lower/approximate.cpp
  lower/async.cpp
  lower/atomics.cpp
  lower/barriers.cpp
  lower/bits.cpp
  lower/bulk_copies.cpp
  lower/calls.cpp
  lower/clusters.cpp
  lower/comparison.cpp
  lower/context.cpp
  lower/control.cpp
  lower/conversion.cpp
  lower/device_runtime.cpp
  lower/expr.cpp
  lower/float_arithmetic.cpp
  lower/floats.cpp
  lower/flushing.cpp
  lower/fragments.cpp
  lower/images.cpp
  lower/integer.cpp
  lower/kernel.cpp
  lower/matrix_multiply.cpp
  lower/memory.cpp
  lower/microscaling.cpp
  lower/mixed_floats.cpp
  lower/nans.cpp
  lower/operands.cpp
  lower/ordering.cpp
  lower/source_lines.cpp
  lower/special_registers.cpp
  lower/surfaces.cpp
  lower/system_calls.cpp
  lower/table.cpp
  lower/tensors.cpp
  lower/textures.cpp
  lower/video.cpp
  lower/warp.cpp
  matrices/fusion.cpp
  matrices/layouts.cpp
  matrices/placeholders.cpp
  matrices/placement.cpp
  matrices/sites.cpp
  matrices/tiles.cpp
  matrices/units.cpp
  matrices/versioning.cpp
  passes/addressing.cpp
  passes/arguments.cpp
  passes/device_library.cpp
  passes/floats.cpp
  passes/inlining.cpp
  passes/local_arrays.cpp
  passes/long_blocks.cpp
  passes/pointers.cpp
  passes/target.cpp
  warps/agreement.cpp
  warps/block_shape.cpp
  warps/collectives.cpp
  warps/control_flow.cpp
  warps/meetings.cpp
  warps/member_masks.cpp
  warps/merging.cpp
  warps/scheduling.cpp
  warps/spin_loops.cpp
  warps/state_machine.cpp
  workarounds/workarounds.cpp)
set_target_properties(transom-jit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR})
target_include_directories(transom-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# comgr brings an older LLVM of its own, so ours is static and exports nothing. The code cache goes by
# the build ID.
target_link_libraries(transom-jit PRIVATE transom-ptx LLVMAMDGPUCodeGen LLVMAMDGPUAsmParser LLVMPasses LLVMLinker amd_comgr)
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
