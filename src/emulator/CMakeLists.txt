# Instructions run on AVX2 and FMA. The rest is built for any x86-64, and checks for them first.
add_library(transom-emulator-isa STATIC
  address_space.cpp tlb.cpp events.cpp gpu_model.cpp memcheck.cpp strictness.cpp
  compiler/assembler.cpp compiler/graph.cpp compiler/loop.cpp compiler/region.cpp compiler/registers.cpp
  compiler/scalar_code.cpp compiler/vector_run.cpp
  isa/approximations.cpp isa/atomics.cpp isa/control.cpp isa/cross_lane.cpp isa/disassembler.cpp
  isa/errata.cpp isa/float_formats.cpp isa/issued.cpp isa/lds.cpp isa/matrix.cpp isa/memory.cpp
  isa/program.cpp isa/scalar.cpp
  isa/scalar_hazards.cpp isa/scalar_loads.cpp isa/scaled_matrix.cpp isa/scoreboard.cpp isa/syntax.cpp
  isa/transfer.cpp isa/vector_conversion.cpp isa/vector_decoding.cpp isa/vector_division.cpp
  isa/vector_execution.cpp isa/vector_float.cpp isa/vector_integer.cpp isa/vector_table.cpp
  isa/wait_states.cpp isa/wave.cpp
  timing/group_timer.cpp timing/hardware.cpp timing/kernel_estimate.cpp timing/lanes.cpp)
get_target_property(isa_sources transom-emulator-isa SOURCES)
list(FILTER isa_sources INCLUDE REGEX "^(isa/|compiler/|timing/(group_timer|lanes))")
set_source_files_properties(${isa_sources} PROPERTIES COMPILE_OPTIONS
  "-march=x86-64-v3;-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-fno-stack-protector")
target_include_directories(transom-emulator-isa SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# By path: LLVM's own targets would add zlib and zstd, which the disassembler does not use.
foreach(part AMDGPUDisassembler AMDGPUDesc AMDGPUUtils AMDGPUInfo MCDisassembler CodeGenTypes Core Remarks
             BitstreamReader MC DebugInfoDWARFLowLevel BinaryFormat TargetParser Support Demangle)
  target_link_libraries(transom-emulator-isa PUBLIC $<TARGET_FILE:LLVM${part}>)
endforeach()
target_link_libraries(transom-emulator-isa PUBLIC transom-support)
target_link_options(transom-emulator-isa INTERFACE LINKER:--gc-sections)

find_path(DRM_INCLUDE_DIR libdrm/amdgpu.h REQUIRED)
transom_add_injected_library(transom-emulator
  install.cpp statistics.cpp caches/stale_reads.cpp
  engine/kernel.cpp engine/queue.cpp engine/reports.cpp engine/scheduler.cpp engine/sdma_queue.cpp
  engine/workgroup.cpp
  kfd/buffers.cpp kfd/driver.cpp kfd/interception.cpp kfd/svm.cpp kfd/topology.cpp
  timing/timeline.cpp)
set_source_files_properties(memcheck.cpp statistics.cpp engine/reports.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_include_directories(transom-emulator SYSTEM PRIVATE ${DRM_INCLUDE_DIR} ${DRM_INCLUDE_DIR}/libdrm)
target_link_libraries(transom-emulator PRIVATE transom-emulator-isa hsa-headers nlohmann_json::nlohmann_json)
target_link_options(transom-emulator PRIVATE LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
