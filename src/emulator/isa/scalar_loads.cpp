// Loads by the scalar unit.
#include <algorithm>
#include <cstring>

#include "emulator/isa/buffer_descriptor.h"
#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

// The low bits of the address are ignored. `control` is set for a signed load.
template <bool FromBuffer>
void run_scalar_load(Wave& wave, const Instruction& instruction) {
  const unsigned unit = std::min<unsigned>(instruction.bytes, 4);
  const i64 offset = i64{instruction.offset} + wave.read<u32>(instruction.sources[kSecond]);
  u64 base = wave.read<u64>(instruction.sources[kBase]);
  u64 readable = ~u64{0};
  if constexpr (FromBuffer) {
    const BufferDescriptor buffer(wave, instruction.sources[kBase].reg);
    base = buffer.base;
    readable = buffer.bytes() - std::min<u64>(buffer.bytes(), offset);
  }
  const u64 address = (base + offset) & ~u64{unit - 1};
  u32* result = &wave.scalars[instruction.destination.reg];
  Tlb& tlb = *wave.group->tlb;
  if (unit < 4) {
    u32 value = 0;
    if (readable >= unit) std::memcpy(&value, tlb.translate(address, unit, false), unit);
    const u32 sign = instruction.control << (8 * unit - 1);
    *result = (value ^ sign) - sign;
    return;
  }
  for (unsigned byte = 0; byte < instruction.bytes; byte += 4) {
    *result++ = byte + 4 <= readable ? tlb.object<const u32>(address + byte) : 0;
  }
}

template <unsigned Bytes>
void run_scalar_dwords(Wave& wave, const Instruction& instruction) {
  const u64 address = scalar_load_address(wave, instruction) & ~u64{3};
  const Mapping& mapping = wave.group->tlb->find(address, instruction.address);
  if (mapping.holds_start(address, Bytes)) [[likely]] {
    std::memcpy(&wave.scalars[instruction.destination.reg], mapping.at(address), Bytes);
  } else {
    guarded<run_scalar_load<false>>(wave, instruction);
  }
}

Handler scalar_load_handler(const Syntax& syntax) {
  if (syntax.has_part("buffer")) return guarded<run_scalar_load<true>>;
  switch (access_bytes(syntax)) {
    case 4: return run_scalar_dwords<4>;
    case 8: return run_scalar_dwords<8>;
    case 12: return run_scalar_dwords<12>;
    case 16: return run_scalar_dwords<16>;
    case 32: return run_scalar_dwords<32>;
    case 64: return run_scalar_dwords<64>;
    default: return guarded<run_scalar_load<false>>;
  }
}

}  // namespace

u64 scalar_load_address(const Wave& wave, const Instruction& instruction) {
  return wave.read<u64>(instruction.sources[kBase]) + instruction.offset +
         wave.read<u32>(instruction.sources[kSecond]);
}

bool bind_scalar_load(const Syntax& syntax, Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  if (!name.starts_with("s_load_") && !name.starts_with("s_buffer_load_")) return false;
  instruction.form = kPlain;
  instruction.run = scalar_load_handler(syntax);
  instruction.category = kScalarMemory;
  instruction.counters = kScalarCounter;
  instruction.bytes = access_bytes(syntax);
  instruction.control = is_signed_access(syntax);
  instruction.destination = syntax.destination(0);
  instruction.sources[kBase] = syntax.source(1, kUint64);
  const Operand offset = syntax.source(2);
  if (offset.kind == Operand::kScalar) instruction.sources[kSecond] = offset;
  instruction.offset = static_cast<i32>(syntax.number("offset") + offset.value);
  return instruction.bytes != 0;
}

}  // namespace transom::emulator
