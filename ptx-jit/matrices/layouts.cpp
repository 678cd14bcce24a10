#include "ptx-jit/matrices/layouts.h"

#include <map>

namespace transom::jit::matrices {
namespace {

std::optional<unsigned> place_in(const Bits& bits, Bit bit) {
  const auto* found = llvm::find(bits, bit);
  return found != bits.end() ? std::optional<unsigned>(found - bits.begin()) : std::nullopt;
}

}  // namespace

Layout fragment_layout(const Wave& wave, Bits registers) {
  Layout layout{{kWord0, kWord1, kLine0, kLine1, kLine2}, std::move(registers)};
  if (wave.size() == 64) layout.lanes.push_back(kWarp);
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

Exprs change_layout(const Wave& wave, llvm::ArrayRef<Expr> words, const Layout& from, const Layout& to) {
  Exprs changed;
  for (unsigned number = 0; number < 1U << to.registers.size(); ++number) {
    const Position position(wave, to, number);
    const Expr lane = position.by_lane(from.lanes);
    changed.push_back(position.choose(from.registers, [&](unsigned source) {
      return llvm::isa<llvm::Constant>(words[source].ir())
                 ? words[source]
                 : wave.gather(words[source], lane, position.by_register(from.lanes));
    }));
  }
  return changed;
}

}  // namespace transom::jit::matrices
