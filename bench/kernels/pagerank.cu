extern "C" __global__ void pagerank(int vertices, const int* edge_start, const int* sources,
                                    const int* out_degree, const float* rank, float* next_rank,
                                    float damping) {
  for (int v = blockIdx.x * blockDim.x + threadIdx.x; v < vertices; v += gridDim.x * blockDim.x) {
    float sum = 0.0f;
    for (int e = edge_start[v]; e < edge_start[v + 1]; e++) {
      int u = sources[e];
      sum += rank[u] / out_degree[u];
    }
    next_rank[v] = (1.0f - damping) / vertices + damping * sum;
  }
}
