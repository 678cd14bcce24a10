// A function takes the kernarg segment, then a flag for `exit` and the thread's state if the kernel needs
// them, then its parameters, then the places for results too large to return. Everything passes through a
// slot in scratch on each side, which LLVM then turns into registers.
#include "ptx-jit/lower/calls.h"

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/lower/device_library.h"
#include "ptx-jit/lower/thread_state.h"
#include "support/text.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

constexpr uint64_t kMaxBytesInRegisters = 128;

bool passes_by_address(const ptx::Variable& formal) {
  return formal.is_unsized || formal.size > kMaxBytesInRegisters;
}

// Pointers stay whole in 64-bit words, so that they can be traced.
llvm::Type* carrier_type(llvm::LLVMContext& context, const ptx::Variable& formal) {
  if (passes_by_address(formal)) return llvm::PointerType::get(context, llvm::AMDGPUAS::PRIVATE_ADDRESS);
  const uint64_t bytes = align_up(formal.size, 4);
  const unsigned word_bytes = bytes % 8 == 0 ? 8 : 4;
  llvm::Type* word = llvm::Type::getIntNTy(context, 8 * word_bytes);
  return bytes == word_bytes ? word : llvm::ArrayType::get(word, bytes / word_bytes);
}

llvm::Value* load_carrier(Context& c, const ptx::Variable& formal, llvm::Value* slot) {
  return c.builder().CreateAlignedLoad(carrier_type(slot->getContext(), formal), slot, llvm::Align(4));
}

void store_carrier(Context& c, llvm::Value* value, llvm::Value* slot) {
  c.builder().CreateAlignedStore(value, slot, llvm::Align(4));
}

void copy_parameter(Context& c, llvm::Value* to, llvm::Value* from, uint64_t bytes) {
  c.builder().CreateMemCpy(to, llvm::Align(4), from, llvm::Align(4), bytes);
}

llvm::Value* element_address(Context& c, const ptx::Variable& formal, llvm::Value* slot, uint32_t index) {
  return c.offset(slot, index * formal.type.bytes());
}

Expr load_element(Context& c, const ptx::Variable& formal, llvm::Value* slot, uint32_t index) {
  return c.wrap(c.builder().CreateLoad(c.llvm_type(formal.type), element_address(c, formal, slot, index)));
}

uint32_t register_count(const std::vector<ptx::Variable>& formals) {
  uint32_t count = 0;
  for (const ptx::Variable& formal : formals)
    count += formal.space == Space::kRegister ? formal.vector_length : 0;
  return count;
}

size_t first_parameter(const Kernel& kernel) {
  return 1 + size_t{kernel.reach().exits_from_function} + size_t{needs_thread_state(kernel.reach())};
}

// A register is as wide as the whole formal, unless that is a vector.
ptx::Variable shape_of(const ptx::Variable& formal) {
  ptx::Variable shape = formal;
  if (formal.vector_length == 1 && formal.size > formal.type.bytes())
    shape.type = ptx::bits_type(8 * std::min<uint64_t>(formal.size, 16));
  return shape;
}

llvm::ArrayRef<ptx::Operand> elements_of(const ptx::Operand& actual) {
  return actual.kind == OperandKind::kVector ? llvm::ArrayRef(actual.parts) : llvm::ArrayRef(actual);
}

llvm::Value* slot_for(Context& c, const ptx::Operand& actual, const ptx::Variable& formal) {
  if (actual.variable() == nullptr) return c.temporary(formal.size, 16);
  if (actual.variable()->space != Space::kParameter || c.is_kernel_parameter(*actual.variable())) {
    c.invalid(actual, "must be a register, a number or a .param variable of this function");
  }
  return c.storage(*actual.variable());
}

llvm::Value* pass_argument(Context& c, const ptx::Operand& actual, const ptx::Variable& formal) {
  llvm::Value* slot = slot_for(c, actual, formal);
  if (actual.variable() == nullptr) {
    const ptx::Variable shape = shape_of(formal);
    for (const auto [index, element] : llvm::enumerate(elements_of(actual))) {
      c.builder().CreateStore(c.read(element, shape.type).ir(), element_address(c, shape, slot, index));
    }
  }
  return passes_by_address(formal) ? slot : load_carrier(c, formal, slot);
}

void call_function(Context& c, const Call& call, const ptx::Function& callee, llvm::Value* exit_flag) {
  llvm::SmallVector<llvm::Value*> arguments{c.arguments()};
  if (exit_flag != nullptr) arguments.push_back(exit_flag);
  if (c.thread_state != nullptr) arguments.push_back(c.thread_state);
  for (const auto [index, formal] : llvm::enumerate(callee.parameters)) {
    const bool is_given = index < call.arguments->size();
    arguments.push_back(is_given ? pass_argument(c, (*call.arguments)[index], formal) : c.temporary(0, 4));
  }
  const ptx::Operand discarded;
  const auto actual = [&](size_t index) -> const ptx::Operand& {
    return call.results->empty() ? discarded : (*call.results)[index];
  };
  llvm::SmallVector<llvm::Value*> slots;
  for (const auto [index, formal] : llvm::enumerate(callee.results)) {
    slots.push_back(slot_for(c, actual(index), formal));
    if (passes_by_address(formal)) arguments.push_back(slots.back());
  }

  llvm::Value* returned = c.builder().CreateCall(c.kernel().function(callee), arguments);
  unsigned field = 0;
  for (const auto [index, formal] : llvm::enumerate(callee.results)) {
    if (!passes_by_address(formal))
      store_carrier(c, c.builder().CreateExtractValue(returned, field++), slots[index]);
    if (actual(index).variable() != nullptr) continue;
    for (const auto [lane, element] : llvm::enumerate(elements_of(actual(index)))) {
      c.write(element, load_element(c, shape_of(formal), slots[index], lane));
    }
  }
}

// The function schedules the wave's lanes by itself, so they all go in together.
void call_deferred(Context& c, const Expr& address) {
  emit_collective(c.builder(), Collective::kWaveBarrier);
  const Expr table =
      generic_pointer(c, c.launch_argument(offsetof(abi::LaunchArguments, deferred_functions), 64));
  const Expr call = call_library(c, kDeferredCallPlaceholder, c.builder().getVoidTy(), {table, address});
  llvm::cast<llvm::CallInst>(call.ir())->setConvergent();
}

// Lanes may hold different pointers, so a comparison with each possible target is also the fastest way.
void call_pointer(Context& c, const Call& call, llvm::Value* exit_flag) {
  llvm::IRBuilderBase& builder = c.builder();
  const Expr address = c.read(*call.target, call.target->type.bits() == 32 ? ptx::kU32 : ptx::kU64);
  if (!c.kernel().reach().deferred.empty()) return call_deferred(c, address.resize(64));
  llvm::BasicBlock* after = c.new_block();
  llvm::BasicBlock* wild = c.new_block();
  llvm::SwitchInst* dispatch = builder.CreateSwitch(address.ir(), wild);
  for (const ptx::Function* callee : c.kernel().program().possible_targets(call)) {
    builder.SetInsertPoint(c.new_block());
    dispatch->addCase(
        llvm::cast<llvm::ConstantInt>(address.like(c.kernel().program().address_of(*callee)).ir()),
        builder.GetInsertBlock());
    call_function(c, call, *callee, exit_flag);
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(wild);
  lower_trap(c);
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

void call_by_name(Context& c, const Call& call, llvm::Value* exit_flag) {
  const ptx::Operand& name = *call.target;
  if (name.symbol == nullptr || !name.symbol->is_function) c.invalid(name, "is not a function");
  const auto& callee = static_cast<const ptx::Function&>(c.kernel().program().definition(*name.symbol));
  if (callee.is_kernel) c.invalid(name, "is a kernel");
  if (!call.suits(callee)) c.invalid(name, "has other parameters or results than this call gives it");
  if (!callee.body.empty()) return call_function(c, call, callee, exit_flag);
  if (lower_system_call(c, callee.name, call)) return;
  c.source_function().unit->fail(name.text,
                                 text("function {} is not defined in any input", ptx::quoted(name.text)),
                                 Error::Kind::kUnresolvedSymbol);
}

llvm::Function* declare_kernel(Kernel& kernel) {
  llvm::LLVMContext& context = kernel.module().getContext();
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                              {llvm::PointerType::get(context, llvm::AMDGPUAS::CONSTANT_ADDRESS)}, false);
  auto* function =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, kernel.interface().name, kernel.module());
  function->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
  function->setVisibility(llvm::Function::ProtectedVisibility);
  const uint64_t bytes =
      abi::launch_arguments_offset(kernel.interface().parameter_bytes) + sizeof(abi::LaunchArguments);
  function->addParamAttr(0, llvm::Attribute::getWithByRefType(
                                context, llvm::ArrayType::get(llvm::Type::getInt8Ty(context), bytes)));
  function->addParamAttr(0, llvm::Attribute::getWithAlignment(context, llvm::Align(16)));
  return function;
}

}  // namespace

llvm::Function* declare_function(Kernel& kernel, const ptx::Function& source) {
  if (source.is_kernel) return declare_kernel(kernel);
  llvm::LLVMContext& context = kernel.module().getContext();
  llvm::SmallVector<llvm::Type*> parameters{
      llvm::PointerType::get(context, llvm::AMDGPUAS::CONSTANT_ADDRESS)};
  parameters.resize(first_parameter(kernel),
                    llvm::PointerType::get(context, llvm::AMDGPUAS::PRIVATE_ADDRESS));
  for (const ptx::Variable& formal : source.parameters) parameters.push_back(carrier_type(context, formal));
  llvm::SmallVector<llvm::Type*> results;
  for (const ptx::Variable& formal : source.results) {
    llvm::Type* carrier = carrier_type(context, formal);
    passes_by_address(formal) ? parameters.push_back(carrier) : results.push_back(carrier);
  }
  llvm::Type* result =
      results.empty() ? llvm::Type::getVoidTy(context) : llvm::StructType::get(context, results);
  return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                llvm::Function::InternalLinkage, text("ptx.{}", source.name),
                                kernel.module());
}

llvm::Function* wrap_in_kernel(Kernel& kernel) {
  llvm::Function* wrapper = declare_kernel(kernel);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(wrapper->getContext(), "", wrapper));
  builder.CreateCall(kernel.function(kernel.entry()), {wrapper->getArg(0)});
  builder.CreateRetVoid();
  return wrapper;
}

void lower_prologue(Context& c) {
  const ptx::Function& source = c.source_function();
  size_t position = first_parameter(c.kernel());
  if (needs_thread_state(c.kernel().reach()))
    enter_thread_state(c, source.is_kernel ? nullptr : c.function().getArg(position - 1));
  if (source.is_kernel) return;
  uint32_t next_register = register_count(source.results);
  for (const ptx::Variable& formal : source.parameters) {
    llvm::Value* incoming = c.function().getArg(position++);
    if (formal.is_unsized) {
      c.place(formal, incoming);
    } else if (passes_by_address(formal)) {
      copy_parameter(c, c.storage(formal), incoming, formal.size);
    } else {
      store_carrier(c, incoming, c.storage(formal));
    }
    for (uint32_t lane = 0; formal.space == Space::kRegister && lane < formal.vector_length; ++lane) {
      c.write_register(next_register++, formal.type, load_element(c, formal, c.storage(formal), lane));
    }
  }
}

void lower_epilogue(Context& c) {
  llvm::IRBuilderBase& builder = c.builder();
  const ptx::Function& source = c.source_function();
  size_t position = first_parameter(c.kernel()) + source.parameters.size();
  uint32_t next_register = 0;
  leave_thread_state(c);
  llvm::SmallVector<llvm::Value*> returned;
  for (const ptx::Variable& formal : source.results) {
    llvm::Value* slot = c.storage(formal);
    for (uint32_t lane = 0; formal.space == Space::kRegister && lane < formal.vector_length; ++lane) {
      builder.CreateStore(c.read_register(next_register++, formal.type).ir(),
                          element_address(c, formal, slot, lane));
    }
    if (passes_by_address(formal)) {
      copy_parameter(c, c.function().getArg(position++), slot, formal.size);
    } else {
      returned.push_back(load_carrier(c, formal, slot));
    }
  }
  returned.empty() ? builder.CreateRetVoid() : builder.CreateAggregateRet(returned.data(), returned.size());
}

void lower_call(Context& c) {
  const Call call(c.instruction());
  if (call.target == nullptr) c.invalid(c.operand(0), "is not followed by a function");
  llvm::Value* exit_flag = nullptr;
  if (c.kernel().reach().exits_from_function) {
    exit_flag = c.temporary(4, 4);
    c.builder().CreateStore(c.u32(0).ir(), exit_flag);
  }
  call.target->kind == OperandKind::kRegister ? call_pointer(c, call, exit_flag)
                                              : call_by_name(c, call, exit_flag);
  if (exit_flag == nullptr) return;
  c.when(c.wrap(c.builder().CreateLoad(c.builder().getInt32Ty(), exit_flag)) != 0, [&] { lower_exit(c); });
}

// Ending the wave would end its other lanes too, so the thread returns through each of its callers.
void lower_exit(Context& c) {
  if (!c.source_function().is_kernel) c.builder().CreateStore(c.u32(1).ir(), c.function().getArg(1));
  c.jump(c.return_block());
}

// LLVM would end the block at its own trap, and so turn every check into another exit from the kernel. Those
// cost code and compile time, and the wave would reach them only after its other lanes had finished.
void lower_trap(Context& c) {
  llvm::FunctionCallee trap =
      c.kernel().module().getOrInsertFunction(kTrapPlaceholder, c.builder().getVoidTy());
  llvm::CallInst* call = c.builder().CreateCall(trap);
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::Cold);
}

Expr read_argument(Context& c, const ptx::Operand& argument, ptx::Type type) {
  if (argument.variable() == nullptr) return c.read(argument, type);
  if (argument.variable()->size < type.bytes()) c.invalid(argument, "is too small");
  return c.wrap(
      c.builder().CreateAlignedLoad(c.llvm_type(type), c.storage(*argument.variable()), llvm::Align(4)));
}

void write_result(Context& c, const ptx::Operand& result, const Expr& value) {
  if (result.variable() == nullptr) return c.write(result, value);
  if (8 * result.variable()->size < value.bits()) c.invalid(result, "is too small");
  store_carrier(c, value.ir(), c.storage(*result.variable()));
}

}  // namespace transom::jit::lower
