// What a module holds while the passes run.
#pragma once
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

namespace transom::jit::inline ir {

// Stands for llvm.trap until LLVM's passes have run, but returns.
inline constexpr const char* kTrapPlaceholder = "transom.trap";

// (table, address): stands for a call of a deferred function, until the passes have run.
inline constexpr const char* kDeferredCallPlaceholder = "transom.deferred_call";

// An attribute of the functions whose instructions passes/latencies.cpp orders.
inline constexpr const char* kHidesLatencies = "transom-hides-latencies";
inline constexpr const char* kOfProducts = "of-products";  // Its value, if they have matrix instructions.
// An attribute of the functions of a kernel that has more shared memory than the GPU.
inline constexpr const char* kSpillsShared = "transom-spills-shared";
// The boundary between LDS and the rest of shared memory is a multiple of it, and no access spans that.
inline constexpr uint32_t kSpillAlignment = 512;

inline auto definitions(llvm::Module& module) {
  return llvm::make_filter_range(module,
                                 [](const llvm::Function& function) { return !function.isDeclaration(); });
}

inline auto kernels(llvm::Module& module) {
  return llvm::make_filter_range(module, [](const llvm::Function& function) {
    return function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
  });
}

// A minimum or a maximum of floating-point numbers.
inline bool is_extreme(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr &&
         llvm::is_contained({llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum}, call->getIntrinsicID());
}

inline bool is_approximation(const llvm::Value& value) {
  using namespace llvm::Intrinsic;
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return call != nullptr && llvm::is_contained({amdgcn_rcp, amdgcn_rsq, amdgcn_sqrt, amdgcn_exp2, amdgcn_log,
                                                amdgcn_sin, amdgcn_cos},
                                               call->getIntrinsicID());
}

}  // namespace transom::jit::inline ir
