file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
transom_add_test_program(driver-tests SOURCES ${sources} ${PROJECT_SOURCE_DIR}/src/driver/private/md2.cpp
                         LIBRARIES cuda cuda-headers)
target_compile_definitions(driver-tests PRIVATE CUDA_ENABLE_DEPRECATED)
transom_precompile_common_headers(driver-tests <catch2/catch_test_macros.hpp>)
foreach(gpu gfx1100 gfx942)
  transom_add_test(driver/${gpu} $<TARGET_FILE:transom> run --emulate ${gpu},${gpu} -- $<TARGET_FILE:driver-tests>)
endforeach()
