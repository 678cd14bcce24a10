add_library(transom-cudnn OBJECT backend.cpp batch_norm.cpp convolution.cpp ctc.cpp dropout.cpp graph.cpp
            legacy_convolution.cpp library.cpp operations.cpp pooling.cpp rnn.cpp rnn_passes.cpp sampling.cpp tensor.cpp
            tensor_operations.cpp)
target_link_libraries(transom-cudnn PUBLIC transom-maths)
set_target_properties(transom-cudnn PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
transom_add_kernels(transom-cudnn correlation.cu line_kernels.cu point_kernels.cu sequence_kernels.cu)
transom_add_maths_library(cudnn SOVERSIONS 9 HEADERS cudnn_graph.h cudnn_ops.h cudnn_cnn.h cudnn_adv.h
                          OBJECTS transom-cudnn transom-dense transom-rocm)
# Some programs are linked with the parts of NVIDIA's library too.
foreach(part adv cnn engines_precompiled engines_runtime_compiled graph heuristic ops)
  file(CREATE_LINK libcudnn.so.9 ${TRANSOM_LIBRARY_DIR}/libcudnn_${part}.so.9 SYMBOLIC)
endforeach()
