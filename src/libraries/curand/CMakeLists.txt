add_library(transom-curand OBJECT curand.cpp generator.cpp poisson.cpp seeding.cpp sobol.cpp)
target_link_libraries(transom-curand PUBLIC transom-maths)
transom_add_kernels(transom-curand kernels.cu)
transom_add_maths_library(curand SOVERSIONS 10 HEADERS curand.h OBJECTS transom-curand)
