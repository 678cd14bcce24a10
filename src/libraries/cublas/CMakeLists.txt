add_library(transom-cublas OBJECT extensions.cpp gemm.cpp handle.cpp legacy.cpp level1.cpp level2.cpp level3.cpp)
add_library(transom-cublas-lt OBJECT lt.cpp lt_descriptors.cpp lt_product.cpp)
# Its header excludes cublas_v2.h. A flag of its own keeps it apart from the others when they are linted as one unit.
set_source_files_properties(legacy.cpp PROPERTIES COMPILE_DEFINITIONS TRANSOM_LEGACY_CUBLAS)
transom_add_kernels(transom-cublas vectors.cu)
transom_add_kernels(transom-cublas-lt epilogue.cu)
foreach(target transom-cublas transom-cublas-lt)
  target_sources(${target} PRIVATE library.cpp)
  target_link_libraries(${target} PUBLIC transom-maths)
endforeach()

transom_add_maths_library(cublas SOVERSIONS 11 12 13 HEADERS cublas_api.h cublas.h cublasXt.h
                          OBJECTS transom-cublas transom-dense transom-rocm)
transom_add_maths_library(cublasLt SOVERSIONS 11 12 13 HEADERS cublasLt.h OBJECTS transom-cublas-lt transom-dense transom-rocm)
