// The host's vector instructions, from which the common operations are built. Each is given twice: as text,
// for the interpreter, and as its encoding, for the compiler. So both run the very same instruction, and
// agree even on which NaN comes out.
#pragma once
#include "emulator/gpu_model.h"

namespace transom::emulator {

// Eight lanes of 32 bits, or four of 64.
using Vector = u32 __attribute__((vector_size(32)));

struct Primitive {
  enum Shape : u8 {
    kUnary,
    kNarrowing,  // Unary, with the roles of the encoding's two registers exchanged.
    kBinary,
    kAccumulating,  // The result takes the place of the third operand.
    kBlending,
  };

  Shape shape;
  u32 encoding;   // As Assembler::vector takes it.
  int immediate;  // Negative if there is none.
  Vector (*run)(Vector a, Vector b, Vector c);

  constexpr unsigned arity() const { return shape < kBinary ? 1 : (shape == kBinary ? 2 : 3); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the text must be a bare literal.
#define TRANSOM_PRIMITIVE(name, shape, encoding, immediate, text)             \
  inline constexpr Primitive name {                                           \
    Primitive::shape, encoding, immediate, [](Vector a, Vector b, Vector c) { \
      Vector result;                                                          \
      asm(text : "=&x"(result) : "x"(a), "x"(b), "x"(c), "n"(immediate));     \
      return result;                                                          \
    }                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define TRANSOM_UNARY(name, encoding, text) TRANSOM_PRIMITIVE(name, kUnary, encoding, -1, text)
#define TRANSOM_BINARY(name, encoding, mnemonic) \
  TRANSOM_PRIMITIVE(name, kBinary, encoding, -1, mnemonic " %2, %1, %0")
#define TRANSOM_BINARY_WITH(name, encoding, mnemonic, immediate) \
  TRANSOM_PRIMITIVE(name, kBinary, encoding, immediate, mnemonic " %4, %2, %1, %0")

namespace host {

TRANSOM_BINARY(kAdd, 0x11fe, "vpaddd");
TRANSOM_BINARY(kSubtract, 0x11fa, "vpsubd");
TRANSOM_BINARY(kMultiply, 0x1240, "vpmulld");
TRANSOM_BINARY(kAnd, 0x11db, "vpand");
TRANSOM_BINARY(kAndNotFirst, 0x11df, "vpandn");
TRANSOM_BINARY(kOr, 0x11eb, "vpor");
TRANSOM_BINARY(kXor, 0x11ef, "vpxor");
// A count beyond 31 shifts everything out.
TRANSOM_BINARY(kShiftLeft, 0x1247, "vpsllvd");
TRANSOM_BINARY(kShiftRight, 0x1245, "vpsrlvd");
TRANSOM_BINARY(kShiftRightSigned, 0x1246, "vpsravd");
TRANSOM_BINARY(kEqual, 0x1176, "vpcmpeqd");
TRANSOM_BINARY(kGreaterSigned, 0x1166, "vpcmpgtd");
TRANSOM_BINARY(kMin, 0x123b, "vpminud");
TRANSOM_BINARY(kMax, 0x123f, "vpmaxud");
TRANSOM_BINARY(kMinSigned, 0x1239, "vpminsd");
TRANSOM_BINARY(kMaxSigned, 0x123d, "vpmaxsd");
TRANSOM_BINARY(kMultiplyEven, 0x11f4, "vpmuludq");
TRANSOM_BINARY(kMultiplyEvenSigned, 0x1228, "vpmuldq");
TRANSOM_BINARY(kDotBytes, 0x1204, "vpmaddubsw");  // Unsigned by signed, summed in pairs.
TRANSOM_BINARY(kDotWords, 0x11f5, "vpmaddwd");
TRANSOM_BINARY(kPickBytes, 0x1200, "vpshufb");
TRANSOM_BINARY(kPackWords, 0x122b, "vpackusdw");
TRANSOM_PRIMITIVE(kBlend, kBlending, 0x134a, -1, "vblendvps %3, %2, %1, %0");
TRANSOM_PRIMITIVE(kBlendBytes, kBlending, 0x134c, -1, "vpblendvb %3, %2, %1, %0");
TRANSOM_BINARY_WITH(kBlendOdd, 0x1302, "vpblendd", 0xaa);
TRANSOM_UNARY(kRepeatOdd, 0x2116, "vmovshdup %1, %0");

// Eight 64-bit values take two vectors: the front has lanes 0, 1, 4 and 5, and the back has the others.
TRANSOM_BINARY(kJoinFront, 0x0114, "vunpcklps");
TRANSOM_BINARY(kJoinBack, 0x0115, "vunpckhps");
TRANSOM_BINARY_WITH(kLowHalves, 0x01c6, "vshufps", 0x88);
TRANSOM_BINARY_WITH(kHighHalves, 0x01c6, "vshufps", 0xdd);
TRANSOM_BINARY_WITH(kConcatenate, 0x1306, "vperm2f128", 0x20);
template <int Order>
TRANSOM_PRIMITIVE(kPermuteQuarters, kUnary, 0x11300, Order, "vpermq %4, %1, %0");

TRANSOM_UNARY(kFloatFromInteger, 0x015b, "vcvtdq2ps %1, %0");
TRANSOM_UNARY(kIntegerFromFloat, 0x215b, "vcvttps2dq %1, %0");
TRANSOM_UNARY(kDoubleFromFloat, 0x015a, "vcvtps2pd %x1, %0");
TRANSOM_UNARY(kFloatFromDouble, 0x115a, "vcvtpd2ps %1, %x0");
TRANSOM_UNARY(kFloatFromHalf, 0x1213, "vcvtph2ps %x1, %0");
TRANSOM_PRIMITIVE(kHalfFromFloat, kNarrowing, 0x131d, 4, "vcvtps2ph %4, %1, %x0");
TRANSOM_UNARY(kWidenWords, 0x1233, "vpmovzxwd %x1, %0");

enum Rounding { kToNearest = 8, kDown, kUp, kTowardZero };
enum Relation {
  kIsEqual,
  kIsLess,
  kIsAtMost,
  kIsUnordered,
  kIsUnequal,
  kIsNotGreater = 10,
  kIsLessOrGreater = 12
};

template <class Real>
struct Arithmetic;

#define TRANSOM_ARITHMETIC(Real, suffix, prefix, wide)                                                  \
  template <>                                                                                           \
  struct Arithmetic<Real> {                                                                             \
    static TRANSOM_BINARY(kAdd, (prefix) | 0x158, "vadd" suffix);                                       \
    static TRANSOM_BINARY(kSubtract, (prefix) | 0x15c, "vsub" suffix);                                  \
    static TRANSOM_BINARY(kMultiply, (prefix) | 0x159, "vmul" suffix);                                  \
    static TRANSOM_BINARY(kDivide, (prefix) | 0x15e, "vdiv" suffix);                                    \
    static TRANSOM_BINARY(kMin, (prefix) | 0x15d, "vmin" suffix);                                       \
    static TRANSOM_BINARY(kMax, (prefix) | 0x15f, "vmax" suffix);                                       \
    static TRANSOM_UNARY(kSquareRoot, (prefix) | 0x151, "vsqrt" suffix " %1, %0");                      \
    static TRANSOM_PRIMITIVE(kFuse, kAccumulating, (wide) << 16 | 0x12b8, -1,                           \
                             "vmovaps %3, %0; vfmadd231" suffix " %2, %1, %0");                         \
    template <Relation How>                                                                             \
    static TRANSOM_BINARY_WITH(kCompare, (prefix) | 0x1c2, "vcmp" suffix, int{How});                    \
    template <Rounding How>                                                                             \
    static TRANSOM_PRIMITIVE(kRound, kUnary, 0x1308 + (wide), int{How}, "vround" suffix " %4, %1, %0"); \
  }
TRANSOM_ARITHMETIC(float, "ps", 0, 0);
TRANSOM_ARITHMETIC(double, "pd", 0x1000, 1);

}  // namespace host
}  // namespace transom::emulator
