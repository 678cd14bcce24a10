transom_add_cuda_program(${PROJECT_BINARY_DIR}/examples/mandelbrot SOURCES mandelbrot.cu)
add_custom_target(demo DEPENDS ${PROJECT_BINARY_DIR}/examples/mandelbrot)
