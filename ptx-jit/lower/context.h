// What the lowering of an instruction works with: its operands, and the function around it.
#pragma once
#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/expr.h"
#include "ptx-jit/lower/kernel.h"

namespace transom::jit::lower {

using ptx::Space;
using OperandKind = ptx::Operand::Kind;
namespace intrinsic = llvm::Intrinsic;

class Context {
 public:
  Context(Kernel& kernel, const ptx::Function& source);
  // Leaves the function in SSA form.
  void lower_body();

  Kernel& kernel() const { return kernel_; }
  const Gpu& gpu() const { return kernel_.gpu(); }
  llvm::IRBuilderBase& builder() { return builder_; }
  const ptx::Function& source_function() const { return source_; }
  const ptx::Body& body() const { return body_; }
  llvm::Function& function() const { return function_; }

  // The instruction being lowered. Its guard has been dealt with.
  const ptx::Instruction& instruction() const { return *instruction_; }
  const Operation& operation() const { return *operation_; }
  bool is(std::string_view name) const { return operation_->name == name; }
  bool has(std::string_view modifier) const { return operation_->has(modifier); }
  ptx::Type type(size_t index = 0) const { return operation_->types.at(index); }
  size_t operand_count() const { return instruction_->operands.size(); }
  const ptx::Operand& operand(size_t index) const;

  [[noreturn]] void invalid(const ptx::Operand& operand, const std::string& message) const;
  [[noreturn]] void unsupported(const std::string& what) const;

  // Operands (operands.cpp). Packed types are vectors, and bf16, tf32 and fp8 are their bits.
  llvm::Type* llvm_type(ptx::Type type);
  Expr source(size_t index) { return read(operand(index), type()); }
  Expr source(size_t index, ptx::Type type) { return read(operand(index), type); }
  Expr read(const ptx::Operand& operand, ptx::Type type);
  // For the video instructions, which give selectors and `-` their meaning.
  Expr read_unadorned(const ptx::Operand& operand, ptx::Type type);
  uint64_t immediate(size_t index) const;
  // The parts of `{a, b}`. A single one needs no braces.
  llvm::ArrayRef<ptx::Operand> parts(size_t index, size_t count) const;
  llvm::SmallVector<Expr> sources(size_t index, ptx::Type type, size_t count);
  // A wider register gets the value extended by its signedness.
  void write(const ptx::Operand& operand, const Expr& value);
  void result(const Expr& value) { write(operand(0), value); }
  // For `d|p`, where the second is optional.
  void result_pair(const Expr& first, const Expr& second);
  void results(llvm::ArrayRef<Expr> values);
  Expr read_register(uint32_t index, ptx::Type type);
  void write_register(uint32_t index, ptx::Type type, const Expr& value);
  // State that PTX gives a function beside its registers.
  static constexpr uint32_t kCarryRegister = 1U << 30;
  static constexpr uint32_t kStackRegister = kCarryRegister + 1;  // The top of the `alloca` stack on entry.
  llvm::Value* thread_state = nullptr;                            // See thread_state.h.

  // Addresses (addresses.cpp). Registers hold them as integers, each in its own state space.
  llvm::Value* address(size_t index) { return address(index, operation_->space); }
  llvm::Value* address(size_t index, Space space);
  llvm::Value* pointer(Space space, const Expr& address);
  llvm::Value* offset(llvm::Value* pointer, const Term& bytes);
  Expr address_of(const ptx::Operand& symbol);
  Expr to_generic(Space space, const Expr& address);
  Expr from_generic(Space space, const Expr& generic);
  Expr is_in_space(Space space, const Expr& generic);
  // Of a .local variable, or of a .param variable that is not a kernel's.
  llvm::Value* storage(const ptx::Variable& variable);
  void place(const ptx::Variable& variable, llvm::Value* storage) { storage_[&variable] = storage; }
  bool is_kernel_parameter(const ptx::Variable& variable) const;
  llvm::Value* temporary(uint64_t bytes, uint64_t alignment);
  // A field of abi::LaunchArguments.
  Expr launch_argument(size_t field_offset, unsigned bits);
  // The kernarg segment, which every function takes first.
  llvm::Value* arguments() const { return function_.getArg(0); }

  // Building blocks.
  Expr wrap(llvm::Value* value) { return {builder_, value}; }
  Expr u32(uint32_t value) { return wrap(builder_.getInt32(value)); }
  Expr u64(uint64_t value) { return wrap(builder_.getInt64(value)); }
  Expr truth(bool value) { return wrap(builder_.getInt1(value)); }
  Expr call(intrinsic::ID id, llvm::ArrayRef<Expr> arguments = {},
            llvm::ArrayRef<llvm::Type*> overloads = {});
  llvm::BasicBlock* new_block();
  llvm::BasicBlock* label_block(uint32_t label, const ptx::Operand& user);
  // Ends the block with a jump. What follows is unreachable until the next label.
  void jump(llvm::BasicBlock* target);
  llvm::BasicBlock* return_block() const { return return_block_; }
  void when(const Expr& condition, llvm::function_ref<void()> then);
  // `then` runs only where the condition holds.
  Expr choose(const Expr& condition, llvm::function_ref<Expr()> then, const Expr& otherwise);
  // Runs `body` for the 32-bit offsets 0, step, ... below `end`.
  void repeat(const Expr& end, uint32_t step, llvm::function_ref<void(const Expr&)> body);

  // Any single-precision arithmetic emitted for an instruction without .ftz makes the kernel keep subnormals,
  // unless its lowering first says here that the result is the same in either mode.
  void ignore_subnormals() { subnormals_matter_ = false; }

 private:
  struct Register {
    llvm::AllocaInst* slot = nullptr;
    llvm::BasicBlock* block = nullptr;  // Within which it is known to hold `value`.
    llvm::Value* value = nullptr;
  };

  void lower_instruction(const ptx::Instruction& instruction);
  void note_emitted(const llvm::Instruction& emitted);
  void promote_registers();
  Register& find_register(uint32_t index, ptx::Type type);
  const ptx::Variable& defined_variable(const ptx::Operand& symbol) const;
  bool parameters_are_local() const;
  llvm::Value* launch_pointer(size_t field_offset, unsigned address_space);
  llvm::Value* space_base(Space space);

  Kernel& kernel_;
  const ptx::Function& source_;
  const ptx::Body& body_;
  llvm::Function& function_;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> builder_;
  llvm::IRBuilder<> entry_;  // For what the whole function shares.
  llvm::BasicBlock* return_block_ = nullptr;

  const ptx::Instruction* instruction_ = nullptr;
  const Operation* operation_ = nullptr;
  bool subnormals_matter_ = false;

  llvm::DenseMap<uint32_t, Register> registers_;
  std::vector<llvm::AllocaInst*> register_slots_;
  llvm::DenseMap<uint32_t, llvm::BasicBlock*> blocks_;  // By the index of their first instruction.
  llvm::DenseMap<const ptx::Variable*, llvm::Value*> storage_;
  llvm::DenseMap<size_t, llvm::Value*> launch_arguments_;
};

}  // namespace transom::jit::lower
