add_library(transom-cufft OBJECT callbacks.cpp cufft.cpp plan.cpp schedule.cpp tables.cpp)
target_link_libraries(transom-cufft PUBLIC transom-maths)
transom_add_kernels(transom-cufft pass.cu staging.cu)
transom_add_maths_library(cufft SOVERSIONS 10 11 12 HEADERS cufft.h cufftXt.h OBJECTS transom-cufft transom-rocm)
