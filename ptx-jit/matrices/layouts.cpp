#include "ptx-jit/matrices/layouts.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <map>

namespace transom::jit::matrices {
namespace {

std::optional<unsigned> place_in(const Bits& bits, Bit bit) {
  const auto* found = llvm::find(bits, bit);
  return found != bits.end() ? std::optional<unsigned>(found - bits.begin()) : std::nullopt;
}

// In the lanes that have `lane_bit` set, exchanges the registers that differ in `register_bit`.
Exprs swap_registers(const Wave& wave, const Exprs& words, const Layout& layout, Bit lane_bit,
                     Bit register_bit) {
  const Expr swaps = Position(wave, layout, 0).by_lane({lane_bit}) != 0;
  Exprs swapped;
  for (const auto [number, word] : llvm::enumerate(words)) {
    const Expr& other = words[number ^ 1U << place_in(layout.registers, register_bit).value_or(0)];
    swapped.push_back(other.ir() == word.ir() ? word : select(swaps, other, word));
  }
  return swapped;
}

// Trades a bit of the register's number with bit 3 of the lane's, in moves between the halves of 16 lanes.
Exprs trade_with_half_rows(const Exprs& words, unsigned register_bit) {
  constexpr uint32_t kRotateByEight = 0x128;
  constexpr uint32_t kEveryRow = 0xf;
  Exprs traded;
  for (const auto [number, word] : llvm::enumerate(words)) {
    llvm::IRBuilderBase& builder = word.builder();
    const uint32_t moved_quads = (number >> register_bit & 1) != 0 ? 0b0011 : 0b1100;
    traded.push_back(word.with(builder.CreateIntrinsic(
        llvm::Intrinsic::amdgcn_update_dpp, {word.type()},
        {word.ir(), words[number ^ 1U << register_bit].ir(), builder.getInt32(kRotateByEight),
         builder.getInt32(kEveryRow), builder.getInt32(moved_quads), builder.getFalse()})));
  }
  return traded;
}

Bits common_bits(Bits bits, const Bits& others) {
  llvm::erase_if(bits, [&](Bit bit) { return !llvm::is_contained(others, bit); });
  return bits;
}

// Lanes that repeat others can as well offer half of the registers, which saves half of the gathers.
Exprs change_from_halves(const Wave& wave, llvm::ArrayRef<Expr> words, const Layout& from, const Layout& to,
                         Bit bit) {
  Layout halved = from;
  halved.lanes.back() = bit;
  llvm::erase(halved.registers, bit);
  Exprs offered;
  for (unsigned number = 0; number < words.size() / 2; ++number)
    offered.push_back(
        Position(wave, halved, number).choose(from.registers, [&](unsigned held) { return words[held]; }));
  return change_layout(wave, offered, halved, to);
}

}  // namespace

Layout fragment_layout(const Wave& wave, Bits registers) {
  return in_every_warp(wave, {{kWord0, kWord1, kLine0, kLine1, kLine2}, std::move(registers)});
}

Layout in_every_warp(const Wave& wave, Layout layout) {
  if (wave.size() == 64) layout.lanes.push_back(wave.warps() == 2 ? kWarp : kRepeat);
  return layout;
}

Position::Position(const Wave& wave, const Layout& layout, unsigned register_number)
    : wave_(wave), layout_(layout), register_number_(register_number) {}

unsigned Position::by_register(const Bits& bits) const {
  unsigned number = 0;
  for (const auto [index, bit] : llvm::enumerate(bits)) {
    if (const auto place = place_in(layout_.registers, bit))
      number |= (register_number_ >> *place & 1) << index;
  }
  return number;
}

Expr Position::by_lane(const Bits& bits) const {
  // Bits that move by the same distance move together.
  std::map<int, uint32_t> masks;
  for (const auto [index, bit] : llvm::enumerate(bits)) {
    if (const auto place = place_in(layout_.lanes, bit))
      masks[static_cast<int>(index - *place)] |= 1U << index;
  }
  Expr number = wave_.u32(0);
  for (const auto [distance, mask] : masks) {
    number = number | ((distance < 0 ? wave_.lane() >> -distance : wave_.lane() << distance) & mask);
  }
  return number;
}

Expr Position::choose(llvm::ArrayRef<Bit> bits, llvm::function_ref<Expr(unsigned)> choice,
                      unsigned known) const {
  if (bits.empty()) return choice(known);
  const auto with = [&](unsigned bit) { return choose(bits.drop_back(), choice, 2 * known + bit); };
  if (!place_in(layout_.lanes, bits.back())) return with(by_register({bits.back()}));
  const Expr if_clear = with(0);
  const Expr if_set = with(1);
  return if_set.ir() == if_clear.ir() ? if_set : select(by_lane({bits.back()}) != 0, if_set, if_clear);
}

// A gather reads the same register in every lane. If only the lanes' bits are permuted, one gather makes each
// new register. If a bit moves from the register's number to the lane's, lanes want different registers,
// which takes a gather from each and a select. But if another bit moves the other way, as in transposing
//
//   lane 0: a b          a b                a c            a c
//   lane 1: c d   swap   d c   gather by    d b    swap    b d
//                              lane ^ reg
//
// then the odd lanes swap the two registers before and after, and one gather for each register is enough
// again.
Exprs change_layout(const Wave& wave, llvm::ArrayRef<Expr> words, const Layout& from, const Layout& to) {
  const Bits into_lanes = common_bits(to.lanes, from.registers);
  const Bits into_registers = common_bits(from.lanes, to.registers);
  if (from.lanes.back() == kRepeat && into_lanes.size() > into_registers.size())
    return change_from_halves(wave, words, from, to, into_lanes.back());
  // Waves of 32 lanes swap two registers in one dual-issue instruction, which is cheaper still.
  if (wave.size() == 64 && !into_lanes.empty() && into_registers == Bits{from.lanes[3]} &&
      words[0].bits() == 32) {
    const unsigned register_bit = place_in(from.registers, into_lanes[0]).value_or(0);
    Layout traded = from;
    std::swap(traded.lanes[3], traded.registers[register_bit]);
    return change_layout(wave, trade_with_half_rows(Exprs(words), register_bit), traded, to);
  }
  Exprs offered(words);
  Layout source = from;
  unsigned traded_lanes = 0;
  for (const auto [rising, falling] : llvm::zip(into_lanes, into_registers)) {
    offered = swap_registers(wave, offered, from, falling, rising);
    traded_lanes |= 1U << place_in(from.lanes, falling).value_or(0);
    std::swap(*llvm::find(source.lanes, falling), *llvm::find(source.registers, rising));
  }
  Exprs changed;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    const Position position(wave, to, number);
    const unsigned step = position.by_register(from.lanes);
    const Expr lane = position.by_lane(source.lanes) ^ (step & traded_lanes);
    changed.push_back(position.choose(source.registers, [&](unsigned held) {
      return llvm::isa<llvm::Constant>(offered[held].ir())
                 ? offered[held]
                 : wave.gather(offered[held], lane, step & ~traded_lanes);
    }));
  }
  if (llvm::none_of(changed, [](const Expr& word) { return llvm::isa<llvm::Constant>(word.ir()); }))
    issue_together(changed);
  for (const auto [rising, falling] : llvm::zip(into_lanes, into_registers)) {
    changed = swap_registers(wave, changed, to, rising, falling);
  }
  return changed;
}

}  // namespace transom::jit::matrices
