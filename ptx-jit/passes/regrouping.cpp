// Once a sum has a divergent term, all that is added to it takes vector instructions. So an address is summed
// again, with its uniform terms first, if that takes fewer:
//
//   p + 4 * (zext(lane) + row)        =>   (p + 4 * row) + zext(4 * lane)    an offset from a uniform base
//   (p + sext(i)) + 16 * zext(lane)   =>   mad(i, 1, p + 16 * zext(lane))    other rows share the addend
#include "ptx-jit/passes/regrouping.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <cmath>
#include <map>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/ir/wave.h"

namespace transom::jit::passes {
namespace {

using llvm::ConstantRange;
using llvm::Instruction;
using llvm::Use;
using llvm::Value;
using namespace llvm::PatternMatch;

struct Summand {
  auto operator<=>(const Summand&) const = default;
  bool is_word() const { return value->getType()->isIntegerTy(32); }

  Value* value;  // Divergent.
  bool is_signed;
  uint64_t factor;
};

// Modulo 2^64.
struct Sum {
  Value* uniform = nullptr;
  llvm::SmallVector<Summand, 3> divergent;
  uint64_t constant = 0;
};

class Regrouping {
 public:
  Regrouping(llvm::LLVMContext& context, Variation& analyses, const Gpu& gpu)
      : analyses_(analyses),
        gpu_(gpu),
        builder_(context, llvm::ConstantFolder(), llvm::IRBuilderCallbackInserter([this](Instruction* made) {
                   made_.insert(made);
                   if (llvm::any_of(made->operands(), [&](const Value* each) { return is_divergent(each); }))
                     divergent_.insert(made);
                 })) {}

  // The accesses of one loop share much of their arithmetic, so all are changed or none.
  void run(llvm::ArrayRef<Use*> addresses) {
    llvm::MapVector<const llvm::Loop*, llvm::SetVector<Use*>> groups;
    for (std::vector<Use*> pending(addresses.rbegin(), addresses.rend()); !pending.empty();) {
      Use* root = pending.back();
      pending.pop_back();
      if (!groups[analyses_.loops.getLoopFor(place_of(*root)->getParent())].insert(root)) continue;
      for (const Summand& term : split(root->get()).divergent) {
        ++popularity_[term];
        if (Use* start = start_of_walk(term.value)) pending.push_back(start);
      }
    }
    for (const auto& [loop, roots] : groups) {
      std::vector<Value*> results;
      for (Use* root : roots) results.push_back(emit(*root));
      if (cost_of_new(results) >= cost_of_old(roots)) continue;
      for (const auto [root, result] : llvm::zip(roots, results)) root->set(result);
    }
  }

 private:
  bool is_divergent(const Value* value) const {
    return made_.contains(value) ? divergent_.contains(value) : analyses_.lanes.isDivergent(value);
  }

  // Where a pointer that a loop advances gets its first value.
  Use* start_of_walk(Value* value) const {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
    const llvm::Loop* loop = phi != nullptr ? analyses_.loops.getLoopFor(phi->getParent()) : nullptr;
    if (loop == nullptr || phi->getType()->isIntegerTy(32) || phi->getNumIncomingValues() != 2 ||
        loop->getHeader() != phi->getParent())
      return nullptr;
    Use& start = phi->getOperandUse(loop->contains(phi->getIncomingBlock(0)) ? 1 : 0);
    return is_divergent(start) ? &start : nullptr;
  }

  Value* as_integer(Value* value) { return builder_.CreateBitOrPointerCast(value, builder_.getInt64Ty()); }

  Value* add(Value* a, Value* b) {
    if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
    return once(Instruction::Add, a, b, [&] {
      Value* first = as_integer(a);
      return builder_.CreateAdd(first, as_integer(b));
    });
  }

  Value* once(uint64_t kind, Value* a, Value* b, llvm::function_ref<Value*()> make) {
    Value*& known = emitted_[{builder_.GetInsertBlock(), kind, a, b}];
    const auto* instruction = llvm::dyn_cast_or_null<Instruction>(known);
    if (instruction == nullptr || !instruction->comesBefore(&*builder_.GetInsertPoint())) known = make();
    return known;
  }

  Sum scaled(Sum sum, uint64_t factor) {
    if (sum.uniform != nullptr)
      sum.uniform = builder_.CreateMul(as_integer(sum.uniform), builder_.getInt64(factor));
    for (Summand& term : sum.divergent) term.factor *= factor;
    sum.constant *= factor;
    return sum;
  }

  Sum added(Sum sum, const Sum& other) {
    sum.uniform = add(sum.uniform, other.uniform);
    sum.divergent.append(other.divergent);
    sum.constant += other.constant;
    return sum;
  }

  // A constant comes out of the extension if adding it cannot wrap round.
  static Sum extended(Value* word, bool is_signed) {
    Value* inner = nullptr;
    const llvm::APInt* constant = nullptr;
    if (is_signed ? !match(word, m_NSWAddLike(m_Value(inner), m_APInt(constant)))
                  : !match(word, m_NUWAddLike(m_Value(inner), m_APInt(constant))))
      return {.divergent = {{word, is_signed, 1}}};
    return {
        nullptr, {{inner, is_signed, 1}}, is_signed ? constant->getSExtValue() : constant->getZExtValue()};
  }

  // The uniform part keeps the shape of the old arithmetic, and so what that shared.
  std::optional<Sum> split_operation(Instruction& operation, unsigned depth) {
    Value *a = nullptr, *b = nullptr;
    uint64_t number = 0;
    const auto part = [&](Value* operand) {
      Sum sum = split(operand, depth + 1);
      builder_.SetInsertPoint(&operation);
      return sum;
    };
    const auto bits = [&](Value* value) { return analyses_.scalars.getTypeSizeInBits(value->getType()); };
    if (match(&operation, m_CombineOr(m_IntToPtr(m_Value(a)), m_PtrToInt(m_Value(a)))))
      return bits(a) == 64 ? std::optional(part(a)) : std::nullopt;
    if (match(&operation, m_ZExtOrSExt(m_Value(a))))
      return bits(a) == 32 ? std::optional(extended(a, llvm::isa<llvm::SExtInst>(operation))) : std::nullopt;
    if (match(&operation, m_Shl(m_Value(a), m_ConstantInt(number))) && number < 64)
      return scaled(part(a), 1ULL << number);
    if (match(&operation, m_Mul(m_Value(a), m_ConstantInt(number)))) return scaled(part(a), number);
    if (!match(&operation,
               m_CombineOr(m_AddLike(m_Value(a), m_Value(b)), m_PtrAdd(m_Value(a), m_Value(b)))) ||
        bits(b) != 64)
      return std::nullopt;
    const Sum left = part(a);
    return added(left, part(b));
  }

  Sum split(Value* value, unsigned depth = 0) {
    constexpr unsigned kMaxDepth = 16, kMaxTerms = 6;
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value))
      return {.constant = number->getZExtValue()};
    if (!is_divergent(value)) return {value};
    if (const auto found = sums_.find(value); found != sums_.end()) return found->second;
    auto* operation = depth < kMaxDepth ? llvm::dyn_cast<Instruction>(value) : nullptr;
    const std::optional<Sum> sum = operation != nullptr ? split_operation(*operation, depth) : std::nullopt;
    if (!sum || sum->divergent.size() > kMaxTerms) return sums_[value] = {.divergent = {{value, false, 1}}};
    taken_apart_.insert(value);
    return sums_[value] = *sum;
  }

  ConstantRange range_of(const Summand& term) {
    if (!term.is_word()) return ConstantRange::getFull(64);
    const llvm::SCEV* word = analyses_.scalars.getSCEV(term.value);
    return (term.is_signed ? analyses_.scalars.getSignedRange(word).signExtend(64)
                           : analyses_.scalars.getUnsignedRange(word).zeroExtend(64))
        .multiply(llvm::APInt(64, term.factor));
  }

  Value* add_word(Value* sum, Value* word, uint32_t factor) {
    Value* product = word;
    if (factor != 1) {
      Value* number = builder_.getInt32(factor);
      product = once(Instruction::Mul, word, number, [&] { return builder_.CreateMul(word, number); });
    }
    return sum == nullptr
               ? product
               : once(Instruction::Add, sum, product, [&] { return builder_.CreateAdd(sum, product); });
  }

  Value* add_term(Value* sum, const Summand& term) {
    const uint64_t kind = Instruction::OtherOpsEnd + term.is_signed;
    Value* factor = builder_.getInt64(term.factor);
    Value* product = once(kind, term.value, factor, [&] {
      if (term.is_word() && llvm::isUInt<kOffsetBits>(term.factor))
        return emit_wide_product(builder_, term.value, term.is_signed, term.factor, analyses_.loops);
      Value* wide = term.is_word() ? builder_.CreateIntCast(term.value, factor->getType(), term.is_signed)
                                   : as_integer(term.value);
      return term.factor == 1 ? wide : builder_.CreateMul(wide, factor);
    });
    return add(sum, product);
  }

  // In a loop, the back end would take the sum apart again, and add its uniform part last.
  Value* kept_whole(Value* sum) {
    if (analyses_.loops.getLoopFor(builder_.GetInsertBlock()) == nullptr) return sum;
    return once(Instruction::Call, sum, nullptr,
                [&] { return opaque_copies({Expr(builder_, sum)})[0].ir(); });
  }

  Value* emit(Use& root) {
    Sum sum = split(root.get());
    builder_.SetInsertPoint(place_of(root));
    std::ranges::stable_sort(sum.divergent, std::greater(),
                             [&](const Summand& term) { return popularity_[term]; });
    ConstantRange distance(llvm::APInt(64, 0));
    for (const Summand& term : sum.divergent) distance = distance.add(range_of(term));
    Value* total = sum.uniform;
    if (total != nullptr && !sum.divergent.empty() && distance.getActiveBits() <= kOffsetBits &&
        !llvm::isa<llvm::PHINode>(root.getUser())) {
      const int64_t immediate = llvm::SignExtend64(sum.constant, gpu_.global_offset_bits);
      if (const uint64_t rest = sum.constant - immediate) total = add(total, builder_.getInt64(rest));
      sum.constant = immediate;
      Value* offset = nullptr;
      for (const Summand& term : sum.divergent) offset = add_word(offset, term.value, term.factor);
      total = add(total, once(Instruction::ZExt, offset, nullptr, [&] {
                    return builder_.CreateZExt(hide_from_loops(builder_, offset, analyses_.loops),
                                               builder_.getInt64Ty());
                  }));
    } else {
      for (const auto [index, term] : llvm::enumerate(sum.divergent))
        total = add_term(index == 1 && total != nullptr ? kept_whole(total) : total, term);
    }
    total = add(total, sum.constant != 0 || total == nullptr ? builder_.getInt64(sum.constant) : nullptr);
    return builder_.CreateBitOrPointerCast(as_integer(total), root->getType());
  }

  static bool is_wide_product(const Value* value) {
    return match(value, m_CombineOr(m_Shl(m_ZExtOrSExt(m_Value()), m_ConstantInt()),
                                    m_Mul(m_ZExtOrSExt(m_Value()),
                                          m_CombineOr(m_ConstantInt(), m_ZExtOrSExt(m_Value())))));
  }

  bool is_done_by_access(const Instruction& sum) const {
    const Value *base = nullptr, *word = nullptr;
    const auto offset = m_ZExt(m_Value(word));
    const auto adds_more = [](const llvm::User* user) {
      return user->getNumOperands() == 2 && !llvm::isa<llvm::StoreInst>(user) &&
             !llvm::isa<llvm::Constant>(user->getOperand(1));
    };
    return match(&sum, m_CombineOr(m_c_Add(m_Value(base), offset), m_PtrAdd(m_Value(base), offset))) &&
           !is_divergent(base) && is_divergent(word) && llvm::none_of(sum.users(), adds_more);
  }

  // About how many instructions it becomes.
  unsigned size_of(const Instruction& operation) const {
    const bool is_vector = is_divergent(&operation);
    if (operation.getType()->isIntegerTy(32)) return llvm::isa<llvm::BinaryOperator>(operation) ? 1 : 0;
    if (is_done_by_access(operation) || (is_vector && is_wide_product(&operation))) return 0;
    if (llvm::isa<llvm::SExtInst>(operation))
      return is_vector && !llvm::all_of(operation.users(), is_wide_product) ? 1 : 0;
    if (operation.getNumOperands() == 1 || llvm::isa<llvm::CallInst>(operation)) return 0;
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(operation.getOperand(1));
    if (operation.getOpcode() == Instruction::Shl) return 1;
    if (operation.getOpcode() == Instruction::Mul)
      return number != nullptr && number->getValue().isPowerOf2() ? 1 : is_vector ? 2 : 4;
    if (!is_vector) return 2;
    if (number != nullptr) return number->getValue().isSignedIntN(gpu_.global_offset_bits) ? 0 : 2;
    if (llvm::any_of(operation.operands(), is_wide_product)) return 1;
    // There, a carry and a scalar operand cannot go into one instruction.
    const bool moves = gpu_.is_instinct() && !llvm::all_of(operation.operands(), [&](const Value* each) {
                         return is_divergent(each);
                       });
    return moves ? 3 : 2;
  }

  // Of the loops in which it changes. The back end hoists it out of others.
  unsigned depth_of(const Value* value) {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr) return 0;
    const unsigned own = analyses_.loops.getLoopDepth(instruction->getParent());
    if (!made_.contains(value) && !taken_apart_.contains(value)) return own;
    if (const auto found = depths_.find(value); found != depths_.end()) return found->second;
    unsigned depth = 0;
    for (const Value* operand : instruction->operands()) depth = std::max(depth, depth_of(operand));
    return depths_[value] = std::min(depth, own);
  }

  double cost_of(const Instruction& operation) {
    constexpr double kRounds = 4;
    return size_of(operation) * std::pow(kRounds, depth_of(&operation));
  }

  double cost_of_new(llvm::ArrayRef<Value*> results) {
    llvm::SetVector<const Value*> needed(llvm::from_range, results);
    double cost = 0;
    for (size_t next = 0; next < needed.size(); ++next) {
      if (!made_.contains(needed[next])) continue;
      cost += cost_of(*llvm::cast<Instruction>(needed[next]));
      needed.insert_range(llvm::cast<Instruction>(needed[next])->operand_values());
    }
    return cost;
  }

  // Of what would be left unused.
  double cost_of_old(const llvm::SetVector<Use*>& roots) {
    llvm::DenseMap<const Value*, unsigned> dropped;
    double cost = 0;
    for (std::vector<const Use*> pending(roots.begin(), roots.end()); !pending.empty();) {
      const Value* value = pending.back()->get();
      pending.pop_back();
      if (!taken_apart_.contains(value) || !value->hasNUses(++dropped[value])) continue;
      cost += cost_of(*llvm::cast<Instruction>(value));
      for (const Use& operand : llvm::cast<Instruction>(value)->operands()) pending.push_back(&operand);
    }
    return cost;
  }

  Variation& analyses_;
  const Gpu& gpu_;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> builder_;
  llvm::DenseSet<const Value*> made_, divergent_, taken_apart_;
  llvm::DenseMap<const Value*, Sum> sums_;
  llvm::DenseMap<const Value*, unsigned> depths_;
  std::map<Summand, unsigned> popularity_;
  std::map<std::tuple<BasicBlock*, uint64_t, Value*, Value*>, Value*> emitted_;
};

}  // namespace

Value* hide_from_loops(llvm::IRBuilderBase& builder, Value* value, const llvm::LoopInfo& loops) {
  return loops.getLoopFor(builder.GetInsertBlock()) != nullptr ? builder.CreateFreeze(value) : value;
}

// The back end would turn a visible power of two back into a shift.
Value* emit_wide_product(llvm::IRBuilderBase& builder, Value* word, bool is_signed, uint32_t factor,
                         const llvm::LoopInfo& loops) {
  Value* scale = hidden_from_selection(builder, builder.getInt32(factor));
  Value* wide = builder.CreateIntCast(hide_from_loops(builder, word, loops), builder.getInt64Ty(), is_signed);
  return builder.CreateMul(wide, builder.CreateIntCast(scale, wide->getType(), is_signed));
}

void regroup_addresses(llvm::ArrayRef<Use*> addresses, Variation& analyses, const Gpu& gpu) {
  if (!addresses.empty()) Regrouping(addresses[0]->get()->getContext(), analyses, gpu).run(addresses);
}

}  // namespace transom::jit::passes
