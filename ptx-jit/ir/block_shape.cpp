#include "ptx-jit/ir/block_shape.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/ir/control_flow.h"

namespace transom::jit::inline ir {
namespace {

constexpr const char* kRowMultiple = "transom-row-multiple";
constexpr const char* kThreadMultiple = "transom-thread-multiple";
constexpr const char* kOneRow = "transom-one-row";
constexpr const char* kShortGrid = "transom-short-grid";

bool may_divide_signed(const llvm::Instruction& instruction) {
  return instruction.getOpcode() == llvm::Instruction::AShr ||
         instruction.getOpcode() == llvm::Instruction::SDiv;
}

}  // namespace

BlockShape::BlockShape(const llvm::Function& kernel) {
  const llvm::MDNode* required = kernel.getMetadata("reqd_work_group_size");
  if (required == nullptr) return;
  for (const auto [size, operand] : llvm::zip(sizes, required->operands())) {
    size = llvm::mdconst::extract<llvm::ConstantInt>(operand)->getZExtValue();
  }
  rule = {sizes[0], sizes[0] * sizes[1] * sizes[2], sizes[1] * sizes[2] == 1};
}

std::vector<BlockShape> BlockShape::guesses(const llvm::Function& kernel) const {
  std::vector<BlockShape> shapes{*this};
  const auto guess = [&](const BlockRule& assumed) { shapes.emplace_back(*this).rule = assumed; };
  if (is_exact()) return shapes;
  const bool has_rows = llvm::any_of(llvm::make_pointer_range(llvm::instructions(kernel)), is_row_index);
  if (!has_rows) guess({.is_one_row = true});
  guess({.row_multiple = 32, .is_one_row = !has_rows});
  if (llvm::any_of(llvm::instructions(kernel), may_divide_signed))
    guess({.row_multiple = 32, .is_one_row = !has_rows, .has_short_grid = true});
  return shapes;
}

bool is_row_index(const llvm::Value* value) {
  const llvm::Intrinsic::ID id = intrinsic_of(value);
  return id == llvm::Intrinsic::amdgcn_workitem_id_y || id == llvm::Intrinsic::amdgcn_workitem_id_z;
}

void require_block(llvm::Function& kernel, llvm::ArrayRef<uint32_t> sizes) {
  llvm::SmallVector<llvm::Metadata*> numbers;
  for (const uint32_t size : sizes)
    numbers.push_back(
        llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(kernel.getContext(), llvm::APInt(32, size))));
  kernel.setMetadata("reqd_work_group_size", llvm::MDNode::get(kernel.getContext(), numbers));
}

void rely_on(llvm::Function& kernel, const BlockShape& shape) {
  if (shape.is_exact()) return;
  const auto raise = [&](const char* name, uint32_t value) {
    if (value > kernel.getFnAttributeAsParsedInteger(name, 1)) kernel.addFnAttr(name, std::to_string(value));
  };
  raise(kRowMultiple, shape.rule.row_multiple);
  raise(kThreadMultiple, shape.rule.thread_multiple);
  if (shape.rule.is_one_row) kernel.addFnAttr(kOneRow);
  if (shape.rule.has_short_grid) kernel.addFnAttr(kShortGrid);
}

BlockRule relied_on(const llvm::Function& kernel) {
  const auto multiple = [&](const char* name) -> uint32_t {
    return kernel.getFnAttributeAsParsedInteger(name, 1);
  };
  return {multiple(kRowMultiple), multiple(kThreadMultiple), kernel.hasFnAttribute(kOneRow),
          kernel.hasFnAttribute(kShortGrid)};
}

}  // namespace transom::jit::inline ir
