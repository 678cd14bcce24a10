#pragma once
#include "fixtures.h"

// An empty graph, and a cell to which its kernels append hex digits.
struct WithGraph : OnDevice {
  WithGraph() { OK(cudaGraphCreate(&graph, 0)); }
  ~WithGraph() { cudaGraphDestroy(graph); }

  // The result lasts until the next call.
  cudaKernelNodeParams appending(unsigned new_digit) {
    digit = new_digit;
    return {const_cast<void*>(kernels::append), 1, 1, 0, parameters, nullptr};
  }

  cudaGraphNode_t add_append(unsigned new_digit, const std::vector<cudaGraphNode_t>& after = {},
                             cudaGraph_t to = nullptr) {
    const cudaKernelNodeParams kernel = appending(new_digit);
    cudaGraphNode_t node = nullptr;
    OK(cudaGraphAddKernelNode(&node, to == nullptr ? graph : to, after.data(), after.size(), &kernel));
    return node;
  }

  cudaGraphExec_t instantiate(cudaGraph_t other = nullptr) const {
    cudaGraphExec_t executable = nullptr;
    OK(cudaGraphInstantiate(&executable, other == nullptr ? graph : other));
    return executable;
  }

  // The digits that one launch appends.
  int run(cudaGraphExec_t executable) const {
    OK(cudaMemsetAsync(cell, 0, sizeof(int), stream));
    OK(cudaGraphLaunch(executable, stream));
    return value_at(cell);
  }

  cudaGraph_t graph = nullptr;
  int* cell = upload({0});
  unsigned digit = 0;
  void* parameters[2] = {static_cast<void*>(&cell), &digit};
};
