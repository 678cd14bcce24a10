find_library(OPENBLAS_LIBRARY openblas REQUIRED)

# Stands in for rocBLAS and rocSOLVER, on the real HIP runtime.
set(rocm ${CMAKE_CURRENT_BINARY_DIR}/rocm)
add_library(rocblas-stand-in SHARED rocm_stand_in.cpp)
set_target_properties(rocblas-stand-in PROPERTIES OUTPUT_NAME rocblas SUFFIX .so.4 LIBRARY_OUTPUT_DIRECTORY ${rocm}
                      CXX_VISIBILITY_PRESET default)
target_compile_options(rocblas-stand-in PRIVATE -O0)
target_link_libraries(rocblas-stand-in PRIVATE ${HIP_LIBRARY} ${HIPRTC_LIBRARY} ${OPENBLAS_LIBRARY})
file(CONFIGURE OUTPUT ${rocm}/rocblas/library/TensileLibrary_lazy_gfx942.dat CONTENT "")
file(CREATE_LINK librocblas.so.4 ${rocm}/librocsolver.so.0 SYMBOLIC)

transom_add_test_program(blas-tests SOURCES blas_test.cpp bridge_test.cpp extensions_test.cpp lapack_test.cpp
                                            lt_extensions_test.cpp lt_test.cpp support.cpp
                         LIBRARIES cublas13 cublasLt13 cusolver12 cudart13 cuda-maths-headers ${OPENBLAS_LIBRARY})
target_link_options(blas-tests PRIVATE LINKER:--no-as-needed)
set_target_properties(blas-tests PROPERTIES UNITY_BUILD ON)
add_dependencies(blas-tests cublas cublasLt cusolver rocblas-stand-in)

# Translating the kernels takes most of the time, so each GPU gets only some of the types.
function(transom_add_blas_test name gpu types rocblas filter)
  transom_add_test(${name}/${gpu} ${CMAKE_COMMAND} -E env BLAS_TYPES=${types} TRANSOM_ROCBLAS=${rocblas}
                   OPENBLAS_NUM_THREADS=1 $<TARGET_FILE:transom> run --emulate ${gpu} -- $<TARGET_FILE:blas-tests> ${filter})
endfunction()
transom_add_blas_test(blas gfx1100 sh off ~[bridge])
transom_add_blas_test(blas gfx942 z off [typed])
transom_add_blas_test(matrix-gemm gfx90a hisd off [matrix-units])
transom_add_blas_test(matrix-gemm gfx942 b off [matrix-units])
transom_add_blas_test(matrix-gemm gfx1201 i off [matrix-units])
transom_add_blas_test(rocblas-bridge gfx942 d ${rocm} [bridge])
transom_add_blas_test(rocblas-bridge-other-gpu gfx90a d ${rocm} [other-gpu])
foreach(case aborting exiting faulting)
  transom_add_blas_test(rocblas-bridge-${case} gfx942 s ${rocm} [${case}])
endforeach()
