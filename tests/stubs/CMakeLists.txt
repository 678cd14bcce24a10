transom_add_test(api-coverage Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/stubs/coverage.py --check)
transom_add_test(api-errors $<TARGET_FILE:transom> run --emulate gfx1100 --log off -- ${Python3_EXECUTABLE} -B
                 ${CMAKE_CURRENT_SOURCE_DIR}/test_errors.py ${CUDA_HEADER_DIR})
