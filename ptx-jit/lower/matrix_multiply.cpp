// mma and wmma.mma. What the GPU's matrix unit can do becomes placeholders for it.
//
// In software, each lane fetches the lines that its elements of D need, and adds their products in order of
// k. A kernel may have thousands of these instructions, so each spelling becomes one function.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>

#include "ptx-jit/ir/matrices.h"
#include "ptx-jit/lower/floats.h"
#include "ptx-jit/lower/fragments.h"
#include "ptx-jit/lower/microscaling.h"
#include "ptx-jit/lower/nans.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

using Kind = ptx::Type::Kind;

// wmma on f16 names only the types of D and C.
struct ProductTypes {
  explicit ProductTypes(const Context& context) {
    const std::vector<ptx::Type>& types = context.operation().types;
    d = types.front();
    c = types[std::min<size_t>(types.size(), 4) - 1];
    if (types.size() >= 4) std::tie(a, b) = std::pair(types[1], types[2]);
    // These kinds give every element a byte.
    if (context.has("kind::f8f6f4") || context.has("kind::mxf8f6f4")) a.element_bits = b.element_bits = 8;
  }

  ptx::Type d;
  ptx::Type a = ptx::kF16;
  ptx::Type b = ptx::kF16;
  ptx::Type c;
};

// The registers of the operands, as words.
struct ProductInputs {
  Exprs a;
  Exprs b;
  Exprs c;
  Exprs sparsity;  // The metadata and its selector, or nothing.
  Exprs scales;    // For A and then B: the data, and the selectors of its byte and thread. Or nothing.
};

Expr widen_e4m3(const Expr& bits) {
  const Expr wide = bits.resize(16);
  // As f16 it has the same significand, and an exponent that is too small by 8.
  const Expr value = ((wide & 0x80) << 8 | (wide & 0x7f) << 7).as_float().to_float(32) * 256.0;
  return select((bits & 0x7f) == 0x7f, canonical_nan(value), value);
}

// To the type in which sums are formed.
Expr widen_element(const Expr& element, ptx::Type type) {
  switch (type.kind) {
    case Kind::kFloat: return element.to_float(std::max(type.bits(), 32U));
    case Kind::kBfloat: return widen_bfloat(element);
    case Kind::kTf32: return (element & 0xffffe000).as_float();
    case Kind::kE5m2: return (element.resize(16) << 8).as_float().to_float(32);
    case Kind::kE4m3: return widen_e4m3(element);
    case Kind::kUe4m3: return widen_e4m3(element & 0x7f);
    case Kind::kUe8m0: return widen_scale(element);
    case Kind::kE3m2:
    case Kind::kE2m3: return widen_tiny_float(element, type.kind).to_float(32);
    // In a byte, it has two bits of padding on each side.
    case Kind::kE2m1:
      return widen_tiny_float(type.bits() == 8 ? element >> 2 : element, type.kind).to_float(32);
    default: return element.resize(32);
  }
}

// Single bits stay together, to be counted.
Exprs widen_words(Context& c, llvm::ArrayRef<Expr> words, ptx::Type type) {
  if (type.bits() == 1) return Exprs(words);
  Exprs elements = unpack_elements(c, words, type);
  for (Expr& element : elements) element = widen_element(element, type);
  return elements;
}

Expr add_products(Context& c, Expr sum, llvm::ArrayRef<Expr> row, llvm::ArrayRef<Expr> column) {
  const Rounding rounding = c.operation().rounding;
  for (const auto [a, b] : llvm::zip(row, column)) {
    if (c.has("popc")) {
      sum = sum + (c.has("and") ? a & b : a ^ b).apply(intrinsic::ctpop);
    } else if (!sum.is_float()) {
      sum = sum + a * b;
    } else {
      sum = rounding == Rounding::kNearest ? fused_multiply_add(a, b, sum)
                                           : directed(c, "fma", {a, b, sum}, rounding);
    }
  }
  return sum;
}

Exprs narrow_sums(Context& c, Exprs sums, ptx::Type type) {
  for (Expr& sum : sums) {
    if (!sum.is_float()) continue;
    if (c.has("satfinite")) {
      const double largest = type == ptx::kF16 ? 65504 : 0x1.fffffep127;
      sum = select(is_nan(sum), sum.like(0), maximum(minimum(sum, largest), -largest));
    }
    sum = sum.to_float(type.bits());
  }
  return pack_elements(sums);
}

// The instruction that adds the products of the elements of two words, if there is one.
std::optional<intrinsic::ID> dot_product_for(const ProductTypes& types) {
  if (types.a != types.b) return std::nullopt;
  if (types.a == ptx::kF16) return intrinsic::amdgcn_fdot2;
  if (!types.a.is_integer() || types.a.bits() == 1) return std::nullopt;
  if (types.a.bits() == 8) return types.a.is_signed() ? intrinsic::amdgcn_sdot4 : intrinsic::amdgcn_udot4;
  return types.a.is_signed() ? intrinsic::amdgcn_sdot8 : intrinsic::amdgcn_udot8;
}

// Every shape but m8n8k4 on f16.
class TileProduct {
 public:
  TileProduct(Context& c, const ProductInputs& inputs)
      : c_(c), inputs_(inputs), self_(c), shape_(c), types_(c), dot_(dot_product_for(types_)) {
    if (shape_.is_transposed) {
      std::swap(inputs_.a, inputs_.b);
      std::swap(types_.a, types_.b);
    }
    left_ = shape_.left(types_.a);
    right_ = shape_.right(types_.b);
    if (!inputs_.sparsity.empty()) left_.steps /= 2;
  }

  Exprs compute() {
    const Exprs initial = widen_words(c_, inputs_.c, types_.c);
    if (!inputs_.scales.empty()) return pack_elements(add_scaled_products(initial));
    // The products of integers cannot overflow, so only their sum with C can saturate.
    const bool saturates = c_.has("satfinite") && types_.d.is_integer();
    Exprs sums = saturates ? Exprs(initial.size(), c_.u32(0)) : initial;
    for (unsigned word = 0; word < 4 * left_.steps; ++word) add_word(word, sums);
    for (size_t index = 0; saturates && index < sums.size(); ++index) {
      sums[index] = sums[index].apply(intrinsic::sadd_sat, {initial[index]});
    }
    return narrow_sums(c_, sums, types_.d);
  }

 private:
  // Each line is cut along k into blocks that have a scale each. Of the lanes in a group, the selected pair
  // has the scales of the group's two rows, and the selected one those of its column.
  Exprs add_scaled_products(Exprs sums) {
    const unsigned blocks = c_.has("scale_vec::4X") ? 4 : types_.a.bits() == 4 ? 2 : 1;
    const unsigned words = 4 * left_.steps / blocks;
    const auto scale = [&](unsigned operand, const Expr& holder, unsigned block) {
      const Expr data = self_.wave.read(inputs_.scales[3 * operand], holder);
      const Expr byte = (inputs_.scales[3 * operand + 1] + block) & 3;
      return widen_element((data >> byte * 8).resize(8), c_.type(4));
    };
    for (unsigned block = 0; block < blocks; ++block) {
      Exprs products(sums.size(), sums[0].like(0));
      for (unsigned word = 0; word < words; ++word) add_word(block * words + word, products);
      for (unsigned element = 0; element < sums.size(); ++element) {
        const Expr row_holder = self_.group * 4 + (inputs_.scales[2] & 1) * 2 + shape_.row_block(element);
        const Expr column_holder = (self_.member * 2 + element % 2) * 4 + (inputs_.scales[5] & 3);
        // The product of two scales may lie outside single precision when the result does not.
        const Expr both =
            scale(0, row_holder, block).to_float(64) * scale(1, column_holder, block).to_float(64);
        sums[element] = sums[element] + (products[element].to_float(64) * both).to_float(32);
      }
    }
    return sums;
  }

  Expr row_word(unsigned block, unsigned word) const {
    return self_.wave.read(inputs_.a[left_.index(block, word / 4)], self_.group * 4 + word % 4);
  }

  Expr column_word(unsigned element, unsigned word) const {
    return self_.wave.read(inputs_.b[right_.index(shape_.column_block(element), word / 4)],
                           (self_.member * 2 + element % 2) * 4 + word % 4);
  }

  // A word of a sparse A stands for two words of B. Two bits for each of its units, which are halves or
  // bytes, choose one of four units of those.
  Expr matching_word(unsigned element, unsigned word) const {
    const bool has_bytes = types_.a.bits() <= 8;
    const unsigned unit_bits = has_bytes ? 8 : 16;
    const unsigned block = shape_.row_block(element);
    const unsigned holders = left_.steps * (has_bytes ? 2 : 1);
    const unsigned holder = has_bytes ? word / 4 * 2 + block : word / 4;
    const Expr choices =
        self_.wave.read(inputs_.sparsity[0], self_.group * 4 + inputs_.sparsity[1] * holders + holder) >>
        (has_bytes ? word % 4 * 8 : block * 16 + word % 4 * 4);
    const Expr dense =
        column_word(element, 2 * word).resize(64) | column_word(element, 2 * word + 1).resize(64) << 32;
    Exprs units;
    for (unsigned unit = 0; unit < 32 / unit_bits; ++unit) {
      const Expr chosen = choices.field(2 * unit, 2) + unit / 2 * 4;
      units.push_back((dense >> (chosen * unit_bits).resize(64)).resize(unit_bits));
    }
    return pack_elements(units)[0];
  }

  Exprs terms_of(const Expr& word, ptx::Type type) const {
    return dot_ ? Exprs{word.as(type == ptx::kF16 ? llvm::FixedVectorType::get(c_.builder().getHalfTy(), 2)
                                                  : word.type())}
                : widen_words(c_, word, type);
  }

  void add_word(unsigned word, Exprs& sums) {
    llvm::SmallVector<Exprs> rows;
    for (unsigned block = 0; block < left_.blocks; ++block) {
      rows.push_back(terms_of(row_word(block, word), types_.a));
    }
    Exprs columns[2];
    for (unsigned element = 0; element < sums.size(); ++element) {
      Exprs& column = columns[element % 2];
      if (!inputs_.sparsity.empty()) {
        column = terms_of(matching_word(element, word), types_.b);
      } else if (shape_.row_block(element) == 0) {
        column = terms_of(column_word(element, word), types_.b);
      }
      const Exprs& row = rows[shape_.row_block(element)];
      sums[element] = dot_ ? c_.call(*dot_, {row[0], column[0], sums[element], c_.truth(false)})
                                 .as_signed(types_.d.is_signed())
                           : add_products(c_, sums[element], row, column);
    }
  }

  Context& c_;
  ProductInputs inputs_;
  const MatrixLane self_;
  const MatrixShape shape_;
  ProductTypes types_;
  const std::optional<intrinsic::ID> dot_;
  Factor left_{};
  Factor right_{};
};

// mma.m8n8k4 on f16 is four products at once. Product p is held by lanes 4p to 4p + 3, which have lines 0 to
// 3, and the four that are 16 higher, which have the rest.
class QuadPairProduct {
 public:
  QuadPairProduct(Context& c, const ProductInputs& inputs) : c_(c), inputs_(inputs), self_(c), types_(c) {}

  Exprs compute() const {
    const auto is_layout = [](std::string_view word) { return word == "row" || word == "col"; };
    const auto layouts = llvm::to_vector(llvm::make_filter_range(c_.operation().modifiers, is_layout));
    const Exprs initial = widen_words(c_, inputs_.c, types_.c);
    const Expr upper = self_.lane >> 4 << 2;
    Exprs sums;
    for (unsigned element = 0; element < 8; ++element) {
      Expr row = self_.member + upper;
      Expr column = c_.u32(element);
      Expr sum = initial[element];
      if (types_.d == ptx::kF32) {
        row = (self_.lane & 1) + (element & 2) + upper;
        column = (self_.lane & 2) + (element & 5);
        if (types_.c == ptx::kF16)
          sum = half_from(llvm::ArrayRef(inputs_.c).slice(element / 4 * 2, 2), row, column & 3);
      }
      sums.push_back(add_products(c_, sum, line(inputs_.a, row, layouts[0] == "row"),
                                  line(inputs_.b, column, layouts[1] == "col")));
    }
    return narrow_sums(c_, sums, types_.d);
  }

 private:
  // One of the four halves in two registers of the product's lane number `holder`, from 0 to 7.
  Expr half_from(llvm::ArrayRef<Expr> words, const Expr& holder, const Expr& half) const {
    const Expr lane = (self_.lane & 12) | (holder & 3) | (holder & 4) << 2;
    const Expr halves = self_.wave.read(make_vector(words).as(c_.builder().getInt64Ty()), lane);
    return (halves >> (half * 16).resize(64)).resize(16).as_float().to_float(32);
  }

  Exprs line(llvm::ArrayRef<Expr> words, const Expr& number, bool is_in_one_lane) const {
    Exprs elements;
    for (unsigned k = 0; k < 4; ++k) {
      elements.push_back(is_in_one_lane ? half_from(words, number, c_.u32(k))
                                        : half_from(words, (number & 4) + k, number & 3));
    }
    return elements;
  }

  Context& c_;
  const ProductInputs& inputs_;
  const MatrixLane self_;
  const ProductTypes types_;
};

// Marks words that hold halves or floats, as nans.h has it.
Exprs mark_words(Exprs words, ptx::Type type, Expr (*mark)(const Expr&)) {
  if (type != ptx::kF16 && type != ptx::kF32 && type.kind != Kind::kTf32) return words;
  for (Expr& word : words) {
    llvm::Type* pair = llvm::FixedVectorType::get(word.builder().getHalfTy(), 2);
    word = mark(type == ptx::kF16 ? word.as(pair) : word.as_float()).as(word.type());
  }
  return words;
}

void write_sums(Context& c, const Exprs& words) {
  c.results(mark_words(words, ProductTypes(c).d, mark_nan_result));
}

// Calls the function for this spelling of the instruction, which `compute` defines on first use.
void call_product(Context& c, ProductInputs inputs, llvm::function_ref<Exprs(const ProductInputs&)> compute,
                  unsigned result_words) {
  llvm::IRBuilderBase& builder = c.builder();
  const auto words = llvm::concat<Expr>(inputs.a, inputs.b, inputs.c, inputs.sparsity, inputs.scales);
  llvm::SmallVector<llvm::Value*> arguments;
  for (const Expr& word : words) arguments.push_back(word.ir());

  const std::string name =
      text("transom.{}.{}", c.operation().name, llvm::join(c.operation().modifiers, "."));
  llvm::Function* function = c.kernel().module().getFunction(name);
  if (function == nullptr) {
    llvm::Type* word_type = arguments[0]->getType();
    function = llvm::Function::Create(
        llvm::FunctionType::get(llvm::ArrayType::get(word_type, result_words),
                                llvm::SmallVector<llvm::Type*>(arguments.size(), word_type), false),
        llvm::Function::InternalLinkage, name, c.kernel().module());
    function->setConvergent();
    function->setDoesNotThrow();
    function->setDoesNotAccessMemory();
    const llvm::IRBuilderBase::InsertPointGuard guard(builder);
    builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", function));
    for (auto [word, parameter] : llvm::zip(words, function->args())) word = c.wrap(&parameter);
    // PTX leaves the treatment of single-precision subnormals open here.
    c.ignore_subnormals();
    llvm::SmallVector<llvm::Value*> results;
    for (const Expr& result : compute(inputs)) results.push_back(result.ir());
    builder.CreateAggregateRet(results.data(), results.size());
  }
  converge_warp(c);
  llvm::Value* returned = builder.CreateCall(function, arguments);
  Exprs results;
  for (unsigned index = 0; index < result_words; ++index) {
    results.push_back(c.wrap(builder.CreateExtractValue(returned, index)));
  }
  write_sums(c, results);
}

unsigned words_for(ptx::Type type, unsigned elements) { return type == ptx::kF16 ? elements / 2 : elements; }

Exprs read_factor(Context& c, size_t operand, const Factor& factor) {
  Exprs words = c.sources(operand, ptx::bits_type(factor.word_bits()), fragment_registers(c, factor));
  words.truncate(factor.size());
  return mark_words(words, factor.type, mark_nan_ignored);
}

Exprs read_operand(Context& c, size_t operand, ptx::Type type, unsigned elements) {
  return mark_words(read_words(c, operand, type, elements), type, mark_nan_ignored);
}

bool is_fp8(ptx::Type type) { return type.kind == Kind::kE4m3 || type.kind == Kind::kE5m2; }

std::optional<Elements> elements_for_unit(const Context& c, const ProductTypes& types) {
  using enum Elements;
  std::optional<Elements> elements;
  if (types.a.is_integer()) {
    if (types.a.bits() == 8) elements = kBytes;
  } else if (c.has("satfinite") || c.operation().rounding != Rounding::kNearest) {
    return std::nullopt;
  } else if (types.a == ptx::kF16) {
    elements = types.c == ptx::kF16 && types.d == ptx::kF16 ? kF16WithF16Sums : kF16;
  } else if (types.a.bits() > 8) {
    elements = types.a == ptx::kF32   ? kF32
               : types.a.bits() == 16 ? kBf16
               : types.a.bits() == 32 ? kTf32
                                      : kF64;
  } else if (is_fp8(types.a) && is_fp8(types.b) && !c.has("block_scale")) {
    elements = kFp8;
  }
  return elements && has_matrix_instruction(c.gpu(), *elements) ? elements : std::nullopt;
}

// Cuts the product into parts of at most 16 rows by 8 columns, as mma has them.
void multiply_on_unit(Context& c, ProductInputs inputs, Elements elements) {
  const MatrixShape shape(c);
  ProductTypes types(c);
  if (shape.is_transposed) {
    std::swap(inputs.a, inputs.b);
    std::swap(types.a, types.b);
  }
  const bool widens_halves = elements != Elements::kF16WithF16Sums;
  if (widens_halves && types.c == ptx::kF16) inputs.c = pack_elements(widen_words(c, inputs.c, types.c));
  const ProductKind kind{.elements = elements,
                         .row_blocks = static_cast<uint8_t>(std::min(shape.rows / 8, 2U)),
                         .column_blocks = 1,
                         .steps = static_cast<uint8_t>(shape.left(types.a).steps),
                         .left_is_signed = types.a.is_signed() || types.a.kind == Kind::kE5m2,
                         .right_is_signed = types.b.is_signed() || types.b.kind == Kind::kE5m2,
                         .saturates = c.has("satfinite")};
  const auto part = [](const Exprs& words, unsigned index, unsigned parts) {
    const size_t size = words.size() / parts;
    return llvm::map_to_vector(llvm::ArrayRef(words).slice(index * size, size), std::mem_fn(&Expr::ir));
  };
  const unsigned down = shape.rows / 8 / kind.row_blocks;
  const unsigned across = shape.columns / 8;
  converge_warp(c);
  Exprs results;
  for (unsigned index = 0; index < down * across; ++index) {
    const Product product{kind, part(inputs.a, index % down, down), part(inputs.b, index / down, across),
                          part(inputs.c, index, down * across)};
    for (llvm::Value* word : emit_product(c.builder(), product)) results.push_back(c.wrap(word));
  }
  if (widens_halves && types.d == ptx::kF16)
    results = narrow_sums(c, unpack_elements(c, results, ptx::kF32), types.d);
  write_sums(c, results);
}

Exprs read_scales(Context& c, size_t first) {
  Exprs words;
  if (!c.has("block_scale")) return words;
  // The least scale is a subnormal float.
  c.kernel().keep_subnormals();
  for (const size_t data : {first, first + 2}) {
    words.push_back(c.source(data, ptx::kU32));
    for (const Expr& selector : c.sources(data + 1, ptx::bits_type(16), 2))
      words.push_back(selector.resize(32));
  }
  return words;
}

void lower_product(Context& c) {
  const MatrixShape shape(c);
  const ProductTypes types(c);
  c.ignore_subnormals();  // PTX leaves their treatment open.
  Factor a = shape.is_transposed ? shape.right(types.a) : shape.left(types.a);
  const Factor b = shape.is_transposed ? shape.left(types.b) : shape.right(types.b);
  Exprs sparsity;
  if (c.has("sp") || c.has("sp::ordered_metadata")) {
    a.steps /= 2;
    const unsigned selectors = 4 / (a.steps * (types.a.bits() <= 8 ? 2 : 1));
    if (c.immediate(5) >= selectors) c.invalid(c.operand(5), text("must be less than {}", selectors));
    sparsity = {c.source(4, ptx::kU32), c.source(5, ptx::kU32)};
  }
  const ProductInputs operands{read_factor(c, 1, a), read_factor(c, 2, b),
                               read_operand(c, 3, types.c, shape.elements()), sparsity,
                               read_scales(c, 4 + sparsity.size())};
  if (const auto elements = elements_for_unit(c, types); elements && sparsity.empty()) {
    return multiply_on_unit(c, operands, *elements);
  }
  call_product(
      c, operands, [&](const ProductInputs& inputs) { return TileProduct(c, inputs).compute(); },
      words_for(types.d, shape.elements()));
}

void lower_quad_pair_product(Context& c) {
  const ProductTypes types(c);
  call_product(
      c, {read_operand(c, 1, types.a, 4), read_operand(c, 2, types.b, 4), read_operand(c, 3, types.c, 8)},
      [&](const ProductInputs& inputs) { return QuadPairProduct(c, inputs).compute(); },
      words_for(types.d, 8));
}

constexpr std::string_view kDense = "d, a, b, c";
constexpr std::string_view kSparse = "d, a, b, c, metadata, selector";
constexpr std::string_view kScaled = "d, a, b, c, scale_a, selectors_a, scale_b, selectors_b";
constexpr std::string_view kSparseScaled =
    "d, a, b, c, metadata, selector, scale_a, selectors_a, scale_b, selectors_b";

constexpr Form kProductForms[] = {
    {"mma sync aligned m8n8k4 row|col row|col f16 f16 f16 f16", kDense, lower_quad_pair_product},
    {"mma sync aligned m8n8k4 row|col row|col f32 f16 f16 f16|f32", kDense, lower_quad_pair_product},
    {"mma sync aligned m16n8k8|m16n8k16 row col f16|f32 f16 f16 f16|f32", kDense, lower_product},
    {"mma sync aligned m16n8k8|m16n8k16 row col f32 bf16 bf16 f32", kDense, lower_product},
    {"mma sync aligned m16n8k4|m16n8k8 row col f32 tf32 tf32 f32", kDense, lower_product},
    // Not PTX's: it lets the built-in GEMM reach the Instincts' units for whole floats.
    {"mma sync aligned m16n8k8 row col kind::transom f32 f32 f32 f32", kDense, lower_product},
    {"mma sync aligned m16n8k16|m16n8k32 row col f16|f32 e4m3|e5m2 e4m3|e5m2 f16|f32", kDense, lower_product},
    {"mma sync aligned m16n8k32 row col kind::f8f6f4 f16|f32 $f8f6f4 $f8f6f4 f16|f32", kDense, lower_product},
    {"mma sync aligned m16n8k32 row col kind::mxf8f6f4 block_scale {scale_vec::1X} f32 $f8f6f4 $f8f6f4 f32 "
     "ue8m0",
     kScaled, lower_product},
    {"mma sync aligned m16n8k64 row col kind::mxf4|kind::mxf4nvf4 block_scale {scale_vec::2X} f32 e2m1 e2m1 "
     "f32 ue8m0",
     kScaled, lower_product},
    {"mma sync aligned m16n8k64 row col kind::mxf4nvf4 block_scale scale_vec::4X f32 e2m1 e2m1 f32 "
     "ue8m0|ue4m3",
     kScaled, lower_product},
    {"mma sync aligned m8n8k4|m16n8k4|m16n8k8|m16n8k16 row col {$rnd} f64 f64 f64 f64", kDense,
     lower_product},
    {"mma sync aligned m8n8k16|m16n8k16|m16n8k32 row col {satfinite} s32 $byte $byte s32", kDense,
     lower_product},
    {"mma sync aligned m8n8k32|m16n8k32|m16n8k64 row col {satfinite} s32 u4|s4 u4|s4 s32", kDense,
     lower_product},
    {"mma sync aligned m8n8k128|m16n8k128|m16n8k256 row col s32 b1 b1 s32 and|xor popc", kDense,
     lower_product},
    {"mma $sparse sync aligned m16n8k16|m16n8k32 row col f16|f32 f16 f16 f16|f32", kSparse, lower_product},
    {"mma $sparse sync aligned m16n8k16|m16n8k32 row col f32 bf16 bf16 f32", kSparse, lower_product},
    {"mma $sparse sync aligned m16n8k8|m16n8k16 row col f32 tf32 tf32 f32", kSparse, lower_product},
    {"mma $sparse sync aligned m16n8k64 row col f16|f32 e4m3|e5m2 e4m3|e5m2 f16|f32", kSparse, lower_product},
    {"mma $sparse sync aligned m16n8k64 row col kind::f8f6f4 f16|f32 $f8f6f4 $f8f6f4 f16|f32", kSparse,
     lower_product},
    {"mma $sparse sync aligned m16n8k64 row col kind::mxf8f6f4 block_scale {scale_vec::1X} f32 $f8f6f4 "
     "$f8f6f4 f32 ue8m0",
     kSparseScaled, lower_product},
    {"mma $sparse sync aligned m16n8k128 row col kind::mxf4|kind::mxf4nvf4 block_scale {scale_vec::2X} f32 "
     "e2m1 e2m1 f32 ue8m0",
     kSparseScaled, lower_product},
    {"mma $sparse sync aligned m16n8k128 row col kind::mxf4nvf4 block_scale scale_vec::4X f32 e2m1 e2m1 f32 "
     "ue8m0|ue4m3",
     kSparseScaled, lower_product},
    {"mma $sparse sync aligned m16n8k32|m16n8k64 row col {satfinite} s32 $byte $byte s32", kSparse,
     lower_product},
    {"mma $sparse sync aligned m16n8k64|m16n8k128 row col {satfinite} s32 u4|s4 u4|s4 s32", kSparse,
     lower_product},
    {"wmma mma sync {aligned} row|col row|col $k16 f16|f32 f16|f32 {satfinite}", kDense, lower_product},
    {"wmma mma sync aligned row|col row|col $k16 f32 bf16 bf16 f32", kDense, lower_product},
    {"wmma mma sync aligned row|col row|col m16n16k8 f32 tf32 tf32 f32", kDense, lower_product},
    {"wmma mma sync aligned row|col row|col m8n8k4 {$rnd} f64 f64 f64 f64", kDense, lower_product},
    {"wmma mma sync aligned row|col row|col $k16 s32 $byte $byte s32 {satfinite}", kDense, lower_product},
    {"wmma mma sync aligned row col m8n8k32 s32 u4|s4 u4|s4 s32 {satfinite}", kDense, lower_product},
    {"wmma mma and|xor popc sync aligned row col m8n8k128 s32 b1 b1 s32", kDense, lower_product},
};

}  // namespace

Forms product_forms() { return kProductForms; }

}  // namespace transom::jit::lower
