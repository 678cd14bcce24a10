add_library(transom-cusparse OBJECT conversions.cpp descriptors.cpp handle.cpp objects.cpp products.cpp)
target_link_libraries(transom-cusparse PUBLIC transom-maths)
transom_add_kernels(transom-cusparse kernels.cu)
transom_add_maths_library(cusparse SOVERSIONS 12 HEADERS cusparse.h OBJECTS transom-cusparse)
