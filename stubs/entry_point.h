// What happens around every call of an exported function.
#pragma once
#include <span>

#include "stubs/boundary.h"

namespace transom::stubs {

enum class Needs { kNothing, kDriver, kContext };

struct EntryPoint {
  const char* function;  // Without a version or a per-thread suffix.
  int since;
  bool per_thread;
  Needs needs;
  const char* gap;  // Why it is not supported; null if it is.
  void (*address)();
};

std::span<const EntryPoint> entry_points();

// Whether the call in progress takes a null stream to mean the thread's own default stream.
inline constinit thread_local bool per_thread_default = false;

// Each library defines these: its code for a gap, and how to set up what a call needs.
extern const int kNotSupportedCode;
// Whether many of NVIDIA's own GPUs give that answer too, so that programs expect it.
extern const bool kGapsAreOrdinary;
void provide(Needs needs);

void enter(const EntryPoint& point);
int report_gap(const EntryPoint& point);

struct ErrorCode {
  int code;
  const char* name;
  const char* description;
};

// Null for an unknown code.
const ErrorCode* find_error(std::span<const ErrorCode> table, int code);

}  // namespace transom::stubs
