// Calls into libcuda from the libraries above it.
#pragma once
#include "stubs/cuda_driver.h"
#include "stubs/entry_point.h"
#include "support/api_error.h"

namespace transom::stubs {

template <class Pointer>
struct DriverCall;

// Keeps the meaning of the null stream that the application's own call had.
template <class... Arguments>
struct DriverCall<CUresult (*)(Arguments...)> {
  CUresult (*legacy)(Arguments...);
  CUresult (*per_thread)(Arguments...);

  CUresult status(Arguments... arguments) const {
    return (per_thread_default ? per_thread : legacy)(arguments...);
  }

  // The driver has already told the user the cause.
  void operator()(Arguments... arguments) const {
    if (const CUresult result = status(arguments...)) fail(result);
  }
};

// The body of an entry point that is a driver function under another name.
template <const auto& kCall, class = decltype(kCall.legacy)>
struct Forward;
template <const auto& kCall, class... Arguments>
struct Forward<kCall, CUresult (*)(Arguments...)> {
  static void call(Arguments... arguments) { kCall(arguments...); }
};

}  // namespace transom::stubs
