// Gives a lane what another lane has, where possible without an exchange: it works out the other's value from
// the other's thread index. Constants are kept apart, so that many addresses come to share a register.
//
//   gather(base + threadIdx.x % 4 * 144, lane & ~3 | 2)   =>   base + 288
#pragma once
#include <llvm/Support/KnownBits.h>

#include <map>

#include "ptx-jit/ir/address_sum.h"
#include "ptx-jit/matrices/layouts.h"
#include "ptx-jit/matrices/sites.h"

namespace transom::jit::matrices {

// The lane whose number is made of some bits of the index that this one has in a layout, and a constant.
struct OtherLane {
  OtherLane(const Wave& wave, const Layout& layout, unsigned register_number, Bits wanted,
            unsigned offset = 0)
      : own(layout.lanes),
        bits(std::move(wanted)),
        constant(Position(wave, layout, register_number).by_register(bits) + offset) {}
  bool operator<(const OtherLane& other) const {
    return std::tie(constant, bits, own) < std::tie(other.constant, other.bits, other.own);
  }

  Bits own, bits;
  unsigned constant;
};

// A sum.
struct Split {
  llvm::Value* variable = nullptr;
  llvm::KnownBits bits;  // Of that.
  uint32_t constant = 0;
};

// The code goes at the builder's place, or before the loops round it.
class OtherLanes {
 public:
  OtherLanes(const Wave& wave, const Sites& sites) : wave_(wave), sites_(sites) {}

  bool needs_no_exchange(const llvm::Value* value, const BasicBlock* user, int depth = 0) const;
  Expr value_in(const OtherLane& lane, llvm::Value* value);
  Split address_in(const OtherLane& lane, const AddressSum& address, const Expr& offset);

  // From shared memory. Each lane's position chooses among the addresses, by some bits of its index.
  Expr load(llvm::Type* type, llvm::Align alignment, const Position& position, const Bits& choice,
            llvm::function_ref<Split(unsigned)> address) const;

 private:
  Split split_in(const OtherLane& lane, llvm::Value* value, int depth = 0);
  Split recompute(const llvm::Instruction& instruction, llvm::ArrayRef<Split> operands) const;
  Split sum_of(const Split& left, const Split& right) const;
  Split difference_of_bits(Split left, Split right) const;
  llvm::Value* joined(const Split& split) const;

  const Wave& wave_;
  const Sites& sites_;
  std::map<std::tuple<llvm::Value*, llvm::Instruction*, OtherLane>, Split> known_;
};

}  // namespace transom::jit::matrices
