// Exports a function of a maths library. At the top level of a source that includes NVIDIA's header:
//
//   TRANSOM_MATHS_EXPORT(cublasSaxpy_v2, axpy<float>);
//
// The body returns nothing and throws on failure. The compiler checks its parameters against NVIDIA's
// declaration, allowing the conversions in adapt(). A function that returns something other than a status
// is defined directly, as `TRANSOM_MATHS_API const char* cublasGetStatusName(cublasStatus_t status)`.
#pragma once
#include <vector_types.h>

#include <type_traits>

#include "libraries/common/handles.h"
#include "libraries/common/numbers.h"
#include "stubs/boundary.h"

struct __half;

namespace transom::maths {

void trace_call(const char* function);
// What the user was last told on this thread.
std::string& last_failure();

// Takes the status of another of the library's functions, which has told the user any cause.
inline void pass_on(int status) {
  if (status != 0) fail_with(status, "");
}

// Our type for what one of NVIDIA's pointers points to.
template <class T>
struct Own {
  using Type = T;
};
template <>
struct Own<float2> : Own<Complex<float>> {};
template <>
struct Own<double2> : Own<Complex<double>> {};
template <>
struct Own<__half> : Own<Half> {};
template <class T>
struct Own<const T> {
  using Type = const typename Own<T>::Type;
};
template <class T>
struct Own<T*> {
  using Type = typename Own<T>::Type*;
};

// Handles become their objects, and pointers to NVIDIA's complex and half types become pointers to ours.
// Otherwise C++'s conversions apply, so one body with int64_t serves a function's 32-bit form too.
template <class Parameter, class Argument>
Parameter adapt(Argument argument) {
  if constexpr (std::is_reference_v<Parameter>) {
    return find<std::remove_reference_t<Parameter>>(argument);
  } else if constexpr (std::is_convertible_v<Argument, Parameter>) {
    return argument;
  } else {
    return reinterpret_cast<typename Own<Argument>::Type>(argument);
  }
}

template <class Declared, const char* kName, auto kBody>
struct Entry;

template <class Status, class... Arguments, const char* kName, class... Parameters,
          void (*kBody)(Parameters...)>
struct Entry<Status(Arguments...), kName, kBody> {
  static int call(Arguments... arguments) {
    return stubs::guarded(kName, [&] {
      trace_call(kName);
      kBody(adapt<Parameters>(arguments)...);
    });
  }
};

}  // namespace transom::maths

#define TRANSOM_MATHS_API extern "C" [[gnu::visibility("default")]]

// For a name that the header overloads or lacks: `type` is the function's type.
#define TRANSOM_MATHS_EXPORT_AS(name, type, ...)                  \
  TRANSOM_JUMP(name, "transom_target_" #name);                    \
  static constexpr char transom_name_##name[] = #name;            \
  extern "C" [[gnu::used]] constexpr auto transom_target_##name = \
      &::transom::maths::Entry<type, transom_name_##name, &__VA_ARGS__>::call

#define TRANSOM_MATHS_EXPORT(name, ...) TRANSOM_MATHS_EXPORT_AS(name, decltype(::name), __VA_ARGS__)
// For a function that the headers no longer declare. It has the body's own parameters.
#define TRANSOM_MATHS_EXPORT_OLD(name, ...) \
  TRANSOM_MATHS_EXPORT_AS(name, std::remove_pointer_t<decltype(&__VA_ARGS__)>, __VA_ARGS__)
