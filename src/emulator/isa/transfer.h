// What a memory instruction does once its addresses are known: loads, stores and atomics.
#pragma once
#include "emulator/isa/syntax.h"

namespace transom::emulator {

// A memory instruction's sources.
enum MemorySource { kAddress, kData, kBase, kSecond, kCompared };

template <class T>
struct Unaligned {
  using Type [[gnu::may_alias, gnu::aligned(1)]] = T;
};

template <class T>
T read_memory(const u8* from) {
  return *reinterpret_cast<const volatile typename Unaligned<T>::Type*>(from);
}
template <class T>
void write_memory(u8* to, T value) {
  *reinterpret_cast<volatile typename Unaligned<T>::Type*>(to) = value;
}

// Reads the size and the operation from the mnemonic, and sets `transfer`, `bytes` and, for atomics,
// `combine`. The destination and the data must be in place. Returns false if it does not know them.
bool bind_transfer(const Syntax& syntax, Instruction& instruction);

bool bind_atomic(const Syntax& syntax, Instruction& instruction);

// The size that the mnemonic names, or zero.
unsigned access_bytes(const Syntax& syntax);
bool is_signed_access(const Syntax& syntax);

// Only for a load that does not go through a buffer descriptor.
u64 scalar_load_address(const Wave& wave, const Instruction& instruction);

Transfer dword_transfer(bool write);
// Carries out an atomic as a load and then a store.
Transfer unlocked_atomic(unsigned bytes);

}  // namespace transom::emulator
