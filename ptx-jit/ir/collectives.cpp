#include "ptx-jit/ir/collectives.h"

#include <llvm/IR/Module.h>

namespace transom::jit::inline ir {
namespace {

using enum Collective;

constexpr llvm::StringLiteral kCollectivePrefix = "transom.collective.";
// In the order of Collective.
constexpr llvm::StringLiteral kCollectiveNames[] = {"shuffle.up",    "shuffle.down", "shuffle.butterfly",
                                                    "shuffle.index", "ballot",       "match32",
                                                    "match64",       "add",          "smin",
                                                    "umin",          "smax",         "umax",
                                                    "and",           "or",           "xor",
                                                    "warp_barrier",  "converge",     "block_barrier",
                                                    "block_count",   "wave_barrier", "active_mask"};
static_assert(std::size(kCollectiveNames) == static_cast<size_t>(kActiveMask) + 1);

}  // namespace

Expr emit_collective(llvm::IRBuilderBase& builder, Collective kind, llvm::ArrayRef<Expr> operands) {
  llvm::SmallVector<llvm::Value*, 4> values;
  llvm::SmallVector<llvm::Type*, 4> types;
  for (const Expr& operand : operands) {
    values.push_back(operand.ir());
    types.push_back(operand.type());
  }
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  const std::string name = (kCollectivePrefix + kCollectiveNames[static_cast<size_t>(kind)]).str();
  llvm::Function* callee = module.getFunction(name);
  if (callee == nullptr) {
    callee = llvm::Function::Create(llvm::FunctionType::get(builder.getInt32Ty(), types, false),
                                    llvm::Function::ExternalLinkage, name, module);
    callee->setConvergent();
    callee->setDoesNotThrow();
    callee->setWillReturn();
    // Still a side effect, so that LLVM neither merges nor drops a call that other threads wait for.
    if (kind != kWarpBarrier && !spans_block(kind)) callee->setOnlyAccessesInaccessibleMemory();
  }
  return {builder, builder.CreateCall(callee, values)};
}

std::optional<Collective> collective_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || callee->isIntrinsic()) return std::nullopt;
  llvm::StringRef name = callee->getName();
  if (!name.consume_front(kCollectivePrefix)) return std::nullopt;
  const auto* found = llvm::find(kCollectiveNames, name);
  if (found == std::end(kCollectiveNames)) return std::nullopt;
  return static_cast<Collective>(found - kCollectiveNames);
}

ShuffleSource::ShuffleSource(Collective kind, const Expr& lane_in_warp, const Expr& b, const Expr& c) {
  const Expr own = lane_in_warp.as_signed();
  const Expr step = b & 31;
  const Expr segment = c >> 8 & 31;
  const Expr first = own & segment;
  const Expr bound = first | (c & 31 & ~segment);
  lane = kind == kShuffleUp          ? own - step
         : kind == kShuffleDown      ? own + step
         : kind == kShuffleButterfly ? own ^ step
                                     : first | (step & ~segment);
  is_in_range = kind == kShuffleUp ? lane >= bound : lane <= bound;
}

}  // namespace transom::jit::inline ir
