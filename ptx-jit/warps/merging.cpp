// The scheduler cannot set a thread aside within a call. So a function that cannot be inlined moves into the
// kernel: a call becomes a jump that notes its number, and a return a switch on that number.
//
// Recursive functions keep their frames on a stack of their own. It grows down from the end of the thread's
// scratch memory, as the frames of real calls grow up from the start.
//
//   r = f(x)              =>   argument = x; site = 1; goto f;  back1: r = result
//   f: ...; return y      =>   f: ...; result = y; switch (site) { case 1: goto back1; ... }
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/warps/scheduling.h"

namespace transom::jit::warps {
namespace {

using llvm::AllocaInst;

constexpr uint32_t kFrameAlignment = 16;

std::vector<AllocaInst*> variables_of(llvm::Function& function) {
  std::vector<AllocaInst*> variables;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    if (auto* variable = llvm::dyn_cast<AllocaInst>(&instruction)) variables.push_back(variable);
  }
  return variables;
}

class Merger {
 public:
  explicit Merger(llvm::Function& kernel) : kernel_(kernel), builder_(kernel.getContext()) {}

  void merge(llvm::ArrayRef<llvm::Function*> functions) {
    for (llvm::Function* function : functions) open(*function);
    cut_calls(kernel_);
    for (llvm::Function* function : functions) {
      cut_calls(*function);
      if (!function->doesNotRecurse()) put_frame_on_stack(*function);
      for (AllocaInst* variable : variables_of(*function)) variable->moveBefore(kernel_.front().begin());
    }
    for (llvm::Function* function : functions) {
      join(callees_[function]);
      kernel_.splice(kernel_.end(), function);
    }
    llvm::EliminateUnreachableBlocks(kernel_);
    std::vector<AllocaInst*> variables = variables_of(kernel_);
    std::erase_if(variables, [](const AllocaInst* variable) { return !llvm::isAllocaPromotable(variable); });
    llvm::DominatorTree dominators(kernel_);
    llvm::PromoteMemToReg(variables, dominators);
    for (llvm::Function* function : functions) function->deleteBody();
  }

 private:
  struct Callee {
    std::vector<AllocaInst*> parameters;  // The last is the number of the call.
    AllocaInst* result = nullptr;
    BasicBlock* entry = nullptr;
    llvm::SwitchInst* way_back = nullptr;
    std::vector<llvm::BranchInst*> calls;  // Until they are joined, these skip the function.
  };

  AllocaInst* new_variable(llvm::Type* type) {
    return llvm::IRBuilder<>(&kernel_.front().front()).CreateAlloca(type);
  }
  llvm::Value* load(AllocaInst* variable) {
    return builder_.CreateLoad(variable->getAllocatedType(), variable);
  }

  // Passes the parameters and the result through variables of the kernel.
  void open(llvm::Function& function) {
    Callee& callee = callees_[&function];
    callee.entry = &function.front();
    builder_.SetInsertPoint(&callee.entry->front());
    for (llvm::Argument& parameter : function.args()) {
      parameter.replaceAllUsesWith(load(callee.parameters.emplace_back(new_variable(parameter.getType()))));
    }
    llvm::Value* number = load(callee.parameters.emplace_back(new_variable(builder_.getInt32Ty())));
    if (!function.getReturnType()->isVoidTy()) callee.result = new_variable(function.getReturnType());

    BasicBlock* last = BasicBlock::Create(function.getContext(), "return", &function);
    BasicBlock* nowhere = BasicBlock::Create(function.getContext(), "", &function);
    builder_.SetInsertPoint(nowhere);
    builder_.CreateUnreachable();
    builder_.SetInsertPoint(last);
    callee.way_back = builder_.CreateSwitch(number, nowhere);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (auto* end = llvm::dyn_cast<llvm::ReturnInst>(&instruction)) {
        builder_.SetInsertPoint(end);
        if (callee.result != nullptr) builder_.CreateStore(end->getReturnValue(), callee.result);
        builder_.CreateBr(last);
        end->eraseFromParent();
      } else if (instruction.isLifetimeStartOrEnd()) {
        instruction.eraseFromParent();
      }
    }
  }

  // Ends a block at each call, and moves the values that outlive a call into variables.
  void cut_calls(llvm::Function& function) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && callees_.contains(call->getCalledFunction())) calls.push_back(call);
    }
    Blocks continuations;
    for (llvm::CallInst* call : calls) continuations.insert(cut_call(*call));
    std::vector<llvm::Instruction*> kept;
    for (llvm::Instruction& value : llvm::instructions(function)) {
      const auto follows_call = [&](BasicBlock* block) { return continuations.contains(block); };
      if (!llvm::isa<AllocaInst>(value) && llvm::any_of(entered_alive(value), follows_call)) {
        kept.push_back(&value);
      }
    }
    for (llvm::Instruction* value : kept) llvm::DemoteRegToStack(*value);
  }

  BasicBlock* cut_call(llvm::CallInst& call) {
    Callee& callee = callees_[call.getCalledFunction()];
    BasicBlock* before = call.getParent();
    BasicBlock* continuation = before->splitBasicBlock(&call);
    builder_.SetInsertPoint(before->getTerminator());
    for (const auto [argument, parameter] : llvm::zip(call.args(), callee.parameters)) {
      builder_.CreateStore(argument, parameter);
    }
    builder_.CreateStore(builder_.getInt32(callee.calls.size()), callee.parameters.back());
    callee.calls.push_back(llvm::cast<llvm::BranchInst>(before->getTerminator()));
    builder_.SetInsertPoint(&call);
    if (callee.result != nullptr) call.replaceAllUsesWith(load(callee.result));
    call.eraseFromParent();
    return continuation;
  }

  void join(const Callee& callee) {
    for (const auto [number, call] : llvm::enumerate(callee.calls)) {
      number == 0 ? callee.way_back->setDefaultDest(call->getSuccessor(0))
                  : callee.way_back->addCase(builder_.getInt32(number), call->getSuccessor(0));
      call->setSuccessor(0, callee.entry);
    }
  }

  void start_stack() {
    constexpr uint32_t kScratchSizeInPacket = 24;
    stack_pointer_ = new_variable(builder_.getInt32Ty());
    builder_.SetInsertPoint(kernel_.front().getTerminator());
    llvm::Value* packet = builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_dispatch_ptr, {});
    llvm::Value* end = builder_.CreateLoad(
        builder_.getInt32Ty(), builder_.CreatePtrAdd(packet, builder_.getInt32(kScratchSizeInPacket)));
    builder_.CreateStore(builder_.CreateAnd(end, -kFrameAlignment), stack_pointer_);
  }

  llvm::Value* stack_pointer_plus(uint32_t bytes) {
    return builder_.CreateAdd(load(stack_pointer_), builder_.getInt32(bytes));
  }

  void put_frame_on_stack(llvm::Function& function) {
    if (stack_pointer_ == nullptr) start_stack();
    uint32_t bytes = 0;
    for (AllocaInst* variable : variables_of(function)) {
      bytes = llvm::alignTo(bytes, variable->getAlign());
      for (llvm::Use& use : llvm::make_early_inc_range(variable->uses())) {
        builder_.SetInsertPoint(place_of(use));
        use.set(builder_.CreateIntToPtr(stack_pointer_plus(bytes), variable->getType()));
      }
      bytes += variable->getAllocationSize(function.getDataLayout()).value_or(llvm::TypeSize::getZero());
      variable->eraseFromParent();
    }
    bytes = llvm::alignTo(bytes, kFrameAlignment);
    builder_.SetInsertPoint(callees_[&function].way_back);
    builder_.CreateStore(stack_pointer_plus(bytes), stack_pointer_);
    builder_.SetInsertPoint(&function.front().front());
    llvm::Value* frame = stack_pointer_plus(-bytes);
    builder_.CreateStore(frame, stack_pointer_);
    trap_if(builder_.CreateIsNeg(frame));
  }

  void trap_if(llvm::Value* has_overflowed) {
    builder_.SetInsertPoint(
        llvm::SplitBlockAndInsertIfThen(has_overflowed, builder_.GetInsertPoint(), false));
    builder_.CreateCall(kernel_.getParent()->getOrInsertFunction(kTrapPlaceholder, builder_.getVoidTy()));
    // An allocation outside the first block is what makes the code object ask its launch for a stack.
    builder_.CreateStore(builder_.getInt32(0), builder_.CreateAlloca(builder_.getInt32Ty()), true);
  }

  llvm::Function& kernel_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<const llvm::Function*, Callee> callees_;
  AllocaInst* stack_pointer_ = nullptr;
};

}  // namespace

void merge_into_kernel(llvm::Function& kernel, llvm::ArrayRef<llvm::Function*> functions) {
  Merger(kernel).merge(functions);
}

}  // namespace transom::jit::warps
