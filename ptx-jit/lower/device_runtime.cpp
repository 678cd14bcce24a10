// CUDA's runtime API as kernels call it. The host runs a kernel's launches one after another, in the order in
// which they were made, so the order that any stream or event asks for already holds.
#include <cstddef>

#include "ptx-jit/device/library.h"
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/device_library.h"
#include "ptx-jit/lower/thread_state.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

Expr child_launches(Context& c) {
  c.kernel().resources().launches_kernels = true;
  return generic_pointer(c, c.launch_argument(offsetof(abi::LaunchArguments, child_launches), 64));
}

Expr child_limits(Context& c) {
  return generic_pointer(c, c.launch_argument(offsetof(abi::LaunchArguments, child_limits), 64));
}

Expr noted(Context& c, const Expr& code) {
  c.when(code != 0, [&] { set_last_error(c, code); });
  return code;
}

Expr call_for_status(Context& c, const char* name, llvm::ArrayRef<Expr> arguments) {
  return noted(c, call_library(c, name, c.builder().getInt32Ty(), arguments));
}

Expr shape_argument(Context& c, const ptx::Operand& argument) {
  if (argument.variable() == nullptr || argument.variable()->size != 12) c.invalid(argument, "is not a dim3");
  return c.wrap(c.builder().CreateAddrSpaceCast(c.storage(*argument.variable()), c.builder().getPtrTy()));
}

Expr begin_launch(Context& c, const Operands& arguments) {
  const Expr result =
      call_library(c, "transom.begin_launch", c.builder().getInt64Ty(),
                   {child_launches(c), child_limits(c), read_argument(c, arguments[0], ptx::kU64),
                    shape_argument(c, arguments[1]), shape_argument(c, arguments[2]),
                    read_argument(c, arguments[3], ptx::kU32)});
  const Expr is_refused = result < device::kFirstAddress;
  c.when(is_refused, [&] { set_last_error(c, result.resize(32)); });
  return select(is_refused, c.u64(0), result);
}

Expr finish_launch(Context& c, const Operands& arguments) {
  return call_for_status(c, "transom.finish_launch",
                         {pointer_argument(c, arguments[0]), read_argument(c, arguments[1], ptx::kU64)});
}

template <abi::U64 kKind>
Expr launch_transfer(Context& c, const Operands& arguments) {
  const ptx::Type source = kKind == abi::ChildLaunch::kCopy ? ptx::kU64 : ptx::kU32;
  return call_for_status(
      c, "transom.launch_transfer",
      {child_launches(c), child_limits(c), c.u64(kKind), read_argument(c, arguments[0], ptx::kU64),
       read_argument(c, arguments[1], source).resize(64), read_argument(c, arguments[2], ptx::kU64),
       read_argument(c, arguments.back(), ptx::kU64)});
}

template <bool kResets>
Expr get_last_error(Context& c, const Operands& /*arguments*/) {
  const Expr code = last_error(c);
  if (kResets) set_last_error(c, c.u32(0));
  return code;
}

Expr error_text(Context& c, const Operands& arguments) {
  const Expr text = call_library(c, "transom.error_text", c.builder().getPtrTy(),
                                 {read_argument(c, arguments[0], ptx::kU32)});
  return c.wrap(c.builder().CreatePtrToInt(text.ir(), c.builder().getInt64Ty()));
}

Expr create_handle(Context& c, const Operands& arguments) {
  constexpr uint64_t kHandle = 0x100;  // Above those of the named streams.
  c.builder().CreateStore(c.u64(kHandle).ir(), pointer_argument(c, arguments[0]).ir());
  return c.u32(0);
}

Expr already_holds(Context& c, const Operands& /*arguments*/) { return c.u32(0); }

Expr allocate_memory(Context& c, const Operands& arguments) {
  constexpr uint32_t kNoMemory = 2;
  const Expr address = call_malloc(c, {arguments[1]});
  c.builder().CreateStore(address.ir(), pointer_argument(c, arguments[0]).ir());
  return noted(c, (address == 0).resize(32) * kNoMemory);
}

// A handle is the address of its value, which the host reads once the kernel has ended.
Expr set_conditional(Context& c, const Operands& arguments) {
  c.builder().CreateStore(read_argument(c, arguments[1], ptx::kU32).ir(),
                          c.pointer(Space::kGlobal, read_argument(c, arguments[0], ptx::kU64)));
  return c.u32(0);
}

constexpr SystemCall kRuntimeCalls[] = {
    {"GetParameterBufferV2", 4, begin_launch},
    {"LaunchDeviceV2", 2, finish_launch},
    {"MemcpyAsync", 5, launch_transfer<abi::ChildLaunch::kCopy>},
    {"MemsetAsync", 4, launch_transfer<abi::ChildLaunch::kFill>},
    {"GetLastError", 0, get_last_error<true>},
    {"PeekAtLastError", 0, get_last_error<false>},
    {"GetErrorString", 1, error_text},
    {"StreamCreateWithFlags", 2, create_handle},
    {"EventCreateWithFlags", 2, create_handle},
    {"StreamDestroy", 1, already_holds},
    {"EventDestroy", 1, already_holds},
    {"EventRecord", 2, already_holds},
    {"EventRecordWithFlags", 3, already_holds},
    {"StreamWaitEvent", 3, already_holds},
    {"Malloc", 2, allocate_memory},
    {"Free", 1, call_free},
    {"GraphSetConditional", 2, set_conditional},
};

}  // namespace

bool lower_runtime_call(Context& c, std::string_view name, const Call& call) {
  const auto unprefixed = runtime_function(name);
  if (!unprefixed) return false;
  llvm::StringRef function = *unprefixed;
  function.consume_back("_ptsz");
  if (!lower_listed_call(c, kRuntimeCalls, function, call))
    c.unsupported("the device runtime function " + ptx::quoted(name));
  return true;
}

}  // namespace transom::jit::lower
