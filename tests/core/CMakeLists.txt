transom_add_test_program(core-tests SOURCES allocator_test.cpp grid_pieces_test.cpp LIBRARIES transom-core)
transom_add_test(core core-tests)
