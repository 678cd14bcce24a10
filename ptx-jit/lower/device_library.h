// Calls of functions that no PTX defines. Most end in the device library, whose sources are in ../device.
#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

using Operands = std::vector<ptx::Operand>;

struct SystemCall {
  std::string_view name;
  size_t argument_count;
  Expr (*lower)(Context&, const Operands&);
};

// These return false if the function is not theirs.
bool lower_listed_call(Context& c, llvm::ArrayRef<SystemCall> list, std::string_view name, const Call& call);
bool lower_runtime_call(Context& c, std::string_view name, const Call& call);

Expr call_library(Context& c, const char* name, llvm::Type* result, llvm::ArrayRef<Expr> arguments);
Expr call_malloc(Context& c, const Operands& arguments);
Expr call_free(Context& c, const Operands& arguments);

Expr generic_pointer(Context& c, const Expr& address);
Expr pointer_argument(Context& c, const ptx::Operand& argument);

}  // namespace transom::jit::lower
