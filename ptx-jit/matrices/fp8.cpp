#include "ptx-jit/matrices/fp8.h"

namespace transom::jit::matrices {
namespace {

// Each half of `pair` has an e4m3 in its upper byte.
Expr widen_e4m3_pair(const Expr& pair) {
  llvm::IRBuilderBase& builder = pair.builder();
  // As f16 this has the same significand, and an exponent that is too small by 8.
  const Expr magnitudes = pair >> 1 & 0x3f803f80;
  const Expr nans = (magnitudes + 0x00800080) & 0x40004000;
  const Expr bits = (pair & 0x80008000) | magnitudes | nans;
  return (bits.as(llvm::FixedVectorType::get(builder.getHalfTy(), 2)) * 256.0).as(pair.type());
}

}  // namespace

Expr fp8_as_halves(const Expr& words, bool is_e5m2) {
  llvm::SmallVector<Expr> halves;
  for (unsigned index = 0; index < words.lanes(); ++index) {
    const Expr word = words.lane(index);
    // The order along k does not matter, so the odd bytes need not move.
    for (const Expr& pair : {word & 0xff00ff00, word << 8 & 0xff00ff00})
      halves.push_back(is_e5m2 ? pair : widen_e4m3_pair(pair));
  }
  return make_vector(halves);
}

Expr halved_fnuz(const Expr& words) {
  constexpr uint32_t kSigns = 0x80808080;
  const Expr magnitudes = words & ~kSigns;
  const Expr nonzero = (magnitudes + ~kSigns) & kSigns, nans = (magnitudes + 0x01010101) & kSigns;
  return (magnitudes ^ (nans - (nans >> 7))) | (words & nonzero) | nans;
}

}  // namespace transom::jit::matrices
