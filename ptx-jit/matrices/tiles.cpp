// A lane's words lie at addresses that other lanes hold. So that no address need be exchanged in a loop, each
// is taken apart into a sum, whose terms mostly stay the same in every round or are the same in every lane.
//
//   read(base + k + row, lane)   =>   read(base + row, lane) + k      the first term is exchanged before the
//   loop
#include "ptx-jit/matrices/tiles.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/address_sum.h"
#include "ptx-jit/ir/module.h"

namespace transom::jit::matrices {
namespace {

using llvm::Instruction;

constexpr unsigned kNever = UINT_MAX;

// Such addresses do not differ by constants, so each row's would take a register of its own.
bool is_swizzled(const llvm::Value* term, int depth = 0) {
  constexpr int kMaxDepth = 6;
  const auto* operation = llvm::dyn_cast<Instruction>(term);
  if (operation == nullptr || depth > kMaxDepth || !(operation->isCast() || operation->isBinaryOp()))
    return false;
  return operation->getOpcode() == Instruction::Xor ||
         llvm::any_of(operation->operands(),
                      [&](const llvm::Value* part) { return is_swizzled(part, depth + 1); });
}

class TileLoader {
 public:
  TileLoader(const Wave& wave, const Sites& sites, llvm::ArrayRef<llvm::Value*> words, const Bits& registers,
             const Layout& layout)
      : wave_(wave),
        builder_(wave.builder()),
        sites_(sites),
        registers_(registers),
        layout_(layout),
        site_(last_of_tiles(sites, words)) {
    for (const llvm::Value* word : words) {
      if (const auto tile = tile_of(*word)) sums_.emplace_back(tiles_.emplace_back(*tile).pointer);
    }
    address_bits_ = site_->getDataLayout().getPointerTypeSizeInBits(sums_[0].type);
  }

  Exprs load(OtherLanes& lanes) {
    const Tile& tile = tiles_[0];
    const auto bits = gathers_in_place() || has_swizzle() ? tile_bits_of_lanes() : std::nullopt;
    // Halves take a load and a register each, which a Radeon cannot spare if some come from global memory.
    const bool avoids_halves =
        bits && wave_.size() == 32 && site_->getFunction()->hasFnAttribute(kSpillsShared);
    if (!avoids_halves && gains_by_recomputing(lanes)) return load_recomputed(lanes);
    if (bits) return load_and_transpose(*bits);
    const unsigned run = words_at_once(), parts = parts_of_word();
    Exprs addresses;
    for (unsigned number = 0; number < 1U << layout_.registers.size(); number += run) {
      for (unsigned part = 0; part < parts; ++part)
        addresses.push_back(address({wave_, layout_, number}, part));
    }
    if (gathers_in_place()) issue_together(addresses);
    Exprs loaded;
    for (const Expr& place : addresses) loaded.push_back(read(place, tile.word_bits / parts, run));
    return words_from(loaded);
  }

 private:
  unsigned words_at_once() const {
    const auto is_along_row = [](Bit bit) { return bit == kWord0 || bit == kWord1; };
    return tiles_[0].part_bits != 0 ? 1 : 1U << llvm::count_if(layout_.registers, is_along_row);
  }

  unsigned parts_of_word() const {
    return tiles_[0].part_bits != 0 ? tiles_[0].word_bits / tiles_[0].part_bits : 1;
  }

  bool has_swizzle() const {
    return llvm::any_of(sums_[0].terms, [](const llvm::Value* term) { return is_swizzled(term); });
  }

  bool gains_by_recomputing(const OtherLanes& lanes) const {
    const auto is_known = [&](const llvm::Value* term) {
      return lanes.needs_no_exchange(term, site_->getParent());
    };
    return tiles_[0].stride == nullptr && address_bits_ == 32 &&
           (tiles_[0].part_bits == 0 || parts_of_word() == 2) && sites_.may_be_whole() &&
           !llvm::is_contained(layout_.lanes, kWarp) && (gathers_in_place() || has_swizzle()) &&
           llvm::all_of(sums_, [&](const AddressSum& sum) { return llvm::all_of(sum.terms, is_known); });
  }

  // Worked out from the thread's index, a swizzle leaves only a few different addresses, and constants.
  Exprs load_recomputed(OtherLanes& lanes) {
    const bool is_across = tiles_[0].part_bits != 0;
    const Bits rows = is_across ? Bits{kNone, kWord0, kWord1, kNone, kNone, kWarp}
                                : Bits{kLine0, kLine1, kLine2, kNone, kNone, kWarp};
    const Bits columns = is_across ? Bits{kLine0, kLine1, kLine2} : Bits{kWord0, kWord1};
    const unsigned run = words_at_once(), bits = tiles_[0].word_bits / parts_of_word();
    llvm::Type* type = llvm::FixedVectorType::get(builder_.getIntNTy(bits), run);
    builder_.SetInsertPoint(site_);
    Exprs loaded;
    for (unsigned number = 0; number < 1U << layout_.registers.size(); number += run) {
      const Position position(wave_, layout_, number);
      for (unsigned part = 0; part < parts_of_word(); ++part) {
        loaded.push_back(lanes.load(run == 1 ? type->getScalarType() : type, llvm::Align(bits / 8 * run),
                                    position, registers_, [&](unsigned tile) {
                                      Split address = lanes.address_in(
                                          {wave_, layout_, number, rows, tiles_[tile].first_row + part},
                                          sums_[tile], position.by_lane(columns) * (bits / 8));
                                      address.constant += position.by_register(columns) * bits / 8;
                                      return address;
                                    }));
      }
    }
    if (!is_across) return words_from(loaded);
    // On a Radeon, LLVM would load both halves into one register, and wait for the first before it starts the
    // second.
    for (Expr& half : loaded) half = half.resize(32);
    if (wave_.size() == 32) issue_together(loaded);
    Exprs words;
    for (size_t first = 0; first < loaded.size(); first += 2)
      words.push_back(loaded[first] | loaded[first + 1] << 16);
    return words;
  }

  Exprs words_from(const Exprs& loaded) const {
    const unsigned parts = parts_of_word();
    Exprs words;
    if (parts == 1) {
      for (const Expr& run : loaded) {
        for (unsigned index = 0; index < words_at_once(); ++index) words.push_back(run.lane(index));
      }
      return words;
    }
    for (llvm::ArrayRef<Expr> rest = loaded; !rest.empty(); rest = rest.drop_front(parts))
      words.push_back(make_vector(rest.take_front(parts)).as(builder_.getInt32Ty()));
    return words;
  }

  // Whether addresses have to be exchanged in every round of a loop.
  bool gathers_in_place() const {
    const BasicBlock* block = site_->getParent();
    return tiles_[0].stride == nullptr && llvm::any_of(sums_[0].terms, [&](const llvm::Value* term) {
             return !sites_.is_invariant(term, block) && !sites_.is_uniform(term, block);
           });
  }

  // For the four tiles of one transposing ldmatrix: what the lanes' bits 3 and 4, which choose a tile, stand
  // for.
  std::optional<Bits> tile_bits_of_lanes() const {
    const auto is_like_first = [&](const Tile& tile) {
      return tile.pointer == tiles_[0].pointer && tile.part_bits == 16 && tile.word_bits == 32;
    };
    if (tiles_.size() != 4 || !llvm::all_of(tiles_, is_like_first) || tiles_[0].first_row != 0 ||
        tiles_[3].first_row != 24)
      return std::nullopt;
    if (tiles_[1].first_row == 8 && tiles_[2].first_row == 16) return registers_;
    if (tiles_[1].first_row == 16 && tiles_[2].first_row == 8) return Bits{registers_[1], registers_[0]};
    return std::nullopt;
  }

  // Each lane reads its own row, and trades halves with its neighbour. The rest is a change of layout.
  Exprs load_and_transpose(const Bits& tile_bits) {
    builder_.SetInsertPoint(site_);
    const Expr row = read(total(sums_[0].terms) + number(sums_[0].constant), 32, 4);
    const Expr halves = select((wave_.lane() & 1) == 0, wave_.u32(0x05040100), wave_.u32(0x03020706));
    Exprs words;
    for (unsigned index = 0; index < 4; ++index) {
      const Expr own = row.lane(index);
      words.push_back(own.with(builder_.CreateIntrinsic(
          llvm::Intrinsic::amdgcn_perm, {}, {wave_.exchange(own, 1).ir(), own.ir(), halves.ir()})));
    }
    const Layout loaded =
        in_every_warp(wave_, {{kLine0, kWord0, kWord1, tile_bits[0], tile_bits[1]}, {kLine1, kLine2}});
    return change_layout(wave_, words, loaded, layout_);
  }

  Expr read(const Expr& address, unsigned bits, unsigned count) {
    llvm::Type* type = builder_.getIntNTy(bits);
    return {builder_, builder_.CreateAlignedLoad(count == 1 ? type : llvm::FixedVectorType::get(type, count),
                                                 builder_.CreateIntToPtr(address.ir(), sums_[0].type),
                                                 llvm::Align(bits / 8 * count))};
  }

  Expr number(int64_t value) const {
    return {builder_, llvm::ConstantInt::getSigned(builder_.getIntNTy(address_bits_), value)};
  }

  Expr total(llvm::ArrayRef<llvm::Value*> terms) const {
    Expr sum = number(0);
    for (llvm::Value* term : terms) {
      sum = sum + (term->getType()->isPointerTy() ? sum.with(builder_.CreatePtrToInt(term, sum.type()))
                                                  : sum.with(term).resize(address_bits_));
    }
    return sum;
  }

  // What the length of a block's rows must be a multiple of, for a wave's two warps to have the same value
  // lane by lane, in the bits that are wanted. kNever if no length is enough.
  unsigned rows_for_sharing(llvm::Value* value, uint64_t wanted = ~0ULL, int depth = 0) const {
    using namespace llvm::PatternMatch;
    constexpr int kMaxDepth = 8;
    if (sites_.is_uniform(value, site_->getParent())) return 1;
    if (intrinsic_of(value) == llvm::Intrinsic::amdgcn_workitem_id_x)
      return wanted < 32 ? 32 : (wanted & 32) == 0 ? 64 : kNever;
    auto* operation = llvm::dyn_cast<Instruction>(value);
    if (operation == nullptr || depth == kMaxDepth ||
        !llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::SelectInst, llvm::ICmpInst>(operation))
      return kNever;
    uint64_t number = 0, read = ~0ULL;
    if (match(value, m_And(m_Value(), m_ConstantInt(number)))) read = wanted & number;
    if (match(value, m_LShr(m_Value(), m_ConstantInt(number))) && number < 32) read = wanted << number;
    if (match(value, m_Shl(m_Value(), m_ConstantInt(number))) && number < 32) read = wanted >> number;
    if (match(value, m_SpecificICmp(llvm::CmpInst::ICMP_ULT, m_Value(), m_ConstantInt(number))))
      read = -(number & -number);
    unsigned multiple = 1;
    for (llvm::Value* operand : operation->operand_values())
      multiple = std::max(multiple, rows_for_sharing(operand, read, depth + 1));
    return multiple;
  }

  // Neighbouring warps often read the same tile. With one address, LLVM then loads it once.
  bool is_shared(llvm::ArrayRef<llvm::Value*> terms) const {
    if (wave_.warps() == 1 || !sites_.may_be_whole()) return false;
    unsigned multiple = 1;
    for (llvm::Value* term : terms) multiple = std::max(multiple, rows_for_sharing(term));
    return multiple != kNever && sites_.has_rows_of(multiple);
  }

  // The sum of the terms, as the lane that has the row's pointer sees it.
  Expr fetch(Words terms, const Position& position, const Expr& row) const {
    const bool is_listed = tiles_[0].stride == nullptr;
    const auto is_own = [&](const llvm::Value* term) {
      return (!is_listed && !llvm::is_contained(layout_.registers, kWarp)) ||
             sites_.is_uniform(term, site_->getParent());
    };
    const size_t own = std::stable_partition(terms.begin(), terms.end(), is_own) - terms.begin();
    const Expr sum = total(llvm::ArrayRef(terms).take_front(own));
    if (own == terms.size()) return sum;
    const Expr foreign = total(llvm::ArrayRef(terms).drop_front(own));
    const unsigned first_lane =
        is_shared(llvm::ArrayRef(terms).drop_front(own)) ? 0 : 32 * position.by_register({kWarp});
    return sum + (is_listed ? wave_.gather(foreign, row + position.by_lane({kWarp}) * 32, first_lane)
                            : wave_.broadcast(foreign, wave_.u32(first_lane)));
  }

  Expr address(const Position& position, unsigned part) {
    const auto is_alike = [&](const AddressSum& sum) { return sum.terms == sums_[0].terms; };
    if (llvm::all_of(sums_, is_alike)) {
      const unsigned first = position.by_register(registers_);
      return address(position, part, first, registers_);
    }
    builder_.SetInsertPoint(site_);
    return position.choose(registers_, [&](unsigned tile) { return address(position, part, tile, {}); });
  }

  // Lanes may have other tiles than the `first`, as far as those differ by constants and `choice` says.
  Expr address(const Position& position, unsigned part, unsigned first, const Bits& choice) {
    const Tile& tile = tiles_[first];
    Words settled;
    Words changing;
    for (llvm::Value* term : sums_[first].terms) {
      (sites_.is_invariant(term, site_->getParent()) ? settled : changing).push_back(term);
    }
    Words needed = settled;
    if (tile.stride != nullptr) needed.push_back(tile.stride);
    builder_.SetInsertPoint(sites_.before_loops(site_, needed));

    const Bits lines{kLine0, kLine1, kLine2};
    const Bits words{kWord0, kWord1};
    const bool is_across = tile.part_bits != 0;
    const Bits& rows = is_across ? words : lines;
    const Bits& columns = is_across ? lines : words;
    const unsigned row_step = is_across ? tile.word_bits / tile.part_bits : 1;
    const unsigned column_bytes = (is_across ? tile.part_bits : tile.word_bits) / 8;
    const auto beyond_first = [&](llvm::function_ref<Expr(unsigned)> value) {
      return choice.empty()
                 ? value(first).like(0)
                 : position.choose(choice, [&](unsigned own) { return value(own) - value(first); });
    };

    // What all lanes share is added last, so that it can become the offset of an instruction.
    const unsigned common_row = tile.first_row + position.by_register(rows) * row_step + part;
    Expr common = number(sums_[first].constant + position.by_register(columns) * column_bytes);
    const Expr row = position.by_lane(rows) * row_step +
                     beyond_first([&](unsigned own) { return wave_.u32(tiles_[own].first_row); });
    Expr sum = fetch(settled, position, row + common_row) +
               (position.by_lane(columns) * column_bytes).resize(address_bits_) +
               beyond_first([&](unsigned own) { return number(sums_[own].constant); });
    if (tile.stride != nullptr) {
      const Expr stride = fetch({tile.stride}, position, row);
      sum = sum + row.as_signed().resize(address_bits_) * stride;
      common = common + stride * common_row;
    }
    builder_.SetInsertPoint(site_);
    return sum + fetch(changing, position, row + common_row) + common;
  }

  const Wave& wave_;
  llvm::IRBuilderBase& builder_;
  const Sites& sites_;
  const Bits& registers_;
  const Layout& layout_;
  Instruction* site_;
  llvm::SmallVector<Tile> tiles_;
  llvm::SmallVector<AddressSum, 4> sums_;
  unsigned address_bits_;
};

}  // namespace

llvm::Instruction* last_of_tiles(const Sites& sites, llvm::ArrayRef<llvm::Value*> words) {
  const std::optional<Tile> model = tile_of(*words[0]);
  const auto is_alike = [&](const llvm::Value* word) {
    const std::optional<Tile> tile = tile_of(*word);
    return model && tile && tile->stride == model->stride && tile->part_bits == model->part_bits &&
           AddressSum(tile->pointer).type == AddressSum(model->pointer).type &&
           sites.moment_of(word).stretch == sites.moment_of(words[0]).stretch;
  };
  return llvm::all_of(words, is_alike) ? sites.last_of(words) : nullptr;
}

Exprs load_tiles(const Wave& wave, const Sites& sites, OtherLanes& lanes, llvm::ArrayRef<llvm::Value*> tiles,
                 const Bits& registers, const Layout& layout) {
  return TileLoader(wave, sites, tiles, registers, layout).load(lanes);
}

}  // namespace transom::jit::matrices
