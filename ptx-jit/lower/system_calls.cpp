// The C library's functions, as kernels call them.
#include <cstddef>

#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/device_library.h"
#include "ptx-jit/lower/special_registers.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

using abi::LaunchArguments;

Expr services(Context& c) {
  return generic_pointer(c, c.launch_argument(offsetof(LaunchArguments, services), 64));
}

Expr heap(Context& c) {
  c.kernel().resources().uses_heap = true;
  return generic_pointer(c, c.launch_argument(offsetof(LaunchArguments, heap), 64));
}

Expr call_printf(Context& c, const Operands& arguments) {
  c.kernel().resources().uses_messages = c.kernel().resources().uses_printf = true;
  return call_library(c, "transom.printf", c.builder().getInt32Ty(),
                      {services(c), pointer_argument(c, arguments[0]), pointer_argument(c, arguments[1])});
}

Expr call_assert(Context& c, const Operands& arguments) {
  c.kernel().resources().uses_messages = true;
  llvm::SmallVector<Expr> values{services(c), pointer_argument(c, arguments[0]),
                                 pointer_argument(c, arguments[1]), read_argument(c, arguments[2], ptx::kU32),
                                 pointer_argument(c, arguments[3])};
  for (int axis = 0; axis < 3; ++axis) values.push_back(block_index(c, axis));
  for (int axis = 0; axis < 3; ++axis) values.push_back(thread_index(c, axis));
  call_library(c, "transom.assert", c.builder().getVoidTy(), values);
  lower_trap(c);
  return c.u32(0);
}

constexpr SystemCall kSystemCalls[] = {
    {"vprintf", 2, call_printf}, {"__assertfail", 5, call_assert},
    {"malloc", 1, call_malloc},  {"__nv_aligned_device_malloc", 2, call_malloc},
    {"free", 1, call_free},
};

}  // namespace

Expr generic_pointer(Context& c, const Expr& address) { return c.wrap(c.pointer(Space::kGeneric, address)); }
Expr pointer_argument(Context& c, const ptx::Operand& argument) {
  return generic_pointer(c, read_argument(c, argument, ptx::kU64));
}

void lower_fault(Context& c, abi::Fault fault) {
  c.kernel().resources().uses_messages = true;
  llvm::Value* place = c.offset(services(c).ir(), uint32_t{offsetof(abi::Services, fault)});
  c.builder()
      .CreateStore(c.u32(static_cast<uint32_t>(fault)).ir(), place)
      ->setAtomic(llvm::AtomicOrdering::Monotonic);
  c.builder().CreateFence(llvm::AtomicOrdering::Release);
  lower_trap(c);
}

Expr call_malloc(Context& c, const Operands& arguments) {
  const Expr alignment = arguments.size() == 2 ? read_argument(c, arguments[1], ptx::kU64) : c.u64(1);
  return call_library(c, "transom.malloc", c.builder().getInt64Ty(),
                      {services(c), heap(c), read_argument(c, arguments[0], ptx::kU64), alignment});
}

Expr call_free(Context& c, const Operands& arguments) {
  call_library(c, "transom.free", c.builder().getVoidTy(), {heap(c), pointer_argument(c, arguments[0])});
  return c.u32(0);
}

Expr call_library(Context& c, const char* name, llvm::Type* result, llvm::ArrayRef<Expr> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  llvm::SmallVector<llvm::Value*> values;
  for (const Expr& argument : arguments) {
    types.push_back(argument.type());
    values.push_back(argument.ir());
  }
  const llvm::FunctionCallee callee =
      c.kernel().module().getOrInsertFunction(name, llvm::FunctionType::get(result, types, false));
  return c.wrap(c.builder().CreateCall(callee, values));
}

bool lower_listed_call(Context& c, llvm::ArrayRef<SystemCall> list, std::string_view name, const Call& call) {
  for (const SystemCall& system_call : list) {
    if (system_call.name != name || system_call.argument_count != call.arguments->size()) continue;
    const Expr result = system_call.lower(c, *call.arguments);
    if (!call.results->empty()) write_result(c, call.results->front(), result);
    return true;
  }
  return false;
}

bool lower_system_call(Context& c, std::string_view name, const Call& call) {
  return lower_listed_call(c, kSystemCalls, name, call) || lower_runtime_call(c, name, call);
}

}  // namespace transom::jit::lower
