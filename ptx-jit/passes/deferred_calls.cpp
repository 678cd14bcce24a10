// A kernel with a large table of functions is compiled without them. It asks the host for the one that it
// needs, which is compiled then, by itself, for all kernels that have the same frame.
//
//   deferred_call(table, address)   =>   code = find_function(table, address); code(kernarg segment)
//   kernel transom_function(...)    =>   function transom_function(...); kernel transom_caller(...) { call it
//   }
#include <llvm/IR/InlineAsm.h>

#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/ir/uniformity.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

// A function may rely on the most that any guess does, so its kernels must too.
constexpr BlockRule kStrongestRule{.row_multiple = 32, .is_one_row = true, .has_short_grid = true};

// What a block of 1,024 threads leaves each, on the GPUs that have least. The scalar registers are allotted
// in sixteens, which covers the rest of them.
constexpr const char* kLastRegisters = "~{v127},~{s95}";
constexpr const char* kVectorRegisters = "128";

std::vector<llvm::CallInst*> deferred_calls(llvm::Module& module) {
  std::vector<llvm::CallInst*> calls;
  if (llvm::Function* placeholder = module.getFunction(kDeferredCallPlaceholder)) {
    for (llvm::User* user : placeholder->users()) calls.push_back(llvm::cast<llvm::CallInst>(user));
  }
  return calls;
}

void call_with_segment(llvm::IRBuilder<>& builder, llvm::Value* code) {
  llvm::Value* segment = builder.GetInsertBlock()->getParent()->getArg(0);
  llvm::CallInst* call = builder.CreateCall(
      llvm::FunctionType::get(builder.getVoidTy(), {segment->getType()}, false), code, {segment});
  call->addParamAttr(0, llvm::Attribute::InReg);
  call->setConvergent();
}

void expand_call(llvm::CallInst& call) {
  // LLVM would keep half of the registers for a callee's matrix sums, beyond those that are named below.
  call.getFunction()->addFnAttr("amdgpu-agpr-alloc", "0");
  llvm::IRBuilder<> builder(&call);
  llvm::Type* address = builder.getInt64Ty();
  const llvm::FunctionCallee find =
      call.getModule()->getOrInsertFunction("transom.find_function", address, builder.getPtrTy(), address);
  llvm::Value* code =
      builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_readfirstlane, {address},
                              {builder.CreateCall(find, {call.getArgOperand(0), call.getArgOperand(1)})});
  builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), "", kLastRegisters, true));
  call_with_segment(builder, builder.CreateIntToPtr(code, builder.getPtrTy()));
  call.eraseFromParent();
}

}  // namespace

void check_deferred_calls(llvm::Module& module, unsigned wave_size) {
  for (llvm::CallInst* call : deferred_calls(module)) {
    llvm::Function& kernel = *call->getFunction();
    BlockShape shape(kernel);
    if (!shape.is_exact()) shape.rule = kStrongestRule;
    const ControlFlow flow(kernel);
    const UniformityAnalysis analysis(flow, shape);
    const Uniformity found = std::min(analysis.of_control(call->getParent()),
                                      analysis.of_value(call->getArgOperand(1), call->getParent()));
    if (found < static_cast<Uniformity>(std::countr_zero(wave_size))) throw CannotDefer();
    rely_on(kernel, shape);
  }
}

void expand_deferred_calls(llvm::Module& module) {
  for (llvm::CallInst* call : deferred_calls(module)) expand_call(*call);
}

void make_deferred_function(llvm::Module& module) {
  llvm::Function& function = *module.getFunction(kDeferredFunction);
  for (llvm::Function& each : definitions(module)) {
    each.addFnAttr("amdgpu-flat-work-group-size", "1,1024");
    each.addFnAttr("amdgpu-num-vgpr", kVectorRegisters);
    each.addFnAttr("amdgpu-agpr-alloc", "0");
    each.removeFnAttr("amdgpu-waves-per-eu");
  }
  auto* caller =
      llvm::Function::Create(function.getFunctionType(), function.getLinkage(), kDeferredCaller, module);
  caller->copyAttributesFrom(&function);
  function.setCallingConv(llvm::CallingConv::C);
  function.removeParamAttr(0, llvm::Attribute::ByRef);
  function.addParamAttr(0, llvm::Attribute::InReg);
  function.removeFnAttr("amdgpu-lds-size");
  function.setMetadata("reqd_work_group_size", nullptr);
  function.setDoesNotRecurse();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", caller));
  call_with_segment(builder, &function);
  builder.CreateRetVoid();
}

}  // namespace transom::jit::passes
