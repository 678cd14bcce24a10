#include "ptx-jit/lower/thread_state.h"

#include "ptx-jit/lower/calls.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

enum Field : uint32_t { kStackTop = 0, kLastError = 4, kStateBytes = 8 };

Expr read_field(Context& c, Field field) {
  return c.wrap(c.builder().CreateLoad(c.builder().getInt32Ty(), c.offset(c.thread_state, uint32_t{field})));
}

void write_field(Context& c, Field field, const Expr& value) {
  c.builder().CreateStore(value.ir(), c.offset(c.thread_state, uint32_t{field}));
}

// The launch gives `alloca` its own stretch of scratch, so one compilation serves any stack limit.
Expr stack_bound(Context& c, bool is_end) {
  const Expr both = c.launch_argument(offsetof(abi::LaunchArguments, alloca_start), 32);
  return (is_end ? both >> 16 : both & 0xffff) * abi::kAllocaUnit;
}

}  // namespace

void enter_thread_state(Context& c, llvm::Value* given) {
  const bool uses_alloca = c.kernel().reach().uses_alloca;
  if (given != nullptr) {
    c.thread_state = given;
    if (uses_alloca) c.write_register(Context::kStackRegister, ptx::kU32, read_field(c, kStackTop));
    return;
  }
  c.thread_state = c.temporary(kStateBytes, 4);
  set_last_error(c, c.u32(0));
  if (!uses_alloca) return;
  c.kernel().resources().uses_alloca = true;
  write_field(c, kStackTop, stack_bound(c, false));
  // LLVM sets scratch up only for a kernel that has a frame.
  c.builder().CreateStore(c.u32(0).ir(), c.temporary(4, 4), true);
}

void leave_thread_state(Context& c) {
  if (c.kernel().reach().uses_alloca && !c.source_function().is_kernel)
    write_field(c, kStackTop, c.read_register(Context::kStackRegister, ptx::kU32));
}

Expr last_error(Context& c) { return read_field(c, kLastError); }

void set_last_error(Context& c, const Expr& code) { write_field(c, kLastError, code); }

void lower_alloca(Context& c) {
  const uint64_t alignment = c.operand_count() == 3 ? std::max<uint64_t>(c.immediate(2), 8) : 8;
  if (!llvm::isPowerOf2_64(alignment)) c.invalid(c.operand(2), "must be a power of two");
  const Expr size = c.source(1).resize(64);
  const Expr end = stack_bound(c, true).resize(64);
  const Expr start = (read_field(c, kStackTop).resize(64) + (alignment - 1)) & -alignment;
  c.when((size > end) | (start + size > end), [&] { lower_trap(c); });
  write_field(c, kStackTop, (start + size).resize(32));
  c.result(start.resize(c.type().bits()));
}

void lower_stack_save(Context& c) { c.result(read_field(c, kStackTop)); }

void lower_stack_restore(Context& c) { write_field(c, kStackTop, c.source(0).resize(32)); }

}  // namespace transom::jit::lower
