#include "ptx-jit/passes/origins.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PatternMatch.h>

namespace transom::jit::passes {
namespace {

using llvm::Value;

// Those that could be the pointer that it is made from.
llvm::SmallVector<const Value*> pointer_operands(const Value* value) {
  const auto* step = llvm::dyn_cast<llvm::Instruction>(value);
  if (step == nullptr) return {};
  if (llvm::isa<llvm::GetElementPtrInst, llvm::IntToPtrInst, llvm::PtrToIntInst, llvm::AddrSpaceCastInst>(
          step))
    return {step->getOperand(0)};
  if (llvm::isa<llvm::SelectInst>(step)) return {step->getOperand(1), step->getOperand(2)};
  if (llvm::isa<llvm::PHINode>(step) || step->getOpcode() == llvm::Instruction::Add)
    return llvm::to_vector(step->operand_values());
  return {};
}

}  // namespace

Origins::Origins(llvm::Function& kernel) {
  for (const ArgumentRead& read : argument_reads(kernel)) {
    if (read.load->getType()->getScalarSizeInBits() != 64 && !read.load->getType()->isPointerTy()) continue;
    offsets_[read.load] = 4 * read.first_word;
    for (const llvm::User* user : read.load->users()) {
      using namespace llvm::PatternMatch;
      if (uint64_t index = 0; match(user, m_ExtractElt(m_Value(), m_ConstantInt(index))))
        offsets_[user] = 4 * read.first_word + 8 * index;
    }
  }
}

std::optional<uint32_t> Origins::as_argument(const Value* value) const {
  const auto found = offsets_.find(value);
  return found != offsets_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<const Value*> Origins::sources_of(const Value* address) {
  constexpr size_t kMaxSteps = 64;
  llvm::SetVector<const Value*, std::vector<const Value*>> reached;
  reached.insert(address);
  for (size_t next = 0; next < std::min(reached.size(), kMaxSteps); ++next)
    reached.insert_range(pointer_operands(reached[next]));
  return reached.takeVector();
}

std::optional<uint32_t> Origins::of(const Value* address) const {
  for (const Value* source : sources_of(address)) {
    if (const auto offset = as_argument(source)) return offset;
  }
  return std::nullopt;
}

// Each source counts as made from arguments until it is shown not to be, which allows for loops. A sum needs
// one such term, as the other is then an offset.
llvm::SmallVector<uint32_t> Origins::all_of(const Value* address) const {
  const std::vector<const Value*> sources = sources_of(address);
  llvm::SmallPtrSet<const Value*, 16> derived(llvm::from_range, sources);
  const auto is_derived = [&](const Value* value) { return derived.contains(value); };
  const auto is_foreign = [&](const Value* value) {
    const auto operands = pointer_operands(value);
    if (operands.empty()) return !as_argument(value);
    return llvm::isa<llvm::BinaryOperator>(value) ? llvm::none_of(operands, is_derived)
                                                  : !llvm::all_of(operands, is_derived);
  };
  while (derived.remove_if(is_foreign)) {
  }
  llvm::SmallVector<uint32_t> offsets;
  for (const Value* source : sources) {
    if (const auto offset = as_argument(source); offset && is_derived(address)) offsets.push_back(*offset);
  }
  return offsets;
}

}  // namespace transom::jit::passes
