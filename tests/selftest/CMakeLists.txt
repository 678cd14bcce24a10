# The checks that `transom selftest` runs. Unlike the other tests, they are always built, and are installed.
include(../conformance/Cases.cmake)

add_executable(transom-selftest atomics.cpp coherence.cpp conformance.cpp libraries.cpp main.cpp matrices.cpp
                                memory.cpp values.cpp)
set_target_properties(transom-selftest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TRANSOM_LIBRARY_DIR}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
transom_compile_by_folder(transom-selftest)
transom_add_kernels(transom-selftest kernels.cu)
target_compile_options(transom-selftest PRIVATE -O1)
target_link_options(transom-selftest PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
target_link_libraries(transom-selftest PRIVATE conformance-cases cuda-maths-headers cublas13 cublasLt13 cufft12
                      curand10 cusolver12 cusparse12)
