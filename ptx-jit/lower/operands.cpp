#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/special_registers.h"
#include "ptx-jit/syntax/constants.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

Expr as_one_integer(const Expr& value) {
  return value.as(value.builder().getIntNTy(value.bits() * value.lanes()));
}

ptx::Constant literal_of(const ptx::Operand& operand) {
  using enum ptx::Constant::Kind;
  return {operand.kind == OperandKind::kSingle   ? kSingle
          : operand.kind == OperandKind::kDouble ? kDouble
                                                 : kSigned,
          operand.value};
}

}  // namespace

llvm::Type* Context::llvm_type(ptx::Type type) {
  llvm::Type* element = builder_.getIntNTy(type.element_bits);
  if (type.kind == ptx::Type::Kind::kFloat) {
    element = type.element_bits == 16   ? builder_.getHalfTy()
              : type.element_bits == 32 ? builder_.getFloatTy()
                                        : builder_.getDoubleTy();
  }
  return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
}

Context::Register& Context::find_register(uint32_t index, ptx::Type type) {
  Register& found = registers_[index];
  if (found.slot == nullptr) {
    found.slot = entry_.CreateAlloca(llvm_type(type), llvm::AMDGPUAS::PRIVATE_ADDRESS);
    register_slots_.push_back(found.slot);
    if (index >= kCarryRegister)
      entry_.CreateStore(llvm::Constant::getNullValue(llvm_type(type)), found.slot);
  }
  return found;
}

Expr Context::read_register(uint32_t index, ptx::Type type) {
  Register& found = find_register(index, type);
  if (found.block != builder_.GetInsertBlock()) {
    found.block = builder_.GetInsertBlock();
    found.value = builder_.CreateLoad(found.slot->getAllocatedType(), found.slot);
  }
  return wrap(found.value);
}

void Context::write_register(uint32_t index, ptx::Type type, const Expr& value) {
  Register& found = find_register(index, type);
  found.block = builder_.GetInsertBlock();
  found.value = value.as(found.slot->getAllocatedType()).ir();
  builder_.CreateStore(found.value, found.slot);
}

Expr Context::read_unadorned(const ptx::Operand& operand, ptx::Type type) {
  Expr value;
  if (operand.kind == OperandKind::kRegister) {
    if (operand.type.bits() < type.bits() || (operand.type == ptx::kPred) != (type == ptx::kPred)) {
      invalid(operand, type == ptx::kPred ? "must be a predicate" : text("must have {} bits", type.bits()));
    }
    value = read_register(operand.index, operand.type);
    if (operand.value != 0) value = as_one_integer(value) + operand.value;
  } else if (operand.is_literal()) {
    value = u64(literal_of(operand).bits_as(type)).as_signed();
  } else if (operand.kind == OperandKind::kSpecial) {
    value = read_special_register(*this, operand);
  } else if (operand.kind == OperandKind::kSymbol) {
    value = address_of(operand);
  } else {
    invalid(operand, "must be a register or a number");
  }
  if (value.bits() * value.lanes() != type.bits()) value = as_one_integer(value).resize(type.bits());
  return value.as(llvm_type(type)).as_signed(type.is_signed());
}

Expr Context::read(const ptx::Operand& operand, ptx::Type type) {
  if (operand.kind != OperandKind::kSpecial && !operand.selector.empty())
    invalid(operand, "cannot have a selector");
  if (operand.is_negated && type != ptx::kPred) invalid(operand, "cannot be negated");
  const Expr value = read_unadorned(operand, type);
  return operand.is_negated ? ~value : value;
}

uint64_t Context::immediate(size_t index) const {
  if (operand(index).kind != OperandKind::kInteger) invalid(operand(index), "must be an integer constant");
  return operand(index).value;
}

llvm::ArrayRef<ptx::Operand> Context::parts(size_t index, size_t count) const {
  const ptx::Operand& whole = operand(index);
  if (whole.kind != OperandKind::kVector && count == 1) return whole;
  if (whole.kind != OperandKind::kVector || whole.parts.size() != count) {
    invalid(whole, text("must be a vector of {}", count));
  }
  return whole.parts;
}

llvm::SmallVector<Expr> Context::sources(size_t index, ptx::Type type, size_t count) {
  llvm::SmallVector<Expr> values;
  for (const ptx::Operand& part : parts(index, count)) values.push_back(read(part, type));
  return values;
}

void Context::write(const ptx::Operand& operand, const Expr& value) {
  if (operand.kind == OperandKind::kSink) return;
  if (operand.kind != OperandKind::kRegister || operand.is_negated || operand.value != 0) {
    invalid(operand, "must be a register");
  }
  const unsigned bits = value.bits() * value.lanes();
  if (operand.type.bits() < bits || (operand.type == ptx::kPred) != (bits == 1)) {
    invalid(operand, bits == 1 ? "must be a predicate" : text("must have {} bits", bits));
  }
  const Expr extendable = value.is_float() ? value.as_unsigned() : value;
  write_register(
      operand.index, operand.type,
      bits == operand.type.bits() ? value : as_one_integer(extendable).resize(operand.type.bits()));
}

void Context::result_pair(const Expr& first, const Expr& second) {
  if (operand(0).kind != OperandKind::kPair) return result(first);
  write(operand(0).parts[0], first);
  write(operand(0).parts[1], second);
}

void Context::results(llvm::ArrayRef<Expr> values) {
  for (const auto [part, value] : llvm::zip(parts(0, values.size()), values)) write(part, value);
}

}  // namespace transom::jit::lower
