// Many threads of many blocks apply each atomic operation to a few cells. The operands are such that the
// result does not depend on their order, and that an operation which does nothing leaves a wrong one.
#include <algorithm>
#include <atomic>
#include <random>

#include "tests/conformance/cases.h"
#include "tests/selftest/memory.h"

namespace transom::selftest {
namespace {

using conformance::Type;

// The compare-and-swap is the last step of a loop that adds.
constexpr std::string_view kAtomicOpcodes =
    "atom(|.sys).((and|or|xor|cas).(b32|b64)|(inc|dec).u32|(min|max).(s32|u32|s64|u64)|"
    "add.(u32|u64|f32|f64|noftz.(f16|f16x2|bf16))|exch.(b32|b64))";
constexpr unsigned kCells = 16;
constexpr unsigned kAtomicBlock = 128;

struct Atomic {
  explicit Atomic(std::string text)
      : opcode(std::move(text)), type(*conformance::find_type(split(opcode, '.').back())) {}

  bool is(std::string_view operation) const { return opcode.find(operation) != std::string::npos; }
  unsigned bits() const { return type.bits * type.lanes; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits()); }

  uint64_t initial() const {
    return is(".and") ? mask() : is(".min") ? type.highest() : is(".max") ? type.lowest() & mask() : 0;
  }

  uint64_t operand(std::mt19937_64& random) const {
    if (type.kind == Type::kFloat) return type.encode(random() % 2) * (type.lanes == 2 ? 0x10001 : 1);
    if (is(".inc") || is(".dec")) return 10;
    // Most bits of a cell must survive all the threads that come to it.
    const uint64_t bit = random() % 4 == 0 ? uint64_t{1} << random() % bits() : 0;
    return (is(".and") ? ~bit : is(".or") ? bit : random()) & mask();
  }

  // What an exchange takes out goes back in by a second atomic, into the cell's other half, so the halves of
  // its cell are compared by their sum.
  uint64_t apply(uint64_t old, uint64_t value) const {
    if (type.kind == Type::kFloat)
      return type.encode(type.decode(old & type.mask()) + type.decode(value & type.mask())) *
             (type.lanes == 2 ? 0x10001 : 1);
    if (is(".and")) return old & value;
    if (is(".or")) return old | value;
    if (is(".xor")) return old ^ value;
    if (is(".inc")) return old >= value ? 0 : old + 1;
    if (is(".dec")) return old == 0 || old > value ? value : old - 1;
    if (!is(".min") && !is(".max")) return (old + value) & mask();
    const auto number = [&](uint64_t pattern) { return conformance::Value{&type, pattern}.integer(); };
    return (number(value) < number(old)) == is(".min") ? value : old;
  }

  std::string ptx() const {
    const std::string start =
        text("  {{ .reg .b{0} value, old, sum, seen; ld.global.b{0} value, [operand]; ", bits());
    if (is(".cas")) {
      return start + text(
                         "mov.b{0} seen, 0; again: mov.b{0} old, seen; add.u{0} sum, old, value; {1} seen, "
                         "[cell], old, sum; "
                         "setp.ne.b{0} p, seen, old; @p bra again; }}\n",
                         bits(), opcode);
    }
    return start + text("{} old, [cell], value; {}}}\n", opcode,
                        is(".exch") ? text("red.add.u{} [cell+8], old; ", bits()) : "");
  }

  std::string opcode;
  const Type& type;
};

// An operation has kCells cells of two words, and an operand for each thread. If they are in shared memory,
// the cells are copied there and back, by the only block.
std::string atomics_kernel(const std::vector<Atomic>& atomics, unsigned threads, bool in_shared) {
  const size_t bytes = atomics.size() * kCells * 16;
  const auto copy = [&](const char* to, const char* from) {
    return !in_shared ? std::string()
                      : text(R"(  bar.sync 0;
  {{ mul.wide.u32 at, thread, 8;
  next: setp.ge.u64 p, at, {2}; @p bra done;
  add.u64 cell, {1}, at; ld.u64 word, [cell]; add.u64 cell, {0}, at; st.u64 [cell], word;
  add.u64 at, at, {3}; bra next;
  done: bar.sync 0; }}
)",
                             to, from, bytes, threads * 8);
  };
  std::string ptx = text(R"(.version 7.8
.target sm_90
.address_size 64
.entry atomics(.param .u64 cells_address, .param .u64 operands_address) {{
  .reg .pred p;
  .reg .b32 thread, t;
  .reg .b64 cells, tile, cell, operand, at, word;
  .shared .align 16 .b8 shared_cells[{}];
  mov.u32 thread, %tid.x; mov.u32 t, %ctaid.x; mad.lo.u32 thread, t, {}, thread;
  ld.param.u64 cells, [cells_address]; cvta.shared.u64 tile, shared_cells;
  ld.param.u64 operand, [operands_address]; mad.wide.u32 operand, thread, 8, operand;
{}  rem.u32 t, thread, {}; mad.wide.u32 cell, t, 16, {};
)",
                         bytes, kAtomicBlock, copy("tile", "cells"), kCells, in_shared ? "tile" : "cells");
  for (const Atomic& atomic : atomics)
    ptx += atomic.ptx() +
           text("  add.u64 cell, cell, {}; add.u64 operand, operand, {};\n", kCells * 16, threads * 8);
  return ptx + copy("cells", "tile") + "  ret;\n}\n";
}

void check_atomics(CUdeviceptr (*allocate)(size_t), bool in_shared, Effort effort) {
  // The sums of ones stay exact in bf16.
  const unsigned threads = in_shared || effort == Effort::kQuick ? 2 * kAtomicBlock : 128 * kCells;
  std::vector<Atomic> atomics;
  for (std::string& opcode : conformance::expand_pattern(kAtomicOpcodes))
    atomics.emplace_back(std::move(opcode));
  std::mt19937_64 random(1);
  std::vector<uint64_t> cells;
  std::vector<uint64_t> operands;
  for (const Atomic& atomic : atomics) {
    for (unsigned cell = 0; cell < kCells; ++cell) cells.insert(cells.end(), {atomic.initial(), 0});
    for (unsigned thread = 0; thread < threads; ++thread) operands.push_back(atomic.operand(random));
  }
  const uint64_t* memory = upload(cells, allocate);
  const testing::LoadedModule module(atomics_kernel(atomics, threads, in_shared));
  const unsigned block = in_shared ? threads : kAtomicBlock;
  module.launch("atomics", {{threads / block, 1, 1}, {block, 1, 1}},
                {reinterpret_cast<CUdeviceptr>(memory), reinterpret_cast<CUdeviceptr>(upload(operands))});
  cells = download(memory, cells.size());

  std::vector<std::string> faults;
  for (size_t index = 0; index < atomics.size(); ++index) {
    const Atomic& atomic = atomics[index];
    for (unsigned cell = 0; cell < kCells; ++cell) {
      uint64_t wanted = atomic.initial();
      for (unsigned thread = cell; thread < threads; thread += kCells)
        wanted = atomic.apply(wanted, operands[index * threads + thread]);
      const uint64_t* halves = &cells[2 * (index * kCells + cell)];
      const uint64_t got = (halves[0] + halves[1]) & atomic.mask();
      if (got == wanted) continue;
      faults.push_back(text("{} left {:#x}, not {:#x}", atomic.opcode, got, wanted));
      break;
    }
  }
  if (!faults.empty()) throw std::runtime_error(join(faults, "\n"));
}

void check_atomics_with_host(Effort effort) {
  if (device_attribute(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED) == 0)
    throw Skipped("the GPU reports no atomics shared with the host");
  unsigned* counter = upload(std::vector<unsigned>(1), allocate_pinned);
  unsigned rounds = effort == Effort::kQuick ? 10 : 1000;
  void* parameters[] = {&counter, &rounds};
  SUCCEED(cuLaunchKernel(built_in_kernel("count_up"), 4, 1, 1, 32, 1, 1, 0, nullptr, parameters, nullptr));
  unsigned wanted = 4 * 32 * rounds;
  for (; cuStreamQuery(nullptr) == CUDA_ERROR_NOT_READY; ++wanted) ++std::atomic_ref(*counter);
  expect_equal("the counter", download(counter, 1), std::array{wanted});
}

}  // namespace

void add_atomic_checks(Checks& checks) {
  for (const MemoryKind& kind : memory_kinds()) {
    checks.push_back({text("atomics/{}", kind.name),
                      [&kind](Effort effort) { check_atomics(kind.allocate, false, effort); }});
  }
  checks.push_back({"atomics/shared", [](Effort effort) { check_atomics(allocate_device, true, effort); }});
  checks.push_back({"atomics/with-host", check_atomics_with_host});
}

}  // namespace transom::selftest
