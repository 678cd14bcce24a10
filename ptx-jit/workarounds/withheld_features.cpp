// Some instructions LLVM selects wrongly, and in too many ways to hide each from it. It is told that the GPU
// lacks them:
//
//   v_dot4       It takes any operation between two products of bytes for a sum (llvm-project#198412).
//   v_bitop3     It gets the truth table wrong if a value is used twice (llvm-project#198556).
//   v0.h, v0.l   It crashes on the upper half of a scalar register (llvm-project#218371).
//
// On gfx950 it is the hardware that now and then drops a product of v_pk_fma_f32. AMD's rocMLIR does
// without all pairs of f32 there (ROCm/rocMLIR#2459).
//
// Withholding a feature also withholds any that implies it. None implies these.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/expr.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

namespace intrinsic = llvm::Intrinsic;

// With a = a' + h and b = b' + h, where h is the top bit: ab = a'b' + h(a' + b') + hh.
void use_signed_products(llvm::Instruction& product) {
  llvm::IRBuilder<> builder(&product);
  const bool has_bytes = intrinsic_of(&product) == intrinsic::amdgcn_udot4;
  const uint32_t ones = has_bytes ? 0x0101'0101 : 0x1111'1111, top = has_bytes ? 128 : 8,
                 count = has_bytes ? 4 : 8;
  const auto dot = [&](const Expr& a, const Term& b, const Term& sum) {
    return a.with(builder.CreateIntrinsic(has_bytes ? intrinsic::amdgcn_sdot4 : intrinsic::amdgcn_sdot8, {},
                                          {a.ir(), b.as(a.type()), sum.as(a.type()), builder.getFalse()}));
  };
  const Expr a = Expr(builder, product.getOperand(0)) ^ top * ones,
             b = Expr(builder, product.getOperand(1)) ^ top * ones;
  const Expr sum = dot(a, b, Expr(builder, product.getOperand(2)));
  product.replaceAllUsesWith((sum + dot(b, ones, dot(a, ones, count * top)) * top).ir());
  product.eraseFromParent();
}

// LLVM forms dot products only if it has both the signed and the unsigned ones. PTX's own need one kind.
const char* withhold_dot_products(llvm::Function& function) {
  std::vector<llvm::Instruction*> unsigned_products;
  bool has_signed = false;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const intrinsic::ID id = intrinsic_of(&instruction);
    if (id == intrinsic::amdgcn_udot4 || id == intrinsic::amdgcn_udot8)
      unsigned_products.push_back(&instruction);
    has_signed |=
        id == intrinsic::amdgcn_sdot4 || id == intrinsic::amdgcn_sdot8 || id == intrinsic::amdgcn_sudot4;
  }
  if (!unsigned_products.empty() && !has_signed) return ",-dot1-insts,-dot8-insts";
  for (llvm::Instruction* product : unsigned_products) use_signed_products(*product);
  return ",-dot7-insts";
}

// Within the code generator, so that it also sees kernels that were fused.
class FeaturePass : public llvm::ModulePass {
 public:
  explicit FeaturePass(const Gpu& gpu) : ModulePass(identity), gpu_(gpu) {}

  llvm::StringRef getPassName() const override { return "Withhold features"; }

  bool runOnModule(llvm::Module& module) override {
    constexpr const char* kFeatures = "target-features";
    for (llvm::Function& function : definitions(module)) {
      function.addFnAttr(kFeatures, function.getFnAttribute(kFeatures).getValueAsString().str() +
                                        ",-bitop3-insts,-real-true16" +
                                        (gpu_.has_packed_floats ? "" : ",-packed-fp32-ops") +
                                        withhold_dot_products(function));
    }
    return true;
  }

 private:
  static inline char identity = 0;
  const Gpu& gpu_;
};

}  // namespace

llvm::Pass* create_feature_pass(const Gpu& gpu) { return new FeaturePass(gpu); }

}  // namespace transom::jit::workarounds
