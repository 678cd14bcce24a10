// The driver API's functions, and what they all use to check and convert their arguments.
#pragma once
#include <cstring>

#include "core/base/phase.h"
#include "core/device/device_list.h"
#include "core/graph/capture.h"
#include "core/graph/work.h"
#include "core/process.h"
#include "core/stream/current_context.h"
#include "generated/driver_functions.h"
#include "stubs/entry_point.h"

namespace transom::driver {

inline std::shared_ptr<core::Stream> stream_for(CUstream handle) {
  return core::find_stream(handle, stubs::per_thread_default);
}

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

template <class T>
std::span<T> array_of(T* first, size_t count) {
  require(first != nullptr || count == 0, "an array is null, but its length is not 0");
  return {first, count};
}

// Batch calls give their settings once for each group, with the index of the group's first member.
inline std::span<size_t> batch_groups(size_t* firsts, size_t group_count, size_t member_count) {
  const auto groups = array_of(firsts, group_count);
  require(!groups.empty() && groups.front() == 0 && groups.back() < member_count &&
              std::ranges::adjacent_find(groups, std::greater_equal()) == groups.end(),
          "the indices must start at 0, increase, and stay within the batch");
  return groups;
}

inline void require_cache_config(CUfunc_cache config) {
  require(config >= CU_FUNC_CACHE_PREFER_NONE && config <= CU_FUNC_CACHE_PREFER_EQUAL,
          "there is no such cache configuration");
}

inline void require_bank_size(CUsharedconfig config) {
  require(
      config >= CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE && config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE,
      "there is no such bank size");
}

// Cuts the text to fit, always with a NUL.
inline void copy_text(std::string_view text, char* buffer, size_t size) {
  if (size != 0) buffer[text.copy(buffer, size - 1)] = '\0';
}

// Does synchronous work in the default stream.
template <class Work>
void do_now(const Work& work) {
  const auto stream = stream_for(nullptr);
  core::refuse_if_capturing(*stream, "a synchronous call");
  core::enqueue(*stream, work);
  if (!core::involves_host(work)) return;
  stream->synchronize();
  stream->context->throw_deferred_error();
}

// Before CUDA 11.8, an attribute's value ended with its largest member, and had no padding.
inline CUlaunchAttributeValue read_attribute(const CUlaunchAttributeValue* given) {
  CUlaunchAttributeValue value{};
  std::memcpy(&value, &deref(given), sizeof(CUaccessPolicyWindow));
  return value;
}

inline void write_attribute(CUlaunchAttributeValue* target, const CUlaunchAttributeValue& value) {
  std::memcpy(&deref(target), &value, sizeof(CUaccessPolicyWindow));
}

}  // namespace transom::driver
