#include <cstring>

#include "core/launch/arguments.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

void launch(CUfunction handle, core::KernelLaunch&& request, CUstream stream_handle, void** parameters,
            void** extra) {
  const auto stream = stream_for(stream_handle);
  request.function = core::find_function(handle, stream->context);
  request.parameters = core::pack_parameters(request.function->kernel->interface, parameters, extra);
  core::enqueue(*stream, request);
}

}  // namespace

void cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                    void** parameters, void** extra) {
  launch(function, {nullptr, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, stream,
         parameters, extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                               CUstream stream, void** parameters) {
  launch(function, {nullptr, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, true},
         stream, parameters, nullptr);
}

void cuLaunchKernelEx(const CUlaunchConfig* configuration, CUfunction function, void** parameters,
                      void** extra) {
  const CUlaunchConfig& given = deref(configuration);
  core::KernelLaunch request{.grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                             .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                             .dynamic_shared_bytes = given.sharedMemBytes};
  std::vector<CUevent> events;
  for (const CUlaunchAttribute& attribute : array_of(given.attrs, given.numAttrs)) {
    if (CUevent event = core::apply_attribute(attribute, request)) events.push_back(event);
  }
  launch(function, std::move(request), given.hStream, parameters, extra);
  for (CUevent event : events) driver::cuEventRecord(event, given.hStream);
}

// The remaining functions launch as CUDA did before 4.0.

void cuFuncSetBlockShape(CUfunction handle, int x, int y, int z) {
  require(x > 0 && y > 0 && z > 0, "the block has no threads");
  const auto function = core::find_function(handle);
  const std::lock_guard lock(function->preset.mutex);
  function->preset.block = {uint32_t(x), uint32_t(y), uint32_t(z)};
}

void cuFuncSetSharedSize(CUfunction handle, unsigned bytes) {
  const auto function = core::find_function(handle);
  const std::lock_guard lock(function->preset.mutex);
  function->preset.shared_bytes = bytes;
}

void cuParamSetSize(CUfunction handle, unsigned bytes) {
  require(bytes <= core::kMaxParameterBytes, "the parameters exceed 32764 bytes");
  const auto function = core::find_function(handle);
  const std::lock_guard lock(function->preset.mutex);
  function->preset.parameters.resize(bytes);
}

void cuParamSetv(CUfunction handle, int offset, void* value, unsigned bytes) {
  require(value != nullptr && offset >= 0 && size_t{bytes} + offset <= core::kMaxParameterBytes,
          "the parameter is out of range");
  const auto function = core::find_function(handle);
  const std::lock_guard lock(function->preset.mutex);
  auto& parameters = function->preset.parameters;
  parameters.resize(std::max(parameters.size(), size_t{bytes} + offset));
  std::memcpy(parameters.data() + offset, value, bytes);
}

void cuParamSeti(CUfunction function, int offset, unsigned value) {
  driver::cuParamSetv(function, offset, &value, sizeof value);
}

void cuParamSetf(CUfunction function, int offset, float value) {
  driver::cuParamSetv(function, offset, &value, sizeof value);
}

void cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream) {
  const auto function = core::find_function(handle);
  auto& preset = function->preset;
  const std::lock_guard lock(preset.mutex);
  size_t size = preset.parameters.size();
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, preset.parameters.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &size, CU_LAUNCH_PARAM_END};
  launch(handle, {nullptr, {uint32_t(width), uint32_t(height), 1}, preset.block, preset.shared_bytes}, stream,
         nullptr, extra);
}

void cuLaunchGrid(CUfunction function, int width, int height) {
  driver::cuLaunchGridAsync(function, width, height, nullptr);
}

void cuLaunch(CUfunction function) { driver::cuLaunchGrid(function, 1, 1); }

}  // namespace transom::driver
