// Of a kernel with more shared memory than the GPU has, the start lies in LDS, and the rest in the block's
// slice of a buffer in global memory. An access that may reach either chooses by its address:
//
//   load addrspace(3) p   =>   load (p < boundary ? generic(p) : slice + p)
//
// That takes instructions and registers, so the boundary goes where few accesses need it, at worst to zero.
// None spans it, since all are still as PTX aligned them. A kernel leaves its slice's address just beyond the
// boundary, for the functions that it calls.
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/address_sum.h"
#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/ranges.h"
#include "transom/kernel_abi.h"

namespace transom::jit::passes {
namespace {

enum class Side : uint8_t { kLds, kSlice, kEither };

struct Access {
  llvm::Use* address;
  llvm::ConstantRange offsets;  // Full if the address is generic.
  bool is_in_loop;

  bool is_generic() const {
    return address->get()->getType()->getPointerAddressSpace() == llvm::AMDGPUAS::FLAT_ADDRESS;
  }
  Side side(uint32_t boundary) const {
    if (offsets.getUnsignedMax().ult(boundary)) return Side::kLds;
    return offsets.getUnsignedMin().uge(boundary) && !is_generic() ? Side::kSlice : Side::kEither;
  }
};

std::vector<Access> accesses_of(llvm::Function& function) {
  Ranges ranges(function);
  llvm::CycleInfo cycles;
  cycles.compute(function);
  std::vector<Access> accesses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::Use* address = address_use(instruction);
    if (address == nullptr) continue;
    const unsigned space = address->get()->getType()->getPointerAddressSpace();
    if (space != llvm::AMDGPUAS::FLAT_ADDRESS && space != llvm::AMDGPUAS::LOCAL_ADDRESS) continue;
    accesses.emplace_back(
        address,
        space == llvm::AMDGPUAS::LOCAL_ADDRESS ? ranges.of(*address) : llvm::ConstantRange::getFull(32),
        cycles.getCycle(instruction.getParent()) != nullptr);
  }
  return accesses;
}

uint32_t best_boundary(llvm::ArrayRef<Access> accesses, uint32_t highest) {
  constexpr std::array kCosts{0, 1, 4};  // By side.
  constexpr int kLoopWeight = 8;
  std::pair best{INT64_MAX, 0U};
  for (uint32_t boundary = 0; boundary <= highest; boundary += kSpillAlignment) {
    int64_t cost = 0;
    for (const Access& access : accesses)
      cost += kCosts.at(static_cast<size_t>(access.side(boundary))) * (access.is_in_loop ? kLoopWeight : 1);
    best = std::min(best, {cost, boundary});
  }
  return best.second;
}

// Null unless it is a plain load or store that one buffer instruction can do.
llvm::Type* buffer_type(llvm::Instruction& access) {
  if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) || access.isAtomic() || access.isVolatile())
    return nullptr;
  const unsigned bits = llvm::getLoadStoreType(&access)->getPrimitiveSizeInBits();
  if (!llvm::is_contained({8U, 16U, 32U, 64U, 128U}, bits)) return nullptr;
  llvm::Type* word = llvm::Type::getIntNTy(access.getContext(), std::min(bits, 32U));
  return bits <= 32 ? word : llvm::FixedVectorType::get(word, bits / 32);
}

class SharedSpill {
 public:
  SharedSpill(llvm::Function& function, const Gpu& gpu, uint32_t boundary)
      : builder_(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()), boundary_(boundary) {
    llvm::Value* cell = builder_.CreateIntToPtr(builder_.getInt32(boundary_),
                                                builder_.getPtrTy(llvm::AMDGPUAS::LOCAL_ADDRESS));
    const bool is_kernel = function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
    llvm::Value* origin =
        is_kernel ? find_origin().ir()
                  : builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_readfirstlane, {builder_.getInt64Ty()},
                                             {builder_.CreateLoad(builder_.getInt64Ty(), cell)});
    origin_ = builder_.CreateIntToPtr(origin, builder_.getPtrTy(llvm::AMDGPUAS::GLOBAL_ADDRESS));
    buffer_ =
        builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_make_buffer_rsrc,
                                 {builder_.getPtrTy(llvm::AMDGPUAS::BUFFER_RESOURCE), origin_->getType()},
                                 {origin_, builder_.getInt16(0), builder_.getInt64(UINT32_MAX),
                                  builder_.getInt32(gpu.raw_buffer_format)});
    if (!is_kernel) return;
    builder_.CreateStore(origin, cell);
    function.addFnAttr("amdgpu-lds-size", std::to_string(boundary + sizeof(uint64_t)));
  }

  void redirect(const Access& access) {
    const Side side = access.side(boundary_);
    if (side == Side::kLds) return;
    llvm::Use& address = *access.address;
    auto* user = llvm::cast<llvm::Instruction>(address.getUser());
    builder_.SetInsertPoint(user);
    if (auto* fill = llvm::dyn_cast<llvm::MemSetInst>(user)) {
      builder_.CreateMemSet(in_slice(address), fill->getValue(), fill->getLength(), fill->getDestAlign());
      fill->eraseFromParent();
    } else if (llvm::Type* words = side == Side::kSlice ? buffer_type(*user) : nullptr) {
      use_buffer(*user, access, words);
    } else {
      address.set(side == Side::kSlice ? in_slice(address) : on_either_side(address));
    }
  }

 private:
  // Where offset zero would lie. A dispatch has several rows only if they are whole, and likewise planes.
  Expr find_origin() {
    using abi::LaunchArguments;
    const auto argument = [&](size_t field, unsigned bits) {
      return read_launch_argument(builder_, field, bits).resize(64);
    };
    const auto index = [&](llvm::Intrinsic::ID axis) {
      return Expr(builder_, builder_.CreateIntrinsic(axis, {})).resize(64);
    };
    const Expr row =
        index(llvm::Intrinsic::amdgcn_workgroup_id_z) * argument(offsetof(LaunchArguments, grid[1]), 32) +
        index(llvm::Intrinsic::amdgcn_workgroup_id_y);
    const Expr block = row * argument(offsetof(LaunchArguments, grid[0]), 32) +
                       index(llvm::Intrinsic::amdgcn_workgroup_id_x);
    return argument(offsetof(LaunchArguments, shared_spill), 64) +
           block * argument(offsetof(LaunchArguments, shared_spill_stride), 32) - boundary_;
  }

  Expr low_half(llvm::Value* value) {
    return Expr(builder_, value->getType()->isPointerTy()
                              ? builder_.CreatePtrToInt(value, builder_.getInt32Ty())
                              : value)
        .resize(32);
  }

  llvm::Value* in_slice(llvm::Value* address) {
    return builder_.CreatePtrAdd(origin_, low_half(address).resize(64).ir());
  }

  // Like one to LDS, such an access has its address in one register, which neighbours share.
  void use_buffer(llvm::Instruction& user, const Access& access, llvm::Type* words) {
    constexpr uint32_t kImmediates = 4096;
    const AddressSum sum(*access.address);
    const auto least = static_cast<uint32_t>(access.offsets.getUnsignedMin().getZExtValue());
    Expr rest(builder_, builder_.getInt32(static_cast<uint32_t>(sum.constant) - least));
    for (llvm::Value* term : sum.terms) rest = low_half(term) + rest;
    // Frozen, as the sum of the two constants could leave a negative number in the register.
    const Expr offset = rest.with(builder_.CreateFreeze(rest.ir())) + least % kImmediates;
    llvm::SmallVector<llvm::Value*> operands{
        buffer_, offset.ir(), builder_.getInt32(least / kImmediates * kImmediates), builder_.getInt32(0)};
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&user)) {
      operands.insert(operands.begin(), builder_.CreateBitCast(store->getValueOperand(), words));
      builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_raw_ptr_buffer_store, {words}, operands);
    } else {
      user.replaceAllUsesWith(builder_.CreateBitCast(
          builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_raw_ptr_buffer_load, {words}, operands),
          user.getType()));
    }
    user.eraseFromParent();
  }

  llvm::Value* on_either_side(llvm::Value* address) {
    const Expr offset = low_half(address);
    llvm::Value* spilled = in_slice(address);
    Expr is_spilled = offset >= boundary_;
    llvm::Value* generic = address;
    if (generic->getType() == builder_.getPtrTy()) {
      is_spilled =
          is_spilled & offset.with(builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_is_shared, {generic}));
    } else {
      generic = builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_addrspacecast_nonnull,
                                         {builder_.getPtrTy(), generic->getType()}, {generic});
    }
    return builder_.CreateSelect(is_spilled.ir(), builder_.CreateAddrSpaceCast(spilled, generic->getType()),
                                 generic);
  }

  llvm::IRBuilder<> builder_;
  const uint32_t boundary_;
  llvm::Value* origin_ = nullptr;
  llvm::Value* buffer_ = nullptr;
};

}  // namespace

uint32_t spill_shared_memory(llvm::Module& module, const Gpu& gpu, bool is_partial) {
  std::vector<std::pair<llvm::Function*, std::vector<Access>>> functions;
  std::vector<Access> all;
  for (llvm::Function& function : definitions(module))
    llvm::append_range(all, functions.emplace_back(&function, accesses_of(function)).second);
  const uint32_t highest = gpu.shared_bytes - kSpillAlignment;
  const uint32_t boundary = is_partial ? highest : best_boundary(all, highest);
  for (const auto& [function, accesses] : functions) {
    SharedSpill spill(*function, gpu, boundary);
    for (const Access& access : accesses) spill.redirect(access);
  }
  return boundary;
}

}  // namespace transom::jit::passes
