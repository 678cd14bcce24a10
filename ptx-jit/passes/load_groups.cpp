// An Instinct's first cache has a few lines for each wave. So where an unrolled loop reads several fields of
// structures in several arrays, each array's loads go together, before the others' push their lines out:
//
//   x[i].a; y[i].a; x[i].b; y[i].b   =>   x[i].a; x[i].b; y[i].a; y[i].b
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/CFG.h>

#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/origins.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;

// More lines than that would not stay in the cache anyway.
constexpr unsigned kMaxWords = 24;

void group_in(llvm::BasicBlock& loop, const Origins& origins) {
  llvm::MapVector<uint32_t, llvm::SmallVector<llvm::LoadInst*>> arrays;
  llvm::SetVector<Instruction*> operands;
  Instruction* first = nullptr;
  unsigned words = 0;
  for (Instruction& instruction : loop) {
    if (instruction.mayHaveSideEffects()) return;
    if (!is_global_load(instruction)) continue;
    if (first == nullptr) first = &instruction;
    const std::optional<uint32_t> origin = origins.of(instruction.getOperand(0));
    if (!origin || !collect_operands(instruction.getOperand(0), *first, operands)) return;
    arrays[*origin].push_back(llvm::cast<llvm::LoadInst>(&instruction));
    words += llvm::divideCeil(loop.getDataLayout().getTypeStoreSize(instruction.getType()), 4);
  }
  const auto has_fields = [](const auto& array) {
    return !llvm::all_equal(
        llvm::map_range(array.second, [](llvm::LoadInst* load) { return load->getType(); }));
  };
  if (arrays.size() < 2 || words > kMaxWords || llvm::none_of(arrays, has_fields)) return;

  for (Instruction* operand : operands) operand->moveBefore(first->getIterator());
  constexpr unsigned kLetsArithmeticPass = 0x7;
  llvm::IRBuilder<> builder(first);
  const auto barrier = [&](unsigned passing) {
    return builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {}, {builder.getInt32(passing)});
  };
  // Or else LLVM would use each value before it loads the next.
  Instruction* end = barrier(0);
  builder.SetInsertPoint(end);
  for (const auto& [origin, loads] : arrays) {
    for (llvm::LoadInst* load : loads) {
      barrier(kLetsArithmeticPass);
      load->moveBefore(end->getIterator());
    }
  }
}

}  // namespace

void group_loads(llvm::Function& kernel) {
  const Origins origins(kernel);
  for (llvm::BasicBlock& block : kernel) {
    if (llvm::is_contained(llvm::successors(&block), &block)) group_in(block, origins);
  }
}

}  // namespace transom::jit::passes
