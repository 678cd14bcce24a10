# Fatbins as each nvcc writes them: CUDA 12 compresses with LZ4, and 13 with zstd.
set(source ${PROJECT_SOURCE_DIR}/tests/image/kernel.cu)
set(targets -gencode arch=compute_75,code=compute_75 -gencode arch=compute_80,code=compute_80
    -gencode arch=compute_90a,code=compute_90a -gencode arch=compute_90,code=compute_90)
set(folder ${CMAKE_CURRENT_BINARY_DIR})
transom_add_cuda_program(${folder}/zstd.fatbin SOURCES ${source} OPTIONS -fatbin ${targets})
transom_add_cuda_program(${folder}/lz4.fatbin RELEASE 12 SOURCES ${source} OPTIONS -fatbin)
transom_add_cuda_program(${folder}/plain.fatbin SOURCES ${source} OPTIONS -fatbin --no-compress)
transom_add_cuda_program(${folder}/sass.fatbin SOURCES ${source} OPTIONS -fatbin -gencode arch=compute_80,code=sm_80)
transom_add_cuda_program(${folder}/lineinfo.cubin SOURCES ${source} OPTIONS -cubin -lineinfo)
# Made from the same source and targets by nvcc 13.5, with --concat -Xfatbin --ident=kernel -Xptxas -O2.
configure_file(grouped.fatbin grouped.fatbin COPYONLY)
set(images zstd.fatbin lz4.fatbin plain.fatbin sass.fatbin lineinfo.cubin)
list(TRANSFORM images PREPEND ${folder}/)
add_custom_target(test-images DEPENDS ${images})

transom_add_test_program(image-tests SOURCES image_test.cpp LIBRARIES transom-image)
add_dependencies(image-tests test-images)
transom_add_test(image image-tests)
