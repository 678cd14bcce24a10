// Which of a kernel's parameters are inputs that its blocks share, and which are outputs.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include <map>

#include "ptx-jit/passes/passes.h"
#include "transom/kernel_abi.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;
using Values = llvm::SetVector<const llvm::Value*>;

template <class Follows>
Values with_users(Values values, const Follows& follows) {
  for (size_t next = 0; next < values.size(); ++next) {
    for (const llvm::Use& use : values[next]->uses()) {
      if (follows(use)) values.insert(use.getUser());
    }
  }
  return values;
}

// Whether the user is the same pointer, at some distance.
bool carries_pointer(const llvm::Use& use) {
  switch (llvm::cast<Instruction>(use.getUser())->getOpcode()) {
    case Instruction::Add:
    case Instruction::PHI:
    case Instruction::Select:
    case Instruction::Freeze:
    case Instruction::IntToPtr:
    case Instruction::PtrToInt:
    case Instruction::AddrSpaceCast: return true;
    case Instruction::Sub:
    case Instruction::GetElementPtr: return use.getOperandNo() == 0;
    default: return false;
  }
}

bool is_written_through(const llvm::Use& use) {
  if (llvm::isa<llvm::StoreInst>(use.getUser())) return use.getOperandNo() == 1;
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(use.getUser()) && use.getOperandNo() == 0;
}

bool is_test_for_null(const llvm::User& user) {
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&user);
  const auto* other = comparison != nullptr ? llvm::dyn_cast<llvm::Constant>(user.getOperand(1)) : nullptr;
  return other != nullptr && other->isNullValue() && comparison->isEquality();
}

// The kernel must be unable to tell the memory from a copy of it.
bool is_common_input(const Values& addresses, const Values& varying_by_block, const Values& late) {
  bool is_read = false;
  for (const llvm::Value* address : addresses) {
    for (const llvm::Use& use : address->uses()) {
      if (carries_pointer(use) || is_test_for_null(*use.getUser())) continue;
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(use.getUser());
      if (load == nullptr || !load->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
          varying_by_block.contains(address) || late.contains(load))
        return false;
      is_read = true;
    }
  }
  return is_read;
}

// The reads of each aligned 8 bytes of the parameters. Any other read of those bytes spoils them.
std::map<uint32_t, Values> possible_pointers(llvm::Function& kernel) {
  const uint64_t parameter_words = segment_words(kernel) - sizeof(abi::LaunchArguments) / 4;
  const std::vector<ArgumentRead> reads = argument_reads(kernel);
  const auto is_pointer = [&](const ArgumentRead& read) {
    return read.first_word % 2 == 0 && read.end_word <= parameter_words && read.first_byte == 0 &&
           read.end_word == read.first_word + 2 && read.load->getType()->isIntOrPtrTy();
  };
  std::map<uint32_t, Values> pointers;
  for (const ArgumentRead& read : llvm::make_filter_range(reads, is_pointer))
    pointers[4 * read.first_word].insert(read.load);
  for (const ArgumentRead& read : llvm::make_filter_range(reads, std::not_fn(is_pointer)))
    pointers.erase(pointers.lower_bound(read.first_word / 2 * 8), pointers.lower_bound(4 * read.end_word));
  return pointers;
}

Values varying_along_x(const llvm::Function& kernel) {
  Values indices;
  for (const Instruction& instruction : llvm::instructions(kernel)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_workgroup_id_x)
      indices.insert(call);
  }
  return with_users(std::move(indices), [](const llvm::Use&) { return true; });
}

// Ordered and volatile loads count too, since they can wait for another block's write.
bool may_write_global_memory(const Instruction& instruction) {
  const auto is_global = [](const llvm::Use& operand) {
    const llvm::Type* type = operand->getType();
    return type->isPointerTy() && type->getPointerAddressSpace() <= llvm::AMDGPUAS::GLOBAL_ADDRESS;
  };
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    if (const llvm::Function* callee = call->getCalledFunction();
        callee == nullptr || callee->isDeclaration())
      return call->mayWriteToMemory() && llvm::any_of(call->args(), is_global);
    return true;
  }
  return instruction.mayWriteToMemory() && llvm::any_of(instruction.operands(), is_global);
}

// These may be meant to see what the kernel has written.
Values loads_after_writes(const llvm::Function& kernel) {
  Values loads;
  llvm::SetVector<const llvm::BasicBlock*> later;
  const auto add_from = [&](const llvm::BasicBlock& block, llvm::BasicBlock::const_iterator start) {
    if (start == block.end()) return;
    for (const Instruction& instruction : llvm::make_range(start, block.end())) {
      if (llvm::isa<llvm::LoadInst>(instruction)) loads.insert(&instruction);
    }
    later.insert(llvm::succ_begin(&block), llvm::succ_end(&block));
  };
  for (const llvm::BasicBlock& block : kernel) add_from(block, llvm::find_if(block, may_write_global_memory));
  for (size_t visited = 0; visited < later.size();) {
    const llvm::BasicBlock* block = later[visited++];
    add_from(*block, block->begin());
  }
  return loads;
}

}  // namespace

ParameterRoles find_parameter_roles(llvm::Function& kernel) {
  const Values varying_by_block = varying_along_x(kernel);
  const Values late = loads_after_writes(kernel);
  ParameterRoles roles;
  for (auto& [offset, reads] : possible_pointers(kernel)) {
    const Values addresses = with_users(std::move(reads), carries_pointer);
    const auto is_written = [](const llvm::Value* address) {
      return llvm::any_of(address->uses(), is_written_through);
    };
    if (llvm::any_of(addresses, is_written)) {
      roles.outputs.push_back(offset);
    } else if (is_common_input(addresses, varying_by_block, late)) {
      roles.common_inputs.push_back(offset);
    }
  }
  return roles;
}

}  // namespace transom::jit::passes
