// PTX computes addresses as integers, and often leaves their space open. LLVM can neither put such a variable
// in a register nor choose better than a flat access. So an address that derives from one pointer becomes a
// pointer:
//
//   a = ptrtoint(cast tile to generic)
//   load (inttoptr (a + i))               =>   load addrspace(3) (getelementptr tile, i)
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/KnownBits.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::AMDGPUAS;

unsigned space_of(const Value* pointer) { return pointer->getType()->getPointerAddressSpace(); }

bool is_cast_to_generic(const Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_addrspacecast_nonnull;
}

bool is_address_of_access(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == 1;
  return llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user) &&
         use.getOperandNo() == 0;
}

// Has the users of a generic pointer use one to the same place in a specific space, and deletes the former.
void retarget(Instruction* generic, Value* specific) {
  for (llvm::Use& use : llvm::make_early_inc_range(generic->uses())) {
    auto* user = llvm::cast<Instruction>(use.getUser());
    llvm::IRBuilder<> builder(generic);
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
        step != nullptr && step->getNumIndices() == 1) {
      builder.SetInsertPoint(step);
      retarget(step, builder.CreateGEP(step->getSourceElementType(), specific, step->getOperand(1)));
    } else if (!is_address_of_access(use)) {
      // Never folded to a constant, where ApertureFlow would miss it.
      use.set(builder.Insert(new llvm::AddrSpaceCastInst(specific, generic->getType())));
    } else if (space_of(specific) == CONSTANT_ADDRESS && (load == nullptr || !load->isSimple())) {
      use.set(builder.CreateAddrSpaceCast(specific, builder.getPtrTy(GLOBAL_ADDRESS)));
    } else {
      use.set(specific);
    }
  }
  generic->eraseFromParent();
}

// LLVM folds away a round trip through an integer, which leaves a cast to generic with users of its own.
bool bypass_casts_to_generic(llvm::Function& function) {
  std::vector<llvm::CallInst*> casts;
  const auto wants_generic = [](const llvm::Use& use) {
    return !is_address_of_access(use) && !llvm::isa<llvm::GetElementPtrInst>(use.getUser());
  };
  for (Instruction& instruction : llvm::instructions(function)) {
    if (is_cast_to_generic(&instruction) && !llvm::all_of(instruction.uses(), wants_generic)) {
      casts.push_back(llvm::cast<llvm::CallInst>(&instruction));
    }
  }
  for (llvm::CallInst* cast : casts) {
    Instruction* kept = cast->clone();
    kept->insertBefore(cast->getIterator());
    cast->replaceUsesWithIf(kept, wants_generic);
    retarget(cast, cast->getArgOperand(0));
  }
  return !casts.empty();
}

class PointerRecovery {
 public:
  explicit PointerRecovery(llvm::Function& function) : layout_(function.getParent()->getDataLayout()) {
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      for (Instruction& instruction : *block) {
        if (auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(&instruction)) casts_.push_back(cast);
        if (!instruction.getType()->isIntegerTy(64)) continue;
        if (llvm::Type* type = derived_type(instruction, true)) {
          types_[&instruction] = type;
          derived_.push_back(&instruction);
        }
      }
    }
    // The first pass took the values that loops carry on trust.
    for (bool dropped = true; dropped;) {
      dropped = false;
      for (Instruction* instruction : derived_) {
        if (types_.contains(instruction) && derived_type(*instruction, false) != types_.lookup(instruction)) {
          dropped = types_.erase(instruction);
        }
      }
    }
  }

  bool rewrite() {
    llvm::erase_if(casts_, [&](const llvm::IntToPtrInst* cast) {
      const llvm::Type* type = types_.lookup(cast->getOperand(0));
      return type == nullptr || (type != cast->getType() && space_of(cast) != FLAT_ADDRESS);
    });
    if (casts_.empty()) return false;
    llvm::erase_if(derived_, [&](const Instruction* instruction) { return !types_.contains(instruction); });
    for (Instruction* instruction : derived_) pointers_[instruction] = build_pointer(*instruction);
    for (Instruction* instruction : derived_) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
      for (unsigned index = 0; phi != nullptr && index < phi->getNumIncomingValues(); ++index) {
        llvm::cast<llvm::PHINode>(pointer_for(phi, *phi))
            ->addIncoming(pointer_for(phi->getIncomingValue(index), *phi), phi->getIncomingBlock(index));
      }
    }
    for (llvm::IntToPtrInst* cast : casts_) {
      Value* pointer = pointers_[cast->getOperand(0)];
      if (pointer->getType() != cast->getType()) {
        retarget(cast, pointer);
      } else {
        cast->replaceAllUsesWith(pointer);
        cast->eraseFromParent();
      }
    }
    return true;
  }

 private:
  static Value* root_pointer(const Instruction& cast) {
    Value* pointer = cast.getOperand(0);
    return is_cast_to_generic(pointer) ? llvm::cast<llvm::CallInst>(pointer)->getArgOperand(0) : pointer;
  }

  // Whether a value cannot be hiding another pointer, as the second operand of `a + (b - c)` might.
  bool is_offset(const Value* value, int depth = 0) const {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr) return llvm::isa<llvm::Constant>(value);
    if (depth > 6 || types_.contains(value)) return false;
    const auto is_operand_offset = [&](const Value* operand) {
      return operand->getType()->isIntegerTy(1) || is_offset(operand, depth + 1);
    };
    switch (instruction->getOpcode()) {
      case Instruction::ZExt:
      case Instruction::SExt:
      case Instruction::Mul:
      case Instruction::Shl:
      case Instruction::LShr:
      case Instruction::AShr:
      case Instruction::UDiv:
      case Instruction::URem: return true;
      case Instruction::And: {
        const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(instruction->getOperand(1));
        return (mask != nullptr && mask->getValue().isIntN(40)) ||
               llvm::all_of(instruction->operands(), is_operand_offset);
      }
      case Instruction::Add:
      case Instruction::Sub:
      case Instruction::Or:
      case Instruction::Xor:
      case Instruction::Freeze:
      case Instruction::Select: return llvm::all_of(instruction->operands(), is_operand_offset);
      case Instruction::PHI:
        return instruction->getNumOperands() <= 2 &&
               llvm::all_of(instruction->operands(), [&](const Value* incoming) {
                 const auto* step = llvm::dyn_cast<llvm::BinaryOperator>(incoming);
                 const bool is_step = step != nullptr && step->getOperand(0) == value;
                 return is_operand_offset(is_step ? step->getOperand(1) : incoming);
               });
      default: return false;
    }
  }

  // The type of the pointer that an integer derives from, or null.
  llvm::Type* derived_type(const Instruction& instruction, bool is_optimistic) const {
    const auto type_of = [&](unsigned operand) { return types_.lookup(instruction.getOperand(operand)); };
    const auto has_offset = [&](unsigned operand) { return is_offset(instruction.getOperand(operand)); };
    switch (instruction.getOpcode()) {
      case Instruction::PtrToInt: {
        const Value* root = root_pointer(instruction);
        return space_of(root) != FLAT_ADDRESS ? root->getType() : nullptr;
      }
      case Instruction::Add:
        if (type_of(1) != nullptr && has_offset(0)) return type_of(1);
        [[fallthrough]];
      case Instruction::Sub: return type_of(0) != nullptr && has_offset(1) ? type_of(0) : nullptr;
      case Instruction::Or: return type_of(0) != nullptr && adds_low_bits(instruction) ? type_of(0) : nullptr;
      case Instruction::Select: return type_of(1) == type_of(2) ? type_of(1) : nullptr;
      case Instruction::PHI: {
        llvm::Type* common = nullptr;
        for (const Value* incoming : instruction.operands()) {
          llvm::Type* type = types_.lookup(incoming);
          if (llvm::isa<llvm::UndefValue>(incoming) || (type == nullptr && is_optimistic)) continue;
          if (type == nullptr || (common != nullptr && type != common)) return nullptr;
          common = type;
        }
        return common;
      }
      default: return nullptr;
    }
  }

  // nvcc writes `|` for an addition to an address that it knows to be aligned.
  bool adds_low_bits(const Instruction& instruction) const {
    const auto* bits = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
    return bits != nullptr &&
           bits->getValue().getActiveBits() <= trailing_zeros(instruction.getOperand(0), 0);
  }

  unsigned trailing_zeros(const Value* value, int depth) const {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction != nullptr && depth < 8) {
      if (instruction->getOpcode() == Instruction::Add) {
        return std::min(trailing_zeros(instruction->getOperand(0), depth + 1),
                        trailing_zeros(instruction->getOperand(1), depth + 1));
      }
      if (llvm::isa<llvm::PtrToIntInst>(instruction))
        return trailing_zeros(root_pointer(*instruction), depth + 1);
      if (llvm::isa<llvm::IntToPtrInst>(instruction))
        return trailing_zeros(instruction->getOperand(0), depth + 1);
    }
    return llvm::computeKnownBits(value, layout_).countMinTrailingZeros();
  }

  Value* pointer_for(Value* integer, const Instruction& user) const {
    return llvm::isa<llvm::UndefValue>(integer) ? llvm::UndefValue::get(types_.lookup(&user))
                                                : &*pointers_.lookup(integer);
  }

  Value* build_pointer(Instruction& integer) {
    llvm::IRBuilder<> builder(&integer);
    const auto pointer = [&](unsigned operand) { return pointer_for(integer.getOperand(operand), integer); };
    switch (integer.getOpcode()) {
      case Instruction::PtrToInt: return root_pointer(integer);
      case Instruction::PHI: return builder.CreatePHI(types_[&integer], integer.getNumOperands());
      case Instruction::Select: return builder.CreateSelect(integer.getOperand(0), pointer(1), pointer(2));
      case Instruction::Sub:
        return builder.CreatePtrAdd(pointer(0), builder.CreateNeg(integer.getOperand(1)));
      default: {
        const unsigned base = types_.contains(integer.getOperand(0)) ? 0 : 1;
        return builder.CreatePtrAdd(pointer(base), integer.getOperand(1 - base));
      }
    }
  }

  const llvm::DataLayout& layout_;
  std::vector<llvm::IntToPtrInst*> casts_;
  std::vector<Instruction*> derived_;  // Definitions come before their uses, but for those in phis.
  llvm::DenseMap<const Value*, llvm::Type*> types_;
  llvm::DenseMap<const Value*, llvm::WeakTrackingVH> pointers_;
};

// The values that may hold any bits of a generic address of shared or local memory.
class ApertureFlow {
 public:
  explicit ApertureFlow(llvm::Module& module) {
    for (llvm::Function& function : module) {
      for (Instruction& instruction : llvm::instructions(function)) {
        const bool is_cast =
            is_cast_to_generic(&instruction) || llvm::isa<llvm::AddrSpaceCastInst>(instruction);
        if (is_cast && has_aperture(space_of(instruction.getOperand(0)))) add(&instruction);
        if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) &&
            !instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load)) {
          readers_.push_back(&instruction);
        }
      }
    }
    while (!pending_.empty()) {
      for (const llvm::Use& use : pending_.pop_back_val()->uses()) follow(use);
    }
  }

  bool reaches(const Value* value) const { return reached_.contains(value); }

 private:
  static bool has_aperture(unsigned space) { return space == LOCAL_ADDRESS || space == PRIVATE_ADDRESS; }

  void add(const Value* value) {
    if (reached_.insert(value).second) pending_.push_back(value);
  }

  void follow(const llvm::Use& use) {
    const auto* user = llvm::cast<Instruction>(use.getUser());
    const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (is_address_of_access(use) || llvm::isa<llvm::CmpInst>(user)) return;
    if (llvm::isa<llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) {
      for (const Value* reader : std::exchange(readers_, {})) add(reader);
    } else if (callee != nullptr && !callee->isDeclaration()) {
      add(callee->getArg(use.getOperandNo()));
    } else if (llvm::isa<llvm::ReturnInst>(user)) {
      for (const llvm::User* caller : user->getFunction()->users()) add(caller);
    } else {
      add(user);
    }
  }

  llvm::DenseSet<const Value*> reached_;
  llvm::SmallVector<const Value*> pending_;
  std::vector<const Value*> readers_;
};

}  // namespace

bool recover_pointers(llvm::Function& function) {
  const bool bypassed = bypass_casts_to_generic(function);
  return PointerRecovery(function).rewrite() || bypassed;
}

void narrow_generic_accesses(llvm::Module& module) {
  const ApertureFlow flow(module);
  std::vector<Instruction*> global;
  for (llvm::Function& function : module) {
    for (Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::IntToPtrInst>(instruction) && space_of(&instruction) == FLAT_ADDRESS &&
          !flow.reaches(&instruction)) {
        global.push_back(&instruction);
      }
    }
  }
  for (Instruction* cast : global) {
    llvm::IRBuilder<> builder(cast);
    retarget(cast, builder.CreateIntToPtr(cast->getOperand(0), builder.getPtrTy(GLOBAL_ADDRESS)));
  }
}

}  // namespace transom::jit::passes
