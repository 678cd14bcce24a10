// What libcudart.so.12 has in another form than CUDA 13's headers declare. CUDA 11 shares most of it.
#pragma once
#include <cuda_runtime_api.h>

namespace transom::runtime::cuda12 {

void cudaGetDeviceProperties(void* properties, int device);
void cudaPointerGetAttributes(void* attributes, const void* pointer);
void cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count,
                      cudaGraphNodeParams* parameters);
void cudaGraphAddNode_v2(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                         const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters);
void cudaCreateTextureObject(cudaTextureObject_t* texture, const void* resource,
                             const cudaTextureDesc* sampling, const void* view);
void cudaGetTextureObjectResourceDesc(void* resource, cudaTextureObject_t texture);
void cudaGetTextureObjectResourceViewDesc(void* view, cudaTextureObject_t texture);
void cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const void* resource);
void cudaGetSurfaceObjectResourceDesc(void* resource, cudaSurfaceObject_t surface);
void cudaSetDoubleForDevice(const double* value);

}  // namespace transom::runtime::cuda12
