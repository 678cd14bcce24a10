#include <algorithm>
#include <vector>

#include "runtime/exported.h"
#include "support/lifetime.h"

namespace transom::runtime {
namespace {

// A stack, because the arguments of one <<<>>> launch may launch kernels themselves.
struct PendingLaunches : std::vector<cudaLaunchConfig_t> {};

bool is_valid_shape(const dim3& grid, const dim3& block) {
  const auto is_within = [](unsigned size, unsigned limit) { return size != 0 && size <= limit; };
  return is_within(grid.x, INT32_MAX) && is_within(grid.y, UINT16_MAX) && is_within(grid.z, UINT16_MAX) &&
         is_within(block.x, 1024) && is_within(block.y, 1024) && is_within(block.z, 64) &&
         block.x * block.y * block.z <= 1024;
}

CUlaunchConfig driver_configuration(const cudaLaunchConfig_t& configuration) {
  const auto& [grid, block, shared_bytes, stream, attributes, attribute_count] = configuration;
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  return {grid.x,
          grid.y,
          grid.z,
          block.x,
          block.y,
          block.z,
          static_cast<unsigned>(std::min<size_t>(shared_bytes, UINT32_MAX)),
          stream,
          reinterpret_cast<CUlaunchAttribute*>(attributes),
          attribute_count};
}

}  // namespace

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  thread_state<PendingLaunches>().push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  auto& pending = thread_state<PendingLaunches>();
  if (pending.empty()) {
    stubs::note_failure(cudaErrorMissingConfiguration, "");
    return cudaErrorMissingConfiguration;
  }
  *grid = pending.back().gridDim;
  *block = pending.back().blockDim;
  *shared_bytes = pending.back().dynamicSmemBytes;
  *stream = pending.back().stream;
  pending.pop_back();
  return cudaSuccess;
}

void cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                    const cudaLaunchConfig_t* configuration) {
  const CUlaunchConfig converted = driver_configuration(deref(configuration));
  cu::OccupancyMaxActiveClusters(clusters, function_for(function), &converted);
}

void cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                          const cudaLaunchConfig_t* configuration) {
  const CUlaunchConfig converted = driver_configuration(deref(configuration));
  cu::OccupancyMaxPotentialClusterSize(size, function_for(function), &converted);
}

void cudaLaunchKernelExC(const cudaLaunchConfig_t* configuration, const void* function, void** parameters) {
  const CUlaunchConfig converted = driver_configuration(deref(configuration));
  if (kVersion < 12000) cuda11::refresh_texture_references();
  const CUresult result = cu::LaunchKernelEx.status(
      &converted, reinterpret_cast<CUfunction>(kernel_for(function)), parameters, nullptr);
  // From CUDA 13 on, the runtime passes on the driver's code.
  if (result == CUDA_ERROR_INVALID_VALUE && kVersion < 13000 &&
      !is_valid_shape(configuration->gridDim, configuration->blockDim))
    fail(cudaErrorInvalidConfiguration);
  if (result != CUDA_SUCCESS) fail(result);
}

void cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** parameters, size_t shared_bytes,
                      cudaStream_t stream) {
  const cudaLaunchConfig_t configuration{grid, block, shared_bytes, stream};
  runtime::cudaLaunchKernelExC(&configuration, function, parameters);
}

void cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** parameters,
                                 size_t shared_bytes, cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  const cudaLaunchConfig_t configuration{grid, block, shared_bytes, stream, &cooperative, 1};
  runtime::cudaLaunchKernelExC(&configuration, function, parameters);
}

}  // namespace transom::runtime
