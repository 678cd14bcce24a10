add_library(transom-cusparse OBJECT conversions.cpp deprecated.cpp descriptors.cpp handle.cpp objects.cpp preconditioners.cpp
            products.cpp solvers.cpp sparse_results.cpp steps.cpp)
target_link_libraries(transom-cusparse PUBLIC transom-maths)
transom_add_kernels(transom-cusparse kernels.cu)

# What CUDA 12 dropped, and we do not implement.
set(dropped ConstrainedGeMM ConstrainedGeMM_bufferSize CooAoSGet CreateCooAoS CsrmvEx CsrmvEx_bufferSize CopyMatDescr
    GetColorAlgs SetColorAlgs SpMatSetStridedBatch Sroti Droti Xcsrgemm2Nnz Xcsrsm2_zeroPivot Xcsrsv2_zeroPivot
    CreateCsrgemm2Info CreateCsrsm2Info CreateCsrsv2Info DestroyCsrgemm2Info DestroyCsrsm2Info DestroyCsrsv2Info)
foreach(name axpyi gemmi gthrz csrgemm2 csrgemm2_bufferSizeExt csrsm2_analysis csrsm2_bufferSizeExt csrsm2_solve
        csrsv2_analysis csrsv2_bufferSize csrsv2_bufferSizeExt csrsv2_solve)
  list(APPEND dropped S${name} D${name} C${name} Z${name})
endforeach()
list(TRANSFORM dropped PREPEND cusparse)
transom_add_maths_library(cusparse SOVERSIONS 11 12 HEADERS cusparse.h EXTRA_NAMES ${dropped} OBJECTS transom-cusparse transom-sparse)
