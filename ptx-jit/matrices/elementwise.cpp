#include "ptx-jit/matrices/elementwise.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/control_flow.h"

namespace transom::jit::matrices {
namespace {

const llvm::Instruction& model_of(const Fragment& operation) {
  return *llvm::cast<llvm::Instruction>(operation.words[0]);
}

Fragment operands_of(const Fragment& fragment, unsigned index) {
  Words operands;
  for (llvm::Value* word : fragment.words)
    operands.push_back(llvm::cast<llvm::User>(word)->getOperand(index));
  return {fragment.form, operands};
}

bool are_alike(const llvm::Instruction& first, const llvm::Value* value) {
  const auto* other = llvm::dyn_cast<llvm::Instruction>(value);
  return other != nullptr && other->getParent() == first.getParent() && other->isSameOperationAs(&first) &&
         intrinsic_of(other) == intrinsic_of(&first) && other->hasSameSubclassOptionalData(&first);
}

size_t distinct_words(const Fragment& fragment) {
  return llvm::SmallPtrSet<llvm::Value*, 8>(llvm::from_range, fragment.words).size();
}

// The one user of the word that is like the model's.
llvm::Value* counterpart(llvm::Value* word, const llvm::Use& model) {
  const auto& wanted = *llvm::cast<llvm::Instruction>(model.getUser());
  std::vector<llvm::Use*> uses;
  collect_uses(word, uses);
  std::erase_if(uses, [&](const llvm::Use* use) {
    return use->getOperandNo() != model.getOperandNo() || !are_alike(wanted, use->getUser());
  });
  return uses.size() == 1 ? uses[0]->getUser() : nullptr;
}

}  // namespace

bool Elementwise::is_loaded(const Fragment& fragment) const {
  return llvm::all_of(fragment.words, [&](const llvm::Value* word) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(word);
    return load != nullptr && load->isSimple() &&
           load->getPointerAddressSpace() == llvm::AMDGPUAS::LOCAL_ADDRESS &&
           load->getType() == fragment.words[0]->getType() && sites_.is_whole(load->getParent()) &&
           sites_.moment_of(word).stretch == sites_.moment_of(fragment.words[0]).stretch;
  });
}

bool Elementwise::is_operation(const Fragment& fragment) const {
  const auto* first = llvm::dyn_cast<llvm::Instruction>(fragment.words[0]);
  return first != nullptr && sites_.is_whole(first->getParent()) &&
         (llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::ExtractElementInst>(
              first) ||
          llvm::isTriviallyVectorizable(intrinsic_of(first))) &&
         llvm::all_of(fragment.words, [&](const llvm::Value* word) { return are_alike(*first, word); });
}

Elementwise::Origin Elementwise::origin_of_operation(const Fragment& fragment) {
  if (!is_operation(fragment)) return Origin::kCostly;
  Origin origin = Origin::kCheap;
  for (unsigned index = 0; index < model_of(fragment).getNumOperands() && origin != Origin::kCostly; ++index)
    origin = std::max(origin, origin_of(operands_of(fragment, index)));
  return origin;
}

Elementwise::Origin Elementwise::origin_of_join(const Fragment& fragment) {
  const BasicBlock* join = fragment.join();
  if (!sites_.is_whole_with_predecessors(join) || !fragment.has_word_size()) return Origin::kCostly;
  origins_[fragment] = Origin::kCheap;  // For the way round a loop.
  const bool follows = llvm::any_of(llvm::predecessors(join), [&](const BasicBlock* predecessor) {
    return follows_sums(fragment.coming_from(predecessor));
  });
  return follows ? Origin::kSums : Origin::kCostly;
}

Elementwise::Origin Elementwise::origin_of(const Fragment& fragment) {
  if (results_.contains(fragment)) return Origin::kSums;
  if (const auto found = origins_.find(fragment); found != origins_.end()) return found->second;
  const llvm::Type* type = fragment.words[0]->getType();
  Origin origin = Origin::kCheap;
  if (!llvm::all_of(fragment.words, llvm::IsaPred<llvm::Constant>) && !is_loaded(fragment)) {
    origin = fragment.join() != nullptr ? origin_of_join(fragment) : origin_of_operation(fragment);
    if (origin != Origin::kCostly && fragment.join() == nullptr) operations_.insert(fragment);
    // A factor for each row or column is exchanged once, for all the tiles that share it.
    if (origin == Origin::kCostly && 2 * distinct_words(fragment) <= fragment.words.size() &&
        type->getPrimitiveSizeInBits() == 32)
      origin = Origin::kCheap;
  }
  return origins_[fragment] = origin;
}

std::vector<Fragment> Elementwise::accumulators_of(const Fragment& results) {
  std::vector<Fragment> found, pending{results};
  while (!pending.empty()) {
    const Fragment fragment = std::move(pending.back());
    pending.pop_back();
    std::vector<llvm::Use*> uses;
    collect_uses(fragment.words[0], uses);
    for (const llvm::Use* use : uses) {
      Words users;
      for (llvm::Value* word : fragment.words) users.push_back(counterpart(word, *use));
      if (llvm::is_contained(users, nullptr)) continue;
      const Fragment next(fragment.form, users);
      if (distinct_words(next) != users.size() || !visited_.insert(next).second) continue;
      if (is_operation(next)) pending.push_back(next);
      const BasicBlock* join = next.join();
      if (join != nullptr && sites_.flow().cycle_of(join) != nullptr && follows_sums(next))
        found.push_back(next);
    }
  }
  return found;
}

Exprs Elementwise::load(const Fragment& fragment) {
  const Layout from = fragment.form.in_ptx(wave_), to = fragment.form.in_hardware(wave_);
  llvm::SmallVector<AddressSum, 8> addresses;
  llvm::Align alignment(16);
  for (llvm::Value* word : fragment.words) {
    addresses.emplace_back(llvm::cast<llvm::LoadInst>(word)->getPointerOperand());
    alignment = std::min(alignment, llvm::cast<llvm::LoadInst>(word)->getAlign());
  }
  Exprs words;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    words.push_back(lanes_.load(
        fragment.words[0]->getType(), alignment, {wave_, to, number}, from.registers, [&](unsigned word) {
          return lanes_.address_in({wave_, to, number, from.lanes}, addresses[word], wave_.u32(0));
        }));
  }
  return words;
}

Exprs Elementwise::fetch(const Fragment& fragment, llvm::Type* type) {
  const Layout from = fragment.form.in_ptx(wave_), to = fragment.form.in_hardware(wave_);
  Exprs words;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    words.push_back(Position(wave_, to, number).choose(from.registers, [&](unsigned word) {
      const Expr own = lanes_.value_in({wave_, to, number, from.lanes}, fragment.words[word]);
      return own.with(own.builder().CreateBitCast(own.ir(), type));
    }));
  }
  return words;
}

Exprs Elementwise::words_of(const Fragment& fragment, llvm::Type* type, llvm::Instruction* site) {
  if (operations_.contains(fragment) || is_loaded(fragment)) return repeat(fragment);
  wave_.builder().SetInsertPoint(site);
  return follows_sums(fragment) ? holder_(fragment) : fetch(fragment, type);
}

Exprs Elementwise::repeat(const Fragment& fragment) {
  if (const auto found = made_.find(fragment); found != made_.end()) return found->second;
  llvm::Instruction* site = sites_.last_of(fragment.words);
  wave_.builder().SetInsertPoint(site);
  if (is_loaded(fragment)) return made_.emplace(fragment, load(fragment)).first->second;

  llvm::IRBuilderBase& builder = wave_.builder();
  const llvm::Instruction& model = model_of(fragment);
  std::vector<Exprs> operands;
  for (const llvm::Use& operand : model.operands())
    operands.push_back(words_of(operands_of(fragment, operand.getOperandNo()), operand->getType(), site));
  builder.SetInsertPoint(site);
  Exprs words;
  for (size_t number = 0; number < operands[0].size(); ++number) {
    llvm::Instruction* copy = model.clone();
    for (llvm::Use& operand : copy->operands())
      operand = builder.CreateBitCast(operands[operand.getOperandNo()][number].ir(), operand->getType());
    words.emplace_back(builder, builder.Insert(copy));
  }
  if (follows_sums(fragment)) repeated_sums_.push_back(fragment);
  return made_.emplace(fragment, words).first->second;
}

}  // namespace transom::jit::matrices
