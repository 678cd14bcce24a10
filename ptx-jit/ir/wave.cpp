#include "ptx-jit/ir/wave.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace transom::jit::inline ir {
namespace {

namespace intrinsic = llvm::Intrinsic;

Expr word_by_word(const Expr& value, llvm::function_ref<Expr(const Expr&)> move) {
  const Expr bits = value.as(value.builder().getIntNTy(value.bits() * value.lanes())).as_unsigned();
  Expr moved = move(bits.resize(32));
  if (bits.bits() == 64) moved = moved.resize(64) | move((bits >> 32).resize(32)).resize(64) << 32;
  return value.with(moved.as(value.type()).ir());
}

// A move within a row of 16 lanes needs no trip through LDS. Only RDNA has one for every mask.
std::optional<uint32_t> dpp_for_exchange(uint32_t flipped, unsigned wave_size) {
  constexpr uint32_t kQuadInOrder = 0b11'10'01'00, kRotateByEight = 0x128, kRowExchange = 0x160;
  if (flipped < 4) return kQuadInOrder ^ flipped * 0b01'01'01'01;
  if (flipped < 16 && wave_size == 32) return kRowExchange | flipped;
  return flipped == 8 ? std::optional(kRotateByEight) : std::nullopt;
}

}  // namespace

void create_barrier(llvm::IRBuilderBase& builder, llvm::Intrinsic::ID instruction, llvm::StringRef scope) {
  const llvm::SyncScope::ID among = builder.getContext().getOrInsertSyncScopeID(scope);
  builder.CreateFence(llvm::AtomicOrdering::Release, among);
  builder.CreateIntrinsic(instruction, {});
  builder.CreateFence(llvm::AtomicOrdering::Acquire, among);
}

void issue_together(llvm::MutableArrayRef<Expr> words) {
  if (words.size() > 1) llvm::copy(opaque_copies(words), words.begin());
}

llvm::SmallVector<Expr> opaque_copies(llvm::ArrayRef<Expr> words) {
  llvm::SmallVector<llvm::Value*> operands;
  llvm::SmallVector<llvm::Type*> types;
  std::string results;
  std::string ties;
  for (const auto [index, word] : llvm::enumerate(words)) {
    operands.push_back(word.ir());
    types.push_back(word.type());
    results += "=v,";
    ties += (index == 0 ? "" : ",") + std::to_string(index);
  }
  llvm::IRBuilderBase& builder = words[0].builder();
  llvm::Type* returned = words.size() == 1 ? types[0] : llvm::StructType::get(builder.getContext(), types);
  auto* type = llvm::FunctionType::get(returned, types, false);
  llvm::CallInst* all = builder.CreateCall(llvm::InlineAsm::get(type, "", results + ties, false), operands);
  all->setDoesNotAccessMemory();
  all->setDoesNotThrow();
  all->addFnAttr(llvm::Attribute::WillReturn);
  llvm::SmallVector<Expr> copies;
  for (const auto [index, word] : llvm::enumerate(words))
    copies.push_back(word.with(words.size() == 1 ? all : builder.CreateExtractValue(all, index)));
  return copies;
}

Expr Wave::call(intrinsic::ID id, llvm::ArrayRef<llvm::Value*> operands,
                llvm::ArrayRef<llvm::Type*> overloads) const {
  return {builder_, builder_.CreateIntrinsic(id, overloads, operands)};
}

Expr Wave::lane() const {
  Expr lane = u32(0);
  // With the halves in the usual order, LLVM takes the thread's index instead, which a borrowed lane lacks.
  if (size_ == 64) lane = call(intrinsic::amdgcn_mbcnt_hi, {builder_.getInt32(kAllLanes), lane.ir()});
  lane = call(intrinsic::amdgcn_mbcnt_lo, {builder_.getInt32(kAllLanes), lane.ir()});
  llvm::cast<llvm::CallInst>(lane.ir())->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, size_)});
  return lane;
}

Expr Wave::ballot(const Expr& condition) const {
  return call(intrinsic::amdgcn_ballot, {condition.ir()}, {builder_.getIntNTy(size_)});
}

Expr Wave::own_half(const Expr& mask) const {
  return size_ == 32 ? mask : (mask >> (lane() & 32).resize(64)).resize(32);
}

Expr Wave::read(const Expr& value, const Expr& lane_in_warp) const {
  return gather(value, size_ == 32 ? lane_in_warp : lane_in_warp | (lane() & 32));
}

Expr Wave::gather(const Expr& value, const Expr& lane, unsigned offset) const {
  const Expr address = (lane << 2) + 4 * offset;
  return word_by_word(value, [&](const Expr& word) {
    return call(intrinsic::amdgcn_ds_bpermute, {address.ir(), word.ir()});
  });
}

Expr Wave::broadcast(const Expr& value, const Expr& lane) const {
  return word_by_word(value, [&](const Expr& word) {
    // A lane that is not running may hold anything, which LLVM must not take for poison.
    return word.with(
        builder_.CreateFreeze(call(intrinsic::amdgcn_readlane, {word.ir(), lane.ir()}, {word.type()}).ir()));
  });
}

Expr Wave::exchange(const Expr& value, uint32_t flipped) const {
  if (const auto control = dpp_for_exchange(flipped, size_)) {
    constexpr uint32_t kEvery = 0xf;
    return value.with(call(intrinsic::amdgcn_update_dpp,
                           {llvm::PoisonValue::get(value.type()), value.ir(), u32(*control).ir(),
                            u32(kEvery).ir(), u32(kEvery).ir(), builder_.getTrue()},
                           {value.type()})
                          .ir());
  }
  constexpr uint32_t kKeepEveryBit = 0x1f;
  constexpr uint32_t kXorShift = 10;
  return call(intrinsic::amdgcn_ds_swizzle,
              {value.ir(), builder_.getInt32(flipped << kXorShift | kKeepEveryBit)});
}

}  // namespace transom::jit::inline ir
