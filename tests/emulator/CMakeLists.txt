find_library(HIP_LIBRARY libamdhip64.so.6 REQUIRED)
find_library(HIPRTC_LIBRARY libhiprtc.so.6 REQUIRED)

transom_add_test_program(emulator-tests
  SOURCES arithmetic_test.cpp driver_test.cpp hip.cpp hsa.cpp lanes_test.cpp memory_test.cpp queue_test.cpp
  LIBRARIES hsa-headers nlohmann_json::nlohmann_json ${ROCR_LIBRARY} ${HIP_LIBRARY} ${HIPRTC_LIBRARY})
target_compile_definitions(emulator-tests PRIVATE KERNEL_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
target_compile_options(emulator-tests PRIVATE -ffp-contract=off -frounding-math)
add_dependencies(emulator-tests transom-emulator)
# Separate processes: HIP aborts on the faults that the HSA tests provoke.
transom_add_test(emulator-hip emulator-tests [hip])
transom_add_test(emulator-hsa emulator-tests [hsa])

# A program of its own, because it links LLVM, and so does HIP.
transom_add_test_program(emulator-decoder-tests SOURCES decoder_test.cpp LIBRARIES transom-emulator-isa)
transom_add_test(emulator-decoder emulator-decoder-tests)
