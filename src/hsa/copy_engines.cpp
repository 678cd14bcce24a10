#include "hsa/copy_engines.h"

#include "hsa/call.h"

namespace transom::hsa {
namespace {

bool has_no_gaps(const Region& region, const Extent& extent) {
  return (extent.height == 1 || region.pitch == extent.width) &&
         (extent.depth == 1 || region.slice_pitch == extent.width * extent.height);
}

// A window must start at a whole dword, so the odd bytes become its offset.
std::pair<hsa_pitched_ptr_t, hsa_dim3_t> window_of(const Region& region, const Extent& extent) {
  const uint32_t odd = region.address % 4;
  return {{reinterpret_cast<void*>(region.address - odd), region.pitch,
           extent.depth > 1 ? region.slice_pitch : 0},
          {odd, 0, 0}};
}

}  // namespace

bool start_copy(const EngineCopy& copy, const Signal* after, const Signal& done) {
  const auto& [to, from, to_gpu, from_gpu, extent] = copy;
  const Gpu& worker = from_gpu != nullptr ? *from_gpu : *to_gpu;
  const hsa_signal_t awaited = after != nullptr ? after->handle() : hsa_signal_t{};
  const hsa_signal_t* signals = after != nullptr ? &awaited : nullptr;
  const uint32_t count = after != nullptr ? 1 : 0;
  if (has_no_gaps(to, extent) && has_no_gaps(from, extent)) {
    const auto agent_of = [&](const Gpu* gpu) { return gpu != nullptr ? gpu->agent : worker.host->agent; };
    return ROCR(hsa_amd_memory_async_copy)(
               reinterpret_cast<void*>(to.address), agent_of(to_gpu), reinterpret_cast<void*>(from.address),
               agent_of(from_gpu), extent.bytes(), count, signals, done.handle()) == HSA_STATUS_SUCCESS;
  }
  if ((extent.width | extent.height | extent.depth) > INT32_MAX) return false;
  const auto [target, target_offset] = window_of(to, extent);
  const auto [source, source_offset] = window_of(from, extent);
  const hsa_dim3_t size{uint32_t(extent.width), uint32_t(extent.height), uint32_t(extent.depth)};
  const auto direction =
      from_gpu == nullptr ? hsaHostToDevice : (to_gpu == nullptr ? hsaDeviceToHost : hsaDeviceToDevice);
  return ROCR(hsa_amd_memory_async_copy_rect)(&target, &target_offset, &source, &source_offset, &size,
                                              worker.agent, direction, count, signals,
                                              done.handle()) == HSA_STATUS_SUCCESS;
}

}  // namespace transom::hsa
