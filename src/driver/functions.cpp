// Attributes and occupancy of functions and kernels.
#include "core/code/occupancy.h"
#include "core/launch/launch.h"
#include "driver/exported.h"
#include "support/arithmetic.h"

namespace transom::driver {
namespace {

using core::find_function;
using core::Kernel;

void read_parameter(const Kernel& kernel, size_t index, size_t* offset, size_t* size) {
  // Callers find the number of parameters this way.
  if (index >= kernel.interface.parameters.size()) fail(kInvalidValue);
  out(offset).set(kernel.interface.parameters[index].offset);
  set_if_wanted(size, kernel.interface.parameters[index].size);
}

}  // namespace

void cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  const auto function = find_function(handle);
  out(value).set(function->kernel->attribute(attribute, function->context->device, function->settings));
}

void cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  const auto function = find_function(handle);
  function->kernel->set_attribute(attribute, value, function->settings);
}

// CUDA specifies that these two do nothing where the sizes are fixed, as AMD's are.
void cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  find_function(function);
  require_cache_config(config);
}

void cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig config) {
  find_function(function);
  require_bank_size(config);
}

void cuFuncGetModule(CUmodule* module, CUfunction function) {
  out(module).set(handle_of(*find_function(function)->module));
}

void cuFuncGetName(const char** name, CUfunction function) {
  out(name).set(find_function(function)->kernel->interface.name.c_str());
}

void cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  read_parameter(*find_function(function)->kernel, index, offset, size);
}

void cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction handle) {
  const auto function = find_function(handle);
  out(state).set(function->kernel->loaded_code(function->context->device) != nullptr
                     ? CU_FUNCTION_LOADING_STATE_LOADED
                     : CU_FUNCTION_LOADING_STATE_UNLOADED);
}

void cuFuncLoad(CUfunction handle) {
  const auto function = find_function(handle);
  function->kernel->usual_code(function->context->device);
}

void cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  out(function).set(handle_of(*find_function(reinterpret_cast<CUfunction>(kernel))));
}

void cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  out(library).set(handle_of(*core::find<Kernel>(kernel)->library));
}

void cuKernelGetName(const char** name, CUkernel kernel) {
  out(name).set(core::find<Kernel>(kernel)->interface.name.c_str());
}

void cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  read_parameter(*core::find<Kernel>(kernel), index, offset, size);
}

void cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  out(value).set(core::find<Kernel>(kernel)->attribute(attribute, core::device_at(device), {}));
}

void cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle, CUdevice device) {
  const auto kernel = core::find<Kernel>(handle);
  kernel->set_attribute(attribute, value, kernel->settings(core::device_at(device)));
}

void cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device) {
  core::find<Kernel>(kernel);
  core::device_at(device);
  require_cache_config(config);
}

void cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                          size_t shared_bytes, unsigned flags) {
  require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  require(threads > 0, "the block has no threads");
  out(blocks).set(core::resident_blocks(*find_function(function), threads, shared_bytes));
}

void cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                 size_t shared_bytes) {
  driver::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, 0);
}

void cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* threads, CUfunction function,
                                               CUoccupancyB2DSize shared_for_block, size_t shared_bytes,
                                               int max_threads, unsigned flags) {
  require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  require(max_threads >= 0, "the limit on the block is negative");
  const core::BestBlock best = core::best_block(
      *find_function(function), max_threads == 0 ? core::kMaxBlockThreads : max_threads,
      [&](uint32_t size) { return shared_for_block == nullptr ? shared_bytes : shared_for_block(size); });
  out(grid).set(best.grid);
  out(threads).set(best.threads);
}

void cuOccupancyMaxPotentialBlockSize(int* grid, int* threads, CUfunction function,
                                      CUoccupancyB2DSize shared_for_block, size_t shared_bytes,
                                      int max_threads) {
  driver::cuOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, function, shared_for_block, shared_bytes,
                                                    max_threads, 0);
}

void cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, CUfunction function, int blocks, int threads) {
  require(blocks > 0 && threads > 0, "the numbers of blocks and threads must be positive");
  out(bytes).set(core::available_dynamic_shared(*find_function(function), blocks, threads));
}

// Every cluster is one block.
void cuOccupancyMaxActiveClusters(int* clusters, CUfunction handle, const CUlaunchConfig* configuration) {
  core::KernelLaunch launch{core::find_function(handle)};
  const CUlaunchConfig& given = deref(configuration);
  for (const CUlaunchAttribute& attribute : array_of(given.attrs, given.numAttrs))
    core::apply_attribute(attribute, launch);
  const uint64_t threads = saturating_product(uint64_t{given.blockDimX} * given.blockDimY, given.blockDimZ);
  driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(
      clusters, handle, static_cast<int>(std::min<uint64_t>(threads, INT32_MAX)), given.sharedMemBytes);
  *clusters *= static_cast<int>(launch.function->context->device.multiprocessors.count);
}

void cuOccupancyMaxPotentialClusterSize(int* size, CUfunction function, const CUlaunchConfig* configuration) {
  CUlaunchConfig any_size = deref(configuration);
  any_size.numAttrs = 0;
  driver::cuOccupancyMaxActiveClusters(size, function, &any_size);
  *size = std::min(*size, 1);
}

}  // namespace transom::driver
