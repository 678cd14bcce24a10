transom_add_test_program(stress-tests SOURCES stress_test.cpp LIBRARIES cuda cuda-headers)
transom_add_test(stress $<TARGET_FILE:transom> run --emulate gfx1100 -- $<TARGET_FILE:stress-tests>)
