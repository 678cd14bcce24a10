add_library(transom-cusolver OBJECT deprecated.cpp handle.cpp host_lu.cpp qr.cpp refactoring.cpp reordering.cpp
            spectra.cpp systems.cpp)
target_link_libraries(transom-cusolver PUBLIC transom-maths)
transom_add_kernels(transom-cusolver factors.cu indefinite.cu jacobi.cu refactoring.cu schur.cu)

transom_add_maths_library(cusolver SOVERSIONS 10 11 12 OBJECTS transom-cusolver transom-dense transom-rocm transom-sparse
  HEADERS cusolver_common.h cusolverDn.h cusolverRf.h cusolverSp.h cusolverSp_LOWLEVEL_PREVIEW.h
  EXTRA_NAMES cusolverDnSyevdx cusolverDnSyevdx_bufferSize)
