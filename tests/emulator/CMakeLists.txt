find_library(HIP_LIBRARY libamdhip64.so.6 REQUIRED)
find_library(HIPRTC_LIBRARY libhiprtc.so.6 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
transom_add_test_program(emulator-tests SOURCES ${sources}
  LIBRARIES transom-emulator-isa hsa-headers nlohmann_json::nlohmann_json ${ROCR_LIBRARY} ${HIP_LIBRARY} ${HIPRTC_LIBRARY})
target_compile_definitions(emulator-tests PRIVATE KERNEL_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
target_compile_options(emulator-tests PRIVATE -ffp-contract=off -frounding-math)
set_target_properties(emulator-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(emulator-tests transom-emulator)

# Separate processes: HIP aborts on the faults that the HSA tests provoke.
foreach(group hip hsa decoder)
  transom_add_test(emulator-${group} emulator-tests [${group}])
endforeach()
