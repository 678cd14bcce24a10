// Finds the code of a deferred function, and waits for the host to compile it if need be.
#include "ptx-jit/device/library.h"

namespace transom::device {

void rest(int) asm("llvm.amdgcn.s.sleep");

U64 find_function(abi::DeferredFunctions& table, U64 address) {
  const U32 number = abi::function_number(address);
  U64* const row = reinterpret_cast<U64*>(&table + 1) + number;
  if (number >= table.rows) __builtin_trap();
  for (;;) {
    const U64 code = __scoped_atomic_load_n(row, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_SYSTEM);
    if (code == abi::DeferredFunctions::kFailed) __builtin_trap();
    if (code != 0) return code;
    __scoped_atomic_store_n(&table.wanted, address, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
    rest(127);
  }
}

}  // namespace transom::device
