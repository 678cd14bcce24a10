#include "ptx-jit/lower/kernel.h"

#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/lower/barriers.h"
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/floats.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

constexpr const char* kFlushPlaceholder = "transom.flushed";
constexpr const char* kDynamicSharedPlaceholder = "transom.dynamic_shared";

// LLVM drops `x * 1` and `x + 0`, and with them the flushing that the mode would have done.
bool may_fold_away(const llvm::Value* value) {
  const auto* operation = llvm::dyn_cast<llvm::Instruction>(value);
  if (operation == nullptr || !(llvm::isa<llvm::BinaryOperator>(value) || llvm::isa<llvm::CallInst>(value))) {
    return false;
  }
  return llvm::any_of(operation->operands(), [](const llvm::Value* operand) {
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(operand);
        call != nullptr && call->arg_size() == 1) {
      operand = call->getArgOperand(0);
    }
    const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(operand);
    return constant != nullptr &&
           (constant->isZero() || constant->isExactlyValue(1) || constant->isExactlyValue(-1));
  });
}

KernelInterface with_block(KernelInterface interface, const std::vector<uint32_t>& block) {
  if (block.empty()) return interface;
  interface.required_block = block;
  interface.max_threads = block.at(0) * block.at(1) * block.at(2);
  return interface;
}

}  // namespace

Kernel::Kernel(llvm::Module& module, Program& program, const ptx::Function& entry, const Gpu& gpu,
               bool shared_in_global, const std::vector<uint32_t>& block)
    : module_(module),
      program_(program),
      entry_(entry),
      gpu_(gpu),
      shared_in_global_(shared_in_global),
      reach_(program.reach(entry)),
      interface_(with_block(Program::describe_kernel(entry, reach_), block)),
      resources_{.max_threads = interface_.max_threads},
      lds_bytes_(shared_in_global ? 0 : reach_.static_shared_bytes) {}

KernelResources Kernel::lower() {
  if (!entry_.cluster_directive.empty()) {
    entry_.unit->fail(entry_.cluster_directive,
                      text("directive {} is not supported", ptx::quoted(entry_.cluster_directive)),
                      Error::Kind::kUnsupported);
  }
  declare_functions();
  for (const ptx::Function* source : reach_.functions) Context(*this, *source).lower_body();
  settle_barriers(module_);
  settle_flushing();
  settle_shared_memory();
  return resources_;
}

void Kernel::declare_functions() {
  for (const ptx::Function* source : reach_.functions) {
    llvm::Function* function = declare_function(*this, *source);
    function->addFnAttr(llvm::Attribute::Convergent);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    // A wild pointer must fault, and not license LLVM to delete the code around it.
    function->addFnAttr(llvm::Attribute::NullPointerIsValid);
    function->addFnAttr("amdgpu-flat-work-group-size", text("1,{}", interface_.max_threads));
    function->addFnAttr("uniform-work-group-size", "true");
    // Before sm_20, all single-precision arithmetic flushed.
    if (source->unit->target < 20) function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    functions_[source] = function;
  }
  llvm::SmallVector<llvm::Metadata*> sizes;
  for (const uint32_t size : interface_.required_block) {
    sizes.push_back(
        llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(module_.getContext(), llvm::APInt(32, size))));
  }
  if (sizes.empty()) return;
  function(entry_)->setMetadata("reqd_work_group_size", llvm::MDNode::get(module_.getContext(), sizes));
}

const Operation& Kernel::operation(const ptx::Unit& unit, std::string_view opcode) {
  return operations_.try_emplace(opcode, unit, opcode).first->second;
}

llvm::Constant* Kernel::private_lds(std::string_view name, uint32_t bytes) {
  const auto [entry, is_new] = private_lds_.try_emplace(name, align_up(lds_bytes_, 16));
  if (is_new) lds_bytes_ = entry->second + bytes;
  llvm::LLVMContext& context = module_.getContext();
  return llvm::ConstantExpr::getIntToPtr(
      llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), entry->second),
      llvm::PointerType::get(context, llvm::AMDGPUAS::LOCAL_ADDRESS));
}

llvm::Function* Kernel::placeholder(const char* name, llvm::FunctionType* type) {
  return llvm::cast<llvm::Function>(module_.getOrInsertFunction(name, type).getCallee());
}

Expr Kernel::dynamic_shared_address(llvm::IRBuilderBase& builder) {
  if (shared_in_global_) return {builder, builder.getInt32(reach_.static_shared_bytes)};
  return {builder, builder.CreateCall(placeholder(kDynamicSharedPlaceholder,
                                                  llvm::FunctionType::get(builder.getInt32Ty(), false)))};
}

Expr Kernel::flushed(const Expr& single) {
  llvm::Function* flush =
      placeholder(kFlushPlaceholder, llvm::FunctionType::get(single.type(), {single.type()}, false));
  return single.with(single.builder().CreateCall(flush, {single.ir()}));
}

void Kernel::settle_flushing() {
  llvm::Function* flush = module_.getFunction(kFlushPlaceholder);
  if (flush == nullptr) return;
  if (!keeps_subnormals_) {
    for (const auto& [source, function] : functions_) {
      function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
  }
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::User* user : flush->users()) calls.push_back(llvm::cast<llvm::CallInst>(user));
  llvm::SmallPtrSet<llvm::Value*, 32> already_flushed(calls.begin(), calls.end());
  for (llvm::CallInst* call : calls) {
    llvm::IRBuilder<> builder(call);
    Expr value(builder, call->getArgOperand(0));
    if (already_flushed.contains(value.ir())) {
      // The result of one .ftz operation is the operand of another.
    } else if (auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value.ir())) {
      if (constant->getValueAPF().isDenormal()) value = value.like(constant->isNegative() ? -0.0 : 0.0);
    } else if (keeps_subnormals_) {
      value = flush_now(value);
      already_flushed.insert(value.ir());
    } else if (may_fold_away(value.ir())) {
      value = value.apply(llvm::Intrinsic::canonicalize);
    }
    call->replaceAllUsesWith(value.ir());
  }
  for (llvm::CallInst* call : calls) call->eraseFromParent();
  flush->eraseFromParent();
}

void Kernel::settle_shared_memory() {
  if (!shared_in_global_) lds_bytes_ = align_up(lds_bytes_, reach_.dynamic_shared_alignment);
  function(entry_)->addFnAttr("amdgpu-lds-size", std::to_string(lds_bytes_));
  if (lds_bytes_ > gpu_.shared_bytes) {
    entry_.unit->fail(entry_.name,
                      text("the kernel needs {} bytes of shared memory, and {} has {}", lds_bytes_, gpu_.name,
                           gpu_.shared_bytes),
                      Error::Kind::kPastGpuLimit);
  }
  llvm::Function* start = module_.getFunction(kDynamicSharedPlaceholder);
  if (start == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(start->users())) {
    user->replaceAllUsesWith(llvm::ConstantInt::get(user->getType(), lds_bytes_));
    llvm::cast<llvm::CallInst>(user)->eraseFromParent();
  }
  start->eraseFromParent();
}

}  // namespace transom::jit::lower
