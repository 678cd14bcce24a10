add_executable(random-runner runner.cpp)
set_target_properties(random-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(random-runner PRIVATE -O0)
target_link_libraries(random-runner PRIVATE test-gpu transom-support ${CMAKE_DL_LIBS})
add_dependencies(tests random-runner)

cmake_path(GET CUDAToolkit_NVCC_EXECUTABLE PARENT_PATH nvcc_folder)
set(tools --toolkits ${nvcc_folder}/.. ${TRANSOM_CUDA12_ROOT} --runner $<TARGET_FILE:random-runner>
          --host-compiler ${CMAKE_CXX_COMPILER})
function(add_random_test name)
  transom_add_test(random-${name} ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py --batch 10 ${ARGN} ${tools}
                   --folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()
add_random_test(programs --count 50 --gpus gfx1100 gfx1030 gfx1201 gfx90a gfx942 --debug-every 5 --passes verify)
add_random_test(vcc-at-join --source ${CMAKE_CURRENT_SOURCE_DIR}/kept/vcc_at_join.cu --first 28 --gpus gfx1201)
add_random_test(hoisted-value --source ${CMAKE_CURRENT_SOURCE_DIR}/kept/hoisted_value.cu --first 388 --gpus gfx1100)
add_random_test(scalar-after-loop --source ${CMAKE_CURRENT_SOURCE_DIR}/kept/scalar_after_loop.cu --first 8107 --gpus gfx942)
add_random_test(scalar-copied-late --source ${CMAKE_CURRENT_SOURCE_DIR}/kept/scalar_copied_late.cu --first 8107 --gpus gfx942)
add_random_test(undefined-base-lane --source ${CMAKE_CURRENT_SOURCE_DIR}/kept/undefined_base_lane.cu --first 5615 --gpus gfx1100)
add_random_test(other-passes --first 50 --count 20 --gpus gfx942 gfx1100
                --passes verify,schedule-all verify,skip=optimisation)

transom_add_test(ptx-jit-remedies Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/ptx-jit/test_remedies.py
                 ${PROJECT_BINARY_DIR} ${tools})
