// What an address is in each state space:
//   generic, global  the GPU's own 64-bit address
//   shared           an offset in LDS, or beyond it: see passes/shared_spill.cpp
//   local            an offset in scratch; so are the parameters of functions
//   const            an offset in the module's block of variables
//   param            an offset in the kernarg segment
#include <cstddef>

#include "ptx-jit/lower/context.h"
#include "support/text.h"
#include "transom/kernel_abi.h"

namespace transom::jit::lower {
namespace {

using namespace llvm::AMDGPUAS;
using abi::LaunchArguments;

Expr integer_of(llvm::IRBuilderBase& builder, llvm::Value* pointer) {
  return {builder, builder.CreatePtrToInt(pointer, builder.getInt64Ty())};
}

}  // namespace

Expr Context::launch_argument(size_t field_offset, unsigned bits) {
  llvm::Value*& value = launch_arguments_[field_offset];
  if (value == nullptr) {
    const uint32_t start = abi::launch_arguments_offset(kernel_.interface().parameter_bytes);
    llvm::Value* field =
        entry_.CreateConstInBoundsGEP1_64(entry_.getInt8Ty(), arguments(), start + field_offset);
    llvm::LoadInst* load = entry_.CreateLoad(entry_.getIntNTy(bits), field);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
    value = load;
  }
  return wrap(value);
}

llvm::Value* Context::launch_pointer(size_t field_offset, unsigned address_space) {
  return builder_.CreateIntToPtr(launch_argument(field_offset, 64).ir(), builder_.getPtrTy(address_space));
}

// Null for the spaces that the hardware has.
llvm::Value* Context::space_base(Space space) {
  if (space == Space::kConstant)
    return launch_pointer(offsetof(LaunchArguments, variables), CONSTANT_ADDRESS);
  return space == Space::kParameter && !parameters_are_local() ? arguments() : nullptr;
}

bool Context::parameters_are_local() const {
  return !source_.is_kernel && !has("param::entry") && !is("cvta") && !is("isspacep");
}

bool Context::is_kernel_parameter(const ptx::Variable& variable) const {
  const std::vector<ptx::Variable>& parameters = kernel_.entry().parameters;
  return !std::less()(&variable, parameters.data()) &&
         std::less()(&variable, parameters.data() + parameters.size());
}

llvm::Value* Context::offset(llvm::Value* pointer, const Term& bytes) {
  llvm::Value* amount = bytes.as(kernel_.module().getDataLayout().getIndexType(pointer->getType()));
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(amount);
      constant != nullptr && constant->isNullValue()) {
    return pointer;
  }
  return builder_.CreatePtrAdd(pointer, amount);
}

llvm::Value* Context::pointer(Space space, const Expr& address) {
  if (llvm::Value* base = space_base(space)) return offset(base, address.as_unsigned().resize(64));
  const unsigned address_space = space == Space::kGeneric  ? FLAT_ADDRESS
                                 : space == Space::kGlobal ? GLOBAL_ADDRESS
                                 : space == Space::kShared ? LOCAL_ADDRESS
                                                           : PRIVATE_ADDRESS;
  return builder_.CreateIntToPtr(address.ir(), builder_.getPtrTy(address_space));
}

llvm::Value* Context::temporary(uint64_t bytes, uint64_t alignment) {
  llvm::AllocaInst* slot = entry_.CreateAlloca(
      llvm::ArrayType::get(entry_.getInt32Ty(), std::max<uint64_t>((bytes + 3) / 4, 1)), PRIVATE_ADDRESS);
  slot->setAlignment(llvm::Align(std::max<uint64_t>(alignment, 4)));
  return slot;
}

llvm::Value* Context::storage(const ptx::Variable& variable) {
  constexpr uint64_t kMaxLocalBytes = 512 * 1024;  // As in CUDA.
  if (variable.size > kMaxLocalBytes) {
    variable.unit->fail(variable.name,
                        text("{} is larger than a thread's local memory", ptx::quoted(variable.name)));
  }
  llvm::Value*& slot = storage_[&variable];
  if (slot == nullptr) slot = temporary(variable.size, variable.alignment);
  return slot;
}

const ptx::Variable& Context::defined_variable(const ptx::Operand& symbol) const {
  const auto& variable = static_cast<const ptx::Variable&>(kernel_.program().definition(*symbol.symbol));
  if (variable.linkage == ptx::Linkage::kExtern && variable.space != Space::kShared) {
    source_.unit->fail(symbol.text, text("variable {} is not defined in any input", ptx::quoted(symbol.text)),
                       Error::Kind::kUnresolvedSymbol);
  }
  return variable;
}

Expr Context::address_of(const ptx::Operand& symbol) {
  Program& program = kernel_.program();
  if (symbol.symbol->is_function) {
    return u64(program.address_of(static_cast<const ptx::Function&>(program.definition(*symbol.symbol))));
  }
  const ptx::Variable& variable = defined_variable(symbol);
  Expr start;
  if (variable.space == Space::kGlobal) {
    const Location location = program.location(variable);
    const size_t block = location.block == Block::kManaged ? offsetof(LaunchArguments, managed_variables)
                                                           : offsetof(LaunchArguments, variables);
    start = integer_of(builder_, offset(launch_pointer(block, GLOBAL_ADDRESS), location.offset));
  } else if (variable.space == Space::kConstant) {
    start = u64(program.location(variable).offset);
  } else if (variable.space == Space::kShared) {
    start = variable.linkage == ptx::Linkage::kExtern ? kernel_.dynamic_shared_address(builder_).resize(64)
                                                      : u64(kernel_.reach().shared_offsets.at(&variable));
  } else if (is_kernel_parameter(variable)) {
    start = u64(kernel_.interface().parameters[&variable - kernel_.entry().parameters.data()].offset);
  } else {
    start = integer_of(builder_, storage(variable));
  }
  if (!symbol.parts.empty()) {
    const ptx::Operand& index = symbol.parts[0];
    const ptx::Type index_type =
        index.kind == OperandKind::kRegister ? ptx::bits_type(index.type.bits()) : ptx::kU64;
    start = start +
            read(index, index_type).as_signed().resize(64) * (variable.type.bytes() * variable.vector_length);
  }
  return symbol.value != 0 ? start + symbol.value : start;
}

llvm::Value* Context::address(size_t index, Space space) {
  const ptx::Operand& written = operand(index);
  const bool has_brackets = written.kind == OperandKind::kAddress && written.parts.size() == 1;
  if (!has_brackets && written.variable() == nullptr) invalid(written, "must be an address");
  const ptx::Operand& base = has_brackets ? written.parts[0] : written;
  if (base.variable() != nullptr) {
    const ptx::Variable& variable = defined_variable(base);
    const bool in_scratch = variable.space == Space::kLocal ||
                            (variable.space == Space::kParameter && !is_kernel_parameter(variable));
    if (space != Space::kGeneric && space != variable.space && (!in_scratch || space != Space::kLocal)) {
      invalid(base, "is in another state space");
    }
    if (in_scratch && base.parts.empty()) return offset(storage(variable), base.value);
    return pointer(in_scratch ? Space::kLocal : variable.space, address_of(base));
  }
  if (base.kind == OperandKind::kInteger) return pointer(space, u64(base.value));
  if (base.kind != OperandKind::kRegister || base.type.bits() < 32 || base.type.bits() > 64) {
    invalid(base, "must be a variable, a number or a register of 32 or 64 bits");
  }
  const Expr start = read_register(base.index, base.type).as(builder_.getIntNTy(base.type.bits()));
  // An offset within a space wraps at 32 bits, before it is added to the base.
  if (space_base(space) != nullptr) return pointer(space, start + base.value);
  return offset(pointer(space, start), base.value);
}

Expr Context::to_generic(Space space, const Expr& address) {
  if (space == Space::kGlobal) return address;
  llvm::Value* specific = pointer(space, address);
  if (space_base(space) != nullptr) return integer_of(builder_, specific);
  // PTX has no null in these spaces, and offset zero is an address like any other.
  return integer_of(builder_, call(intrinsic::amdgcn_addrspacecast_nonnull, {wrap(specific)},
                                   {builder_.getPtrTy(), specific->getType()})
                                  .ir());
}

Expr Context::from_generic(Space space, const Expr& generic) {
  if (space == Space::kGlobal) return generic;
  if (llvm::Value* base = space_base(space)) return generic - integer_of(builder_, base);
  // The apertures are aligned to 4 GiB, so the offset is the low half.
  return integer_of(builder_, pointer(space, generic));
}

Expr Context::is_in_space(Space space, const Expr& generic) {
  if (space == Space::kGlobal) {
    return ~(is_in_space(Space::kShared, generic) | is_in_space(Space::kLocal, generic) |
             is_in_space(Space::kConstant, generic));
  }
  if (space_base(space) == nullptr) {
    return call(space == Space::kShared ? intrinsic::amdgcn_is_shared : intrinsic::amdgcn_is_private,
                {wrap(pointer(Space::kGeneric, generic))});
  }
  const uint64_t size =
      space == Space::kConstant ? kernel_.program().constant_bytes() : kernel_.interface().parameter_bytes;
  return from_generic(space, generic) < size;
}

}  // namespace transom::jit::lower
