// The layout of fragments, and the instructions that move them.
#include "ptx-jit/lower/fragments.h"

#include <llvm/IR/Module.h>

#include "ptx-jit/ir/matrices.h"

namespace transom::jit::lower {

MatrixLane::MatrixLane(Context& c)
    : wave(c.builder(), c.gpu().wave_size), lane(wave.lane_in_warp()), group(lane >> 2), member(lane & 3) {}

void converge_warp(Context& c) { emit_collective(c.builder(), Collective::kConverge, {c.u32(kAllLanes)}); }

MatrixShape::MatrixShape(const Context& c) {
  for (llvm::StringRef word : c.operation().modifiers) {
    const auto take = [&](const char* letter, unsigned& size) {
      return word.consume_front(letter) && !word.consumeInteger(10, size);
    };
    if (take("m", rows) && take("n", columns) && take("k", depth)) break;
  }
  is_transposed = columns > rows;
  if (is_transposed) std::swap(rows, columns);
}

Factor MatrixShape::factor(ptx::Type type, unsigned lines, bool is_left) const {
  return {type, lines / 8, depth * type.bits() / (4 * std::max(type.bits(), 32U)), is_left && lines > 8};
}

unsigned fragment_registers(const Context& c, const Factor& factor) {
  return c.is("wmma") && factor.type == ptx::kF16 ? 8 : factor.size();
}

Exprs unpack_elements(Context& c, llvm::ArrayRef<Expr> words, ptx::Type type) {
  Exprs elements;
  for (const Expr& word : words) {
    for (unsigned first = 0; first < word.bits(); first += type.bits()) {
      elements.push_back(
          (word >> first).resize(type.bits()).as(c.llvm_type(type)).as_signed(type.is_signed()));
    }
  }
  return elements;
}

Exprs pack_elements(llvm::ArrayRef<Expr> elements) {
  const unsigned bits = std::max(elements[0].bits(), 32U);
  const unsigned count = bits / elements[0].bits();
  Exprs words;
  for (; !elements.empty(); elements = elements.drop_front(count)) {
    words.push_back(make_vector(elements.take_front(count)).as(elements[0].builder().getIntNTy(bits)));
  }
  return words;
}

Exprs read_words(Context& c, size_t operand, ptx::Type element, unsigned elements) {
  const unsigned bits = std::max(element.bits(), 32U);
  return c.sources(operand, ptx::bits_type(bits), elements * element.bits() / bits);
}

namespace {

Expr load_bits(Context& c, llvm::Value* pointer, unsigned bits) {
  return c.wrap(c.builder().CreateAlignedLoad(c.builder().getIntNTy(bits), pointer, llvm::Align(bits / 8)));
}

void store_bits(Context& c, llvm::Value* pointer, const Expr& value) {
  c.builder().CreateAlignedStore(value.ir(), pointer, llvm::Align(value.bits() / 8));
}

// Lane 8i + r has the address of row r of matrix i, in ldmatrix and stmatrix.
Expr own_row(Context& c, size_t address) {
  const auto integer = [&](llvm::Value* pointer) {
    return c.wrap(c.builder().CreatePtrToInt(pointer, c.builder().getInt64Ty()));
  };
  const Expr written = integer(c.address(address));
  return (c.operation().space == Space::kGeneric && c.operand(address).parts.size() == 1 &&
                  c.operand(address).parts[0].variable() == nullptr
              ? c.from_generic(Space::kShared, written)
              : written - integer(c.pointer(Space::kShared, c.u32(0))))
      .resize(32);
}

unsigned tile_rows(const Context& c) { return c.has("x4") ? 32 : c.has("x2") ? 16 : 8; }

void lower_load_tiles(Context& c) {
  llvm::Value* row = c.pointer(Space::kShared, own_row(c, 1));
  converge_warp(c);
  Exprs words;
  for (unsigned first_row = 0; first_row < tile_rows(c); first_row += 8) {
    words.push_back(emit_tile(c.builder(), {row, nullptr, first_row, 32, c.has("trans") ? 16U : 0}));
  }
  c.results(words);
}

// The value in a column of a row of 16, which may be packed in 6 or 4 bits each, as the low bits of a byte.
Expr load_small_value(Context& c, const Expr& row, const Expr& column) {
  const unsigned bits = c.has("b6x16_p32") ? 6 : c.has("b4x16_p64") ? 4 : 8;
  const Expr start = column * bits;
  const auto byte = [&](unsigned next) {
    return load_bits(c, c.pointer(Space::kShared, row + (start >> 3) + next), 8).resize(32);
  };
  return ((bits == 6 ? byte(0) | byte(1) << 8 : byte(0)) >> (start & 7)).field(0, bits).resize(8);
}

// Of m8n16, a lane gets four neighbours in its group's row. m16n16 has 16 rows for each two registers, and a
// lane gets from four neighbouring rows its group's column, and then the one that is eight further.
void lower_load_byte_tiles(Context& c) {
  const Expr rows = own_row(c, 1);
  converge_warp(c);
  const MatrixLane self(c);
  const bool is_across = c.has("trans");
  Exprs bytes;
  for (unsigned word = 0; word < tile_rows(c) / (is_across ? 4 : 8); ++word) {
    for (unsigned byte = 0; byte < 4; ++byte) {
      const Expr along = self.member * 4 + byte;
      const Expr row = self.wave.read(rows, is_across ? along + word / 2 * 16 : self.group + word * 8);
      bytes.push_back(load_small_value(c, row, is_across ? self.group + word % 2 * 8 : along));
    }
  }
  c.results(pack_elements(bytes));
}

// A register has a lane's four elements of a 16 by 8 accumulator, whose columns become the rows in memory.
void lower_store_byte_tiles(Context& c) {
  const Expr rows = own_row(c, 0);
  const Exprs bytes = unpack_elements(c, read_words(c, 1, ptx::kU32, tile_rows(c) / 8), c.type());
  converge_warp(c);
  const MatrixLane self(c);
  for (const auto [index, byte] : llvm::enumerate(bytes)) {
    const Expr row = self.wave.read(rows, self.member * 2 + (index / 4 * 8 + index % 2));
    store_bits(c, c.pointer(Space::kShared, row + self.group + index / 2 % 2 * 8), byte);
  }
}

// Each lane has a word of each matrix, or with .trans two halves.
void lower_store_tiles(Context& c) {
  const Expr rows = own_row(c, 0);
  const bool is_across = c.has("trans");
  const ptx::Type type = ptx::bits_type(is_across ? 16 : 32);
  const Exprs parts = unpack_elements(c, read_words(c, 1, ptx::kU32, tile_rows(c) / 8), type);
  converge_warp(c);
  const MatrixLane self(c);
  for (const auto [index, part] : llvm::enumerate(parts)) {
    const Expr row = is_across ? self.member * 2 + (index / 2 * 8 + index % 2) : self.group + 8 * index;
    const Expr bytes = is_across ? self.group * 2 : self.member * 4;
    store_bits(c, c.pointer(Space::kShared, self.wave.read(rows, row) + bytes), part);
  }
}

void lower_transpose_tile(Context& c) {
  converge_warp(c);
  const MatrixLane self(c);
  const Expr word = c.source(1, ptx::kU32);
  Exprs halves;
  for (unsigned half = 0; half < 2; ++half) {
    const Expr holder = (self.member * 2 + half) * 4 + (self.group >> 1);
    halves.push_back((self.wave.read(word, holder) >> (self.group & 1) * 16).resize(16));
  }
  c.result(pack_elements(halves)[0]);
}

// The matrix in memory that a wmma.load or wmma.store names, as lines of `length` elements.
class StoredMatrix {
 public:
  StoredMatrix(Context& c, size_t address, unsigned lines, unsigned length, bool lines_are_rows)
      : c_(c),
        base_(c.address(address)),
        index_bits_(c.kernel().module().getDataLayout().getIndexTypeSizeInBits(base_->getType())),
        lines_are_contiguous_(c.has("row") == lines_are_rows) {
    const Expr stride =
        c.operand_count() == 3 ? c.source(2, ptx::kU32) : c.u32(lines_are_contiguous_ ? length : lines);
    stride_bytes_ = bytes(stride);
  }

  // The eight lines from `line` on, in the four words from `position` on.
  Tile tile(unsigned line, unsigned position, unsigned word_bits) const {
    return {.pointer = c_.offset(base_, bytes(c_.u32(lines_are_contiguous_ ? position : line))),
            .stride = stride_bytes_.ir(),
            .first_row = lines_are_contiguous_ ? line : position,
            .word_bits = word_bits,
            .part_bits = lines_are_contiguous_ ? 0 : c_.type().bits()};
  }

  llvm::Value* at(const Expr& line, const Expr& position) const {
    const Expr& major = lines_are_contiguous_ ? line : position;
    const Expr& minor = lines_are_contiguous_ ? position : line;
    return c_.offset(base_, major.resize(index_bits_) * stride_bytes_ + bytes(minor));
  }

 private:
  Expr bytes(const Expr& elements) const {
    const unsigned bits = c_.type().bits();
    return bits < 8 ? elements.resize(index_bits_) / (8 / bits) : elements.resize(index_bits_) * (bits / 8);
  }

  Context& c_;
  llvm::Value* base_;
  unsigned index_bits_;
  bool lines_are_contiguous_;
  Expr stride_bytes_;
};

void lower_load_factor(Context& c) {
  const MatrixShape shape(c);
  const Factor factor = c.has("a") != shape.is_transposed ? shape.left(c.type()) : shape.right(c.type());
  const StoredMatrix matrix(c, 1, 8 * factor.blocks, shape.depth, c.has("a"));
  converge_warp(c);
  const unsigned per_step = 4 * factor.word_bits() / c.type().bits();
  Exprs words(factor.size());
  for (unsigned block = 0; block < factor.blocks; ++block) {
    for (unsigned step = 0; step < factor.steps; ++step) {
      words[factor.index(block, step)] =
          emit_tile(c.builder(), matrix.tile(8 * block, step * per_step, factor.word_bits()));
    }
  }
  while (words.size() < fragment_registers(c, factor))
    words.push_back(Expr(words[words.size() - factor.size()]));
  c.results(words);
}

llvm::SmallVector<llvm::Value*> accumulator_places(Context& c, size_t address) {
  const MatrixShape shape(c);
  const StoredMatrix matrix(c, address, shape.rows, shape.columns, !shape.is_transposed);
  converge_warp(c);
  const MatrixLane self(c);
  llvm::SmallVector<llvm::Value*> places;
  for (unsigned element = 0; element < shape.elements(); ++element) {
    places.push_back(matrix.at(self.group + 8 * shape.row_block(element),
                               self.member * 2 + (8 * shape.column_block(element) + element % 2)));
  }
  return places;
}

void lower_load_accumulator(Context& c) {
  Exprs elements;
  for (llvm::Value* place : accumulator_places(c, 1))
    elements.push_back(load_bits(c, place, c.type().bits()));
  c.results(pack_elements(elements));
}

void lower_store_accumulator(Context& c) {
  const llvm::SmallVector<llvm::Value*> places = accumulator_places(c, 0);
  const Exprs elements = unpack_elements(c, read_words(c, 1, c.type(), places.size()), c.type());
  for (const auto [place, element] : llvm::zip(places, elements)) store_bits(c, place, element);
}

constexpr std::string_view kFragmentLoad = "r, [p]{, stride}";
constexpr std::string_view kFragmentStore = "[p], r{, stride}";

constexpr Form kFragmentForms[] = {
    {"ldmatrix sync aligned m8n8 x1|x2|x4 {trans} {$own_shared} b16", "r, [p]", lower_load_tiles},
    {"stmatrix sync aligned m8n8 x1|x2|x4 {trans} {$own_shared} b16", "[p], r", lower_store_tiles},
    {"ldmatrix sync aligned m8n16 x1|x2|x4 {$own_shared} b8x16 b6x16_p32|b4x16_p64", "r, [p]",
     lower_load_byte_tiles},
    {"ldmatrix sync aligned m16n16 x1|x2 trans {$own_shared} b8x16 b6x16_p32|b4x16_p64", "r, [p]",
     lower_load_byte_tiles},
    {"ldmatrix sync aligned m16n16 x1|x2 trans {$own_shared} b8", "r, [p]", lower_load_byte_tiles},
    {"stmatrix sync aligned m16n8 x1|x2|x4 trans {$own_shared} b8", "[p], r", lower_store_byte_tiles},
    {"movmatrix sync aligned m8n8 trans b16", "d, a", lower_transpose_tile},
    {"wmma load a|b sync {aligned} row|col $k16 {global|$own_shared} f16|bf16|$byte", kFragmentLoad,
     lower_load_factor},
    {"wmma load a|b sync aligned row|col m16n16k8 {global|$own_shared} tf32", kFragmentLoad,
     lower_load_factor},
    {"wmma load a|b sync aligned row|col m8n8k4 {global|$own_shared} f64", kFragmentLoad, lower_load_factor},
    {"wmma load a sync aligned row m8n8k32 {global|$own_shared} u4|s4", kFragmentLoad, lower_load_factor},
    {"wmma load b sync aligned col m8n8k32 {global|$own_shared} u4|s4", kFragmentLoad, lower_load_factor},
    {"wmma load a sync aligned row m8n8k128 {global|$own_shared} b1", kFragmentLoad, lower_load_factor},
    {"wmma load b sync aligned col m8n8k128 {global|$own_shared} b1", kFragmentLoad, lower_load_factor},
    {"wmma load c sync {aligned} row|col $k16|m16n16k8|m8n8k32|m8n8k128 {global|$own_shared} f16|f32|s32",
     kFragmentLoad, lower_load_accumulator},
    {"wmma load c sync aligned row|col m8n8k4 {global|$own_shared} f64", kFragmentLoad,
     lower_load_accumulator},
    {"wmma store d sync {aligned} row|col $k16|m16n16k8|m8n8k32|m8n8k128 {global|$own_shared} f16|f32|s32",
     kFragmentStore, lower_store_accumulator},
    {"wmma store d sync aligned row|col m8n8k4 {global|$own_shared} f64", kFragmentStore,
     lower_store_accumulator},
};

}  // namespace

Forms fragment_forms() { return kFragmentForms; }

}  // namespace transom::jit::lower
