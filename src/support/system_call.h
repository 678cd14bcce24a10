// For code that cannot use the C library, or its errno. Returns the result, or the negated error.
#pragma once
#include <sys/syscall.h>

#include <type_traits>

namespace transom {

template <class T>
[[gnu::always_inline]] inline long system_call_word(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <class A = long, class B = long, class C = long, class D = long>
[[gnu::always_inline]] inline long raw_system_call(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
  register const long fourth asm("r10") = system_call_word(d);
  asm volatile("syscall"
               : "+a"(number)
               : "D"(system_call_word(a)), "S"(system_call_word(b)), "d"(system_call_word(c)), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace transom
