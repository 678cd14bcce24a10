// How functions take arguments and give results.
#pragma once
#include "ptx-jit/lower/context.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {

llvm::Function* declare_function(Kernel& kernel, const ptx::Function& source);
// The passes treat a deferred function as a kernel, since it too starts with a whole wave.
llvm::Function* wrap_in_kernel(Kernel& kernel);
void lower_prologue(Context& c);
void lower_epilogue(Context& c);
void lower_call(Context& c);
void lower_exit(Context& c);
void lower_trap(Context& c);
// A trap whose cause the host can tell.
void lower_fault(Context& c, abi::Fault fault);

// The functions that CUDA provides to kernels: vprintf, __assertfail, malloc and free. Returns false for any
// other name.
bool lower_system_call(Context& c, std::string_view name, const Call& call);
// For those functions' parameters and results.
Expr read_argument(Context& c, const ptx::Operand& argument, ptx::Type type);
void write_result(Context& c, const ptx::Operand& result, const Expr& value);

}  // namespace transom::jit::lower
