#include "ptx-jit/lower/context.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "ptx-jit/lower/barriers.h"
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/nans.h"
#include "ptx-jit/lower/source_lines.h"
#include "support/text.h"

namespace transom::jit::lower {

Context::Context(Kernel& kernel, const ptx::Function& source)
    : kernel_(kernel),
      source_(source),
      body_(kernel.program().body(source)),
      function_(*kernel.function(source)),
      builder_(
          function_.getContext(), llvm::ConstantFolder(),
          llvm::IRBuilderCallbackInserter([this](llvm::Instruction* emitted) { note_emitted(*emitted); })),
      entry_(function_.getContext()) {}

void Context::lower_body() {
  entry_.SetInsertPoint(new_block());
  builder_.SetInsertPoint(new_block());
  entry_.SetInsertPoint(entry_.CreateBr(builder_.GetInsertBlock()));
  return_block_ = new_block();
  for (const ptx::Label& label : body_.labels) {
    if (label.kind == ptx::Label::Kind::kCode && !blocks_.contains(label.instruction)) {
      blocks_[label.instruction] = new_block();
    }
  }

  const auto fall_into = [&](llvm::BasicBlock* block) {
    builder_.CreateBr(block);
    block->moveAfter(builder_.GetInsertBlock());
    builder_.SetInsertPoint(block);
  };
  const SourceLines lines(*builder_.GetInsertBlock()->getParent(), source_);
  builder_.SetCurrentDebugLocation(lines.at(source_.body));
  if (source_.is_kernel) start_barriers(*this);
  lower_prologue(*this);
  for (uint32_t index = 0; index <= body_.instructions.size(); ++index) {
    if (llvm::BasicBlock* block = blocks_.lookup(index)) fall_into(block);
    if (index == body_.instructions.size()) break;
    builder_.SetCurrentDebugLocation(lines.at(body_.instructions[index].opcode));
    lower_instruction(body_.instructions[index]);
  }
  fall_into(return_block_);
  if (source_.is_kernel) leave_barriers(*this);
  lower_epilogue(*this);
  promote_registers();
}

void Context::lower_instruction(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  // Code for a feature that the device does not advertise is rightly never reached.
  if (instruction.opcode.starts_with("multimem.")) {
    operation_ = &kernel_.operation(*source_.unit, "trap");
    return when(instruction.guard ? read(*instruction.guard, ptx::kPred) : truth(true),
                [&] { lower_fault(*this, abi::Fault::kMultimem); });
  }
  operation_ = &kernel_.operation(*source_.unit, instruction.opcode);
  const Row& row = *operation_->row;
  if (operand_count() < row.min_operands || operand_count() > row.max_operands) {
    source_.unit->fail(instruction.opcode,
                       text("{} takes the operands '{}', but has {}", ptx::quoted(instruction.opcode),
                            row.form->operands, operand_count()));
  }
  subnormals_matter_ = !has("ftz");
  if (!instruction.guard) return row.form->lower(*this);

  const Expr guard = read(*instruction.guard, ptx::kPred);
  if (is("bra")) {
    llvm::BasicBlock* next = new_block();
    builder_.CreateCondBr(guard.ir(), label_block(operand(0).index, operand(0)), next);
    builder_.SetInsertPoint(next);
  } else {
    when(guard, [&] { row.form->lower(*this); });
  }
}

void Context::note_emitted(const llvm::Instruction& emitted) {
  if (!subnormals_matter_) return;
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&emitted)) {
    const intrinsic::ID id = call->getIntrinsicID();
    if (id == intrinsic::fabs || id == intrinsic::copysign || id == intrinsic::is_fpclass ||
        is_nan_mark(*call))
      return;
  } else if (!llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::FPExtInst, llvm::FPTruncInst>(emitted)) {
    return;
  }
  const auto is_single = [](const llvm::Value* value) {
    return value->getType()->getScalarType()->isFloatTy();
  };
  if (is_single(&emitted) || llvm::any_of(emitted.operands(), is_single)) kernel_.keep_subnormals();
}

void Context::promote_registers() {
  llvm::EliminateUnreachableBlocks(function_);
  llvm::DominatorTree dominators(function_);
  llvm::PromoteMemToReg(register_slots_, dominators);
}

const ptx::Operand& Context::operand(size_t index) const {
  if (index >= operand_count()) {
    source_.unit->fail(instruction_->opcode, text("{} lacks an operand", ptx::quoted(instruction_->opcode)));
  }
  return instruction_->operands[index];
}

void Context::invalid(const ptx::Operand& operand, const std::string& message) const {
  source_.unit->fail(operand.text, text("operand {} of {} {}", ptx::quoted(operand.text),
                                        ptx::quoted(instruction_->opcode), message));
}

void Context::unsupported(const std::string& what) const {
  source_.unit->fail(instruction_->opcode,
                     text("{} is not supported, in {}", what, ptx::quoted(instruction_->opcode)),
                     Error::Kind::kUnsupported);
}

Expr Context::call(intrinsic::ID id, llvm::ArrayRef<Expr> arguments, llvm::ArrayRef<llvm::Type*> overloads) {
  llvm::SmallVector<llvm::Value*, 6> values;
  for (const Expr& argument : arguments) values.push_back(argument.ir());
  return wrap(builder_.CreateIntrinsic(id, overloads, values));
}

// Blocks stay in the order of the text, which is the best layout that we know of.
llvm::BasicBlock* Context::new_block() {
  llvm::BasicBlock* current = builder_.GetInsertBlock();
  return llvm::BasicBlock::Create(function_.getContext(), "", &function_,
                                  current != nullptr ? current->getNextNode() : nullptr);
}

llvm::BasicBlock* Context::label_block(uint32_t label, const ptx::Operand& user) {
  if (user.kind != OperandKind::kLabel || body_.labels[label].kind != ptx::Label::Kind::kCode) {
    invalid(user, "is not a place to branch to");
  }
  return blocks_.lookup(body_.labels[label].instruction);
}

void Context::jump(llvm::BasicBlock* target) {
  builder_.CreateBr(target);
  builder_.SetInsertPoint(new_block());
}

void Context::when(const Expr& condition, llvm::function_ref<void()> then) {
  llvm::BasicBlock* after = new_block();
  llvm::BasicBlock* taken = new_block();
  builder_.CreateCondBr(condition.ir(), taken, after);
  builder_.SetInsertPoint(taken);
  then();
  builder_.CreateBr(after);
  builder_.SetInsertPoint(after);
}

Expr Context::choose(const Expr& condition, llvm::function_ref<Expr()> then, const Expr& otherwise) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* taken = nullptr;
  Expr value;
  when(condition, [&] {
    value = then();
    taken = builder_.GetInsertBlock();
  });
  llvm::PHINode* merged = builder_.CreatePHI(value.type(), 2);
  merged->addIncoming(value.ir(), taken);
  merged->addIncoming(otherwise.ir(), before);
  return value.with(merged);
}

void Context::repeat(const Expr& end, uint32_t step, llvm::function_ref<void(const Expr&)> body) {
  llvm::BasicBlock* before = builder_.GetInsertBlock();
  llvm::BasicBlock* after = new_block();
  llvm::BasicBlock* loop = new_block();
  builder_.CreateCondBr((end != 0).ir(), loop, after);
  builder_.SetInsertPoint(loop);
  llvm::PHINode* position = builder_.CreatePHI(builder_.getInt32Ty(), 2);
  position->addIncoming(builder_.getInt32(0), before);
  body(wrap(position));
  const Expr next = wrap(position) + step;
  position->addIncoming(next.ir(), builder_.GetInsertBlock());
  builder_.CreateCondBr((next < end).ir(), loop, after);
  builder_.SetInsertPoint(after);
}

}  // namespace transom::jit::lower
