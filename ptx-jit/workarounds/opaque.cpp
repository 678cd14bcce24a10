#include "ptx-jit/workarounds/opaque.h"

#include <llvm/IR/InstIterator.h>

#include "ptx-jit/ir/divergence.h"
#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/ir/wave.h"

namespace transom::jit::workarounds {
namespace {

// A uniform value stays so.
Expr opaque(const Expr& value, bool is_uniform) {
  llvm::IRBuilderBase& builder = value.builder();
  const unsigned bits = value.bits() * value.lanes();
  if (bits > 32) {
    const Expr parts =
        bits % 32 == 0 ? value.as(llvm::FixedVectorType::get(builder.getInt32Ty(), bits / 32)) : value;
    if (parts.lanes() == 1) return opaque(value.resize(llvm::alignTo(bits, 32)), is_uniform).resize(bits);
    return for_each_lane({parts}, [&](llvm::ArrayRef<Expr> part) { return opaque(part[0], is_uniform); })
        .as(value.type());
  }
  const Expr word = value.as(builder.getIntNTy(bits)).as_unsigned().resize(32);
  auto* constant = llvm::dyn_cast<llvm::Constant>(word.ir());
  const Expr copy = constant != nullptr ? word.with(hidden(builder, constant))
                    : is_uniform        ? word.with(hidden_from_selection(builder, word.ir()))
                                        : opaque_copies({word})[0];
  return copy.resize(bits).as(value.type());
}

// Extensions stay in sight, as they decide how wide the arithmetic is.
Expr opaque_within(const Expr& value, bool is_uniform) {
  auto* extension = llvm::dyn_cast<llvm::CastInst>(value.ir());
  if (!llvm::isa_and_nonnull<llvm::ZExtInst, llvm::SExtInst>(extension) ||
      !extension->getSrcTy()->isIntegerTy(32))
    return opaque(value, is_uniform);
  return value.with(value.builder().CreateCast(
      extension->getOpcode(), opaque(value.with(extension->getOperand(0)), is_uniform).ir(), value.type()));
}

}  // namespace

void hide_operands(llvm::Function& function, const Target& target, llvm::ArrayRef<FoldRule> rules) {
  Uses uses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const FoldRule rule : rules) rule(instruction, uses);
  }
  if (uses.empty()) return;
  const Divergence analyses(function, target);
  for (llvm::Use* use : uses) {
    llvm::IRBuilder<> builder(llvm::cast<llvm::Instruction>(use->getUser()));
    use->set(opaque_within({builder, use->get()}, !analyses.lanes.isDivergentUse(*use)).ir());
  }
}

}  // namespace transom::jit::workarounds
