find_library(HIP_LIBRARY libamdhip64.so.6 REQUIRED)
find_library(HIPRTC_LIBRARY libhiprtc.so.6 REQUIRED)

transom_add_test_program(emulator-tests
  SOURCES arithmetic_test.cpp caches_test.cpp driver_test.cpp hip.cpp hsa.cpp lanes_test.cpp memory_test.cpp queue_test.cpp
  LIBRARIES hsa-headers nlohmann_json::nlohmann_json ${ROCR_LIBRARY} ${HIP_LIBRARY} ${HIPRTC_LIBRARY})
target_compile_definitions(emulator-tests PRIVATE KERNEL_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
target_compile_options(emulator-tests PRIVATE -ffp-contract=off -frounding-math)
add_dependencies(emulator-tests transom-emulator)
# Separate processes: HIP aborts on the faults that the HSA tests provoke.
transom_add_test(emulator-hip emulator-tests [hip])
transom_add_test(emulator-hsa emulator-tests [hsa])
transom_add_test(emulator-caches emulator-tests [caches])
set_property(TEST emulator-caches APPEND PROPERTY ENVIRONMENT TRANSOM_EMULATOR_CHECKS=stale-reads)
# hiprtc's LLVM 19 does not know RDNA 4's rule for scalar registers.
set_property(TEST emulator-hip APPEND PROPERTY ENVIRONMENT TRANSOM_EMULATOR_CHECKS=load-waits,wait-states)
# The faults, the checks and forward progress again, with no instruction left to the interpreter.
transom_add_test(emulator-hsa-compiled emulator-tests [hsa])
set_property(TEST emulator-hsa-compiled APPEND PROPERTY ENVIRONMENT TRANSOM_EMULATOR_COMPILE=always
             HSA_ENABLE_SDMA=0 HSA_USE_SVM=0)

# A program of its own, because it links LLVM, and so does HIP.
transom_add_test_program(emulator-decoder-tests
  SOURCES compiler_test.cpp decoder_test.cpp instructions_test.cpp machine.cpp strictness_test.cpp timing_test.cpp
  LIBRARIES transom-emulator-isa)
find_program(LLVM_MC llvm-mc HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
target_compile_definitions(emulator-decoder-tests PRIVATE ASSEMBLER="${LLVM_MC}")
transom_add_test(emulator-instructions emulator-decoder-tests [instructions])
transom_add_test(emulator-strictness emulator-decoder-tests [strictness])
transom_add_test(emulator-timing emulator-decoder-tests [timing])
transom_add_test(emulator-decoder emulator-decoder-tests [decoder])
transom_add_test(emulator-compiler emulator-decoder-tests [compiler])

transom_add_test(emulator-checks Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_checks.py ${PROJECT_BINARY_DIR})
