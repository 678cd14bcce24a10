// One level of a bottom-up breadth-first search: a vertex joins if one of its sources is on the frontier.
extern "C" __global__ void bfs(int vertices, const int* edge_start, const int* sources, int* levels,
                               int level, int* changed) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= vertices || levels[v] >= 0) return;
  for (int e = edge_start[v]; e < edge_start[v + 1]; e++) {
    if (levels[sources[e]] == level) {
      levels[v] = level + 1;
      *changed = 1;
      break;
    }
  }
}
