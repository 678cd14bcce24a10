#include "ptx-jit/lower/kernel.h"

#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/lower/barriers.h"
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/flushing.h"
#include "support/text.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

constexpr const char* kDynamicSharedPlaceholder = "transom.dynamic_shared";

KernelInterface with_block(KernelInterface interface, const std::vector<uint32_t>& block) {
  if (block.empty()) return interface;
  interface.required_block = block;
  interface.max_threads = block.at(0) * block.at(1) * block.at(2);
  return interface;
}

}  // namespace

Kernel::Kernel(llvm::Module& module, Program& program, const ptx::Function& entry, const Gpu& gpu,
               bool spills_shared, const std::vector<uint32_t>& block, bool may_defer)
    : module_(module),
      program_(program),
      entry_(entry),
      gpu_(gpu),
      spills_shared_(spills_shared),
      reach_(program.reach(entry, may_defer)),
      interface_(with_block(Program::describe_kernel(entry, reach_), block)),
      resources_{.max_threads = interface_.max_threads},
      lds_bytes_(reach_.static_shared_bytes) {}

Kernel::Kernel(llvm::Module& module, Program& program, const ptx::Function& function, const Gpu& gpu,
               const Frame& frame)
    : module_(module),
      program_(program),
      entry_(function),
      gpu_(gpu),
      spills_shared_(frame.spills_shared),
      reach_(program.reach_within(function, frame)),
      interface_(
          with_block({.name = kDeferredFunction, .parameter_bytes = frame.parameter_bytes}, frame.block)),
      lds_bytes_(reach_.static_shared_bytes) {}

KernelResources Kernel::lower() {
  if (!entry_.cluster_directive.empty()) {
    entry_.unit->fail(entry_.cluster_directive,
                      text("directive {} is not supported", ptx::quoted(entry_.cluster_directive)),
                      Error::Kind::kUnsupported);
  }
  declare_functions();
  if (is_partial()) {
    keep_subnormals();
    reserve_barriers(*this);
    private_lds("reserved", abi::kReservedSharedBytes);
  }
  for (const ptx::Function* source : reach_.functions) Context(*this, *source).lower_body();
  if (!reach_.deferred.empty()) describe_frame();
  settle_barriers(module_);
  choose_subnormal_mode();
  settle_shared_memory();
  return resources_;
}

void Kernel::describe_frame() {
  Frame& frame = resources_.frame = {.functions = static_cast<uint32_t>(program_.functions().size()),
                                     .parameter_bytes = interface_.parameter_bytes,
                                     .static_shared_bytes = reach_.static_shared_bytes,
                                     .dynamic_shared_alignment = reach_.dynamic_shared_alignment,
                                     .block = interface_.required_block,
                                     .spills_shared = spills_shared_};
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): they are sorted next.
  for (const auto& [variable, offset] : reach_.shared_offsets)
    frame.shared.push_back(program_.place_of(*variable, offset));
  std::ranges::sort(frame.shared);
  resources_.uses_messages = resources_.uses_printf = resources_.reads_grid_id = true;
  resources_.uses_heap = reach_.uses_heap;
}

void Kernel::declare_functions() {
  const auto describe = [&](llvm::Function* function) {
    function->addFnAttr(llvm::Attribute::Convergent);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    // A wild pointer must fault, and not license LLVM to delete the code around it.
    function->addFnAttr(llvm::Attribute::NullPointerIsValid);
    function->addFnAttr("amdgpu-flat-work-group-size", text("1,{}", interface_.max_threads));
    function->addFnAttr("uniform-work-group-size", "true");
    if (spills_shared_) function->addFnAttr(kSpillsShared);
    // Before sm_20, all single-precision arithmetic flushed.
    resources_.flushes_subnormals = entry_.unit->target < 20;
    if (resources_.flushes_subnormals)
      function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    return function;
  };
  for (const ptx::Function* source : reach_.functions)
    functions_[source] = describe(declare_function(*this, *source));
  launched_ = entry_.is_kernel ? function(entry_) : describe(wrap_in_kernel(*this));
  if (!interface_.required_block.empty()) require_block(*launched_, interface_.required_block);
}

const Operation& Kernel::operation(const ptx::Unit& unit, std::string_view opcode) {
  return operations_.try_emplace(opcode, unit, opcode).first->second;
}

llvm::Constant* Kernel::private_lds(std::string_view name, uint32_t bytes) {
  const uint32_t alignment = spills_shared_ ? kSpillAlignment : 16;
  const auto [entry, is_new] = private_lds_.try_emplace(name, align_up(lds_bytes_, alignment));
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
  return {builder, builder.CreateCall(placeholder(kDynamicSharedPlaceholder,
                                                  llvm::FunctionType::get(builder.getInt32Ty(), false)))};
}

Expr Kernel::flushed(const Expr& single) {
  flushes_ = true;
  return mark_flushed(single);
}

void Kernel::choose_subnormal_mode() {
  if (!flushes_ || keeps_subnormals_) return;
  resources_.flushes_subnormals = true;
  for (const auto& [source, function] : functions_)
    function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
}

void Kernel::settle_shared_memory() {
  resources_.fixed_shared_bytes = lds_bytes_ = align_up(lds_bytes_, reach_.dynamic_shared_alignment);
  launched_->addFnAttr("amdgpu-lds-size", std::to_string(lds_bytes_));
  if (!spills_shared_ && lds_bytes_ > gpu_.shared_bytes) {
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
