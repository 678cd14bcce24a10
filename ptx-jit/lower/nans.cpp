// A sum that is stored after its loop is mended once, at the store:
//
//   loop: sum = phi(0, next)                          loop: sum = phi(0, next)
//         next = result(ignored(sum) + x)      =>           next = sum + x
//   store next                                        store isnan(next) ? 0x7fffffff : next
#include "ptx-jit/lower/nans.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/control_flow.h"

namespace transom::jit::lower {
namespace {

using llvm::Instruction;
using llvm::Type;
using llvm::Use;
using llvm::Value;

constexpr llvm::StringLiteral kResultMark = "transom.nan.result.";
constexpr llvm::StringLiteral kIgnoredMark = "transom.nan.ignored.";

Expr marked(const Expr& value, llvm::StringRef mark) {
  if (!value.is_float() || value.bits() == 64) return value;
  llvm::Module& module = *value.builder().GetInsertBlock()->getModule();
  const std::string name = (mark + llvm::Twine(value.bits()) + "x" + llvm::Twine(value.lanes())).str();
  return value.with(
      value.builder().CreateCall(module.getOrInsertFunction(name, value.type(), value.type()), {value.ir()}));
}

bool is_mark(const Value* value, llvm::StringRef mark) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName().starts_with(mark);
}

// Whether the user is a copy of this operand, or of one of several like it.
bool is_copied(const Use& use) {
  const llvm::User* user = use.getUser();
  if (llvm::isa<llvm::BitCastInst, llvm::PHINode>(user)) return true;
  if (llvm::isa<llvm::SelectInst>(user)) return use.getOperandNo() != 0;
  const auto kind = collective_of(*user);
  return kind && is_shuffle(*kind) && use.getOperandNo() == 1;
}

// The same, but whole numbers may also be packed and unpacked.
bool is_passed_on(const Use& use, unsigned number_bits) {
  const llvm::User* user = use.getUser();
  return is_copied(use) || (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(user) &&
                            use.getOperandNo() + 1 != user->getNumOperands() &&
                            use->getType()->getScalarSizeInBits() >= number_bits);
}

bool is_surely_finite(Value* operand) {
  using namespace llvm::PatternMatch;
  Value* value = without_nan_marks(operand);
  if (value->getType() != operand->getType()) return false;
  return match(value, m_Finite()) ||
         (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(value) && value->getType()->isFloatTy()) ||
         match(value, m_FMinNum(m_FMaxNum(m_Value(), m_Finite()), m_Finite()));
}

// As in the code of expf, which takes such a sum apart.
bool may_be_nan(Value* value) {
  using namespace llvm::PatternMatch;
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(value)) {
    const bool is_sum = call->isInlineAsm() || call->getIntrinsicID() == llvm::Intrinsic::fma;
    if (is_sum) return !llvm::all_of(call->args(), is_surely_finite);
  }
  Value *a = nullptr, *b = nullptr;
  if (match(value, m_FAdd(m_Value(a), m_Value(b))) || match(value, m_FMul(m_Value(a), m_Value(b))))
    return !is_surely_finite(a) || !is_surely_finite(b);
  return !is_surely_finite(value);
}

// Works on the results of one type.
class NanPlacement {
 public:
  NanPlacement(llvm::Function& function, Type* type, llvm::ArrayRef<Value*> results)
      : layout_(function.getDataLayout()), type_(type), pending_(results.begin(), results.end()) {
    find_visible(function);
    find_pending();
  }

  void place() {
    std::vector<Use*> uses;
    for (Value* value : pending_) {
      for (Use& use : value->uses()) {
        if (!(is_copied(use) && pending_.contains(use.getUser())) && is_visible(use)) uses.push_back(&use);
      }
    }
    // A phi must get one value from each block, however many edges that has.
    llvm::DenseMap<std::pair<Instruction*, Value*>, Value*> made;
    for (Use* use : uses) {
      Instruction* place = place_of(*use);
      Value*& mended = made[{place, use->get()}];
      llvm::IRBuilder<> builder(place);
      if (mended == nullptr)
        mended = canonicalise_nan(Expr(builder, use->get()).as(type_)).as(use->get()->getType()).ir();
      use->set(mended);
    }
  }

 private:
  bool is_visible(const Use& use) const {
    if (is_passed_on(use, type_->getScalarSizeInBits())) return visible_.contains(use.getUser());
    return !is_mark(use.getUser(), kIgnoredMark) || use->getType()->getScalarType() != type_->getScalarType();
  }

  void find_visible(llvm::Function& function) {
    const auto note_operands = [&](const llvm::User& user) {
      for (const Use& use : user.operands()) {
        if (llvm::isa<Instruction>(use) && is_visible(use)) visible_.insert(use);
      }
    };
    for (const Instruction& instruction : llvm::instructions(function)) note_operands(instruction);
    for (size_t next = 0; next < visible_.size();) note_operands(*llvm::cast<Instruction>(visible_[next++]));
  }

  // A copy can wait too, unless it may hold a NaN that must keep its bits, such as one from memory.
  void find_pending() {
    const size_t results = pending_.size();
    for (size_t next = 0; next < pending_.size();) {
      for (const Use& use : pending_[next++]->uses()) {
        if (is_copied(use)) pending_.insert(use.getUser());
      }
    }
    llvm::SetVector<Value*> mixed;
    for (Value* copy : llvm::drop_begin(pending_, results)) {
      const auto is_foreign = [&](const Use& use) { return is_copied(use) && !can_wait(use); };
      if (llvm::any_of(llvm::cast<Instruction>(copy)->operands(), is_foreign)) mixed.insert(copy);
    }
    for (size_t next = 0; next < mixed.size();) {
      for (const Use& use : mixed[next++]->uses()) {
        if (is_copied(use)) mixed.insert(use.getUser());
      }
    }
    pending_.remove_if([&](Value* value) { return mixed.contains(value); });
  }

  bool can_wait(Value* value) const {
    using namespace llvm::PatternMatch;
    auto* constant = llvm::dyn_cast<llvm::Constant>(value);
    if (constant == nullptr || llvm::isa<llvm::UndefValue>(value))
      return constant != nullptr || pending_.contains(value);
    const llvm::Constant* number =
        llvm::ConstantFoldCastOperand(Instruction::BitCast, constant, type_, layout_);
    return number != nullptr && match(number, m_NonNaN());
  }

  const llvm::DataLayout& layout_;
  Type* type_;
  llvm::SetVector<Value*> pending_;  // Values whose NaN, if they hold one, has yet to be made canonical.
  llvm::SetVector<Value*> visible_;  // Values whose bits may reach anything but arithmetic.
};

}  // namespace

Expr canonical_nan(const Expr& like) { return (like.as_bits().like(-1) >> 1).as_float(); }

Expr canonicalise_nan(const Expr& value) { return select(is_nan(value), canonical_nan(value), value); }

Expr mark_nan_result(const Expr& value) { return marked(value, kResultMark); }

Expr mark_nan_ignored(const Expr& value) {
  return llvm::isa<llvm::Constant>(value.ir()) ? value : marked(value, kIgnoredMark);
}

bool is_nan_mark(const Value& value) { return is_mark(&value, kIgnoredMark) || is_mark(&value, kResultMark); }

Value* without_nan_marks(Value* value) {
  while (llvm::isa<llvm::BitCastInst>(value) || is_nan_mark(*value))
    value = llvm::cast<Instruction>(value)->getOperand(0);
  return value;
}

void canonicalise_visible_nans(llvm::Function& function) {
  llvm::MapVector<Type*, std::vector<Value*>> results;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (is_mark(&instruction, kResultMark) && may_be_nan(instruction.getOperand(0)))
      results[instruction.getType()].push_back(&instruction);
  }
  for (const auto& [type, values] : results) NanPlacement(function, type, values).place();
}

void remove_nan_marks(llvm::Module& module) {
  for (llvm::Function& mark : llvm::make_early_inc_range(module)) {
    if (!mark.getName().starts_with(kResultMark) && !mark.getName().starts_with(kIgnoredMark)) continue;
    for (llvm::User* call : llvm::make_early_inc_range(mark.users())) {
      call->replaceAllUsesWith(call->getOperand(0));
      llvm::cast<Instruction>(call)->eraseFromParent();
    }
    mark.eraseFromParent();
  }
}

}  // namespace transom::jit::lower
