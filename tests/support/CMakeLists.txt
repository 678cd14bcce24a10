transom_add_test_program(support-tests SOURCES support_test.cpp)
transom_add_test(support support-tests)
