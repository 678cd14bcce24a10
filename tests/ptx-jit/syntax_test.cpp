#include <algorithm>
#include <bit>
#include <random>

#include "ptx-jit/program/program.h"
#include "ptx-jit/syntax/constants.h"
#include "ptx-jit/syntax/parser.h"
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

using OperandKind = ptx::Operand::Kind;

const std::string kEveryConstruct = R"(
// A comment with { and ".
.file 1 "a } b.cu", 1700000000, 512
.pragma "nounroll";
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.global .attribute(.managed) .align 8 .u64 managed = 7;
.const .v2 .f32 pairs[][2] = {{{1.0, -2.5e-1}}, {{0f40400000}}};
.global .texref image = {width = 4, filter_mode = nearest};
.extern .shared .align 32 .b8 dynamic[];
.weak .func (.reg .u32 y) twice(.reg .u32 x) .abi_preserve 8 { add.u32 y, x, x; ret; }
.func (.reg .u32 y) other(.reg .u32 x);
.alias other, twice;
.visible .entry k(.param .u64 .ptr .global .align 16 p, .param .align 4 .b8 s[3]) .maxntid 64, 2 .minnctapersm 2
{
  .reg .v4 .f32 v; .reg .b32 %r<3>; .reg .pred p1, p2; .reg .b64 %rd;
  .shared .u32 cells[2][3];
  .loc 1 2 3, function_name $L__info+4, inlined_at 1 9 0
  /* } */ mov.v4.f32 v, {0f00000000, 1.5, .5, v.g};
  setp.lt.and.s32 p1|p2, %r1, (1 << 4) - WARP_SZ, !p2;
  ld.shared::cta.u32 %r2, [cells+-4+8];
  list: .branchtargets T<2>, done;
  @!p1 brx.idx %r0, list;
  shape: .callprototype (.reg .u32 _) _ (.reg .u32 _);
T0: call (%r1), %rd, (%r2), shape;
T1: tex.2d.v4.f32.f32 v, [image, {v.x, v.y}];
done: ret;
}
.section .debug_info { $L__info: .b8 1, 2
.b32 .debug_abbrev+4 }
@@DWARF .byte 0x01, '?'
)";

// Parses everything, and returns the instructions' opcodes.
std::string read_whole(const std::string& source) {
  Program program({source});
  program.describe_variables();
  std::string opcodes;
  for (const ptx::Function* function : program.functions()) {
    for (const ptx::Instruction& instruction : program.body(*function).instructions) {
      opcodes += text("{} ", instruction.opcode);
    }
    if (function->is_kernel) Program::describe_kernel(*function, program.reach(*function));
  }
  return opcodes;
}

ptx::Constant evaluate(const std::string& expression) {
  ptx::Unit unit;
  unit.source = expression;
  ptx::Lexer lexer(unit, unit.source);
  const ptx::Constant value = ptx::parse_constant(lexer);
  REQUIRE(lexer.at(ptx::Token::Kind::kEnd));
  return value;
}

std::string repeated(std::string_view part, size_t count) {
  std::string whole;
  while (count-- > 0) whole += part;
  return whole;
}

TEST_CASE("every construct of the grammar parses, however the text was saved", "[syntax]") {
  const std::string clean = kHeader + kEveryConstruct;
  std::string with_crlf;
  for (const char letter : clean) with_crlf += letter == '\n' ? "\r\n" : std::string(1, letter);
  std::string with_cr = clean;
  std::ranges::replace(with_cr, '\n', '\r');
  for (const std::string& source :
       {clean, with_crlf, with_cr, "\xef\xbb\xbf" + clean, "// \xc3\xa9\xff\n" + clean + "// end",
        clean.substr(0, clean.size() - 1), clean + std::string(3, '\0'), "# 1 \"a.ptx\"\n" + clean}) {
    CHECK(read_whole(source) ==
          "add.u32 ret mov.v4.f32 setp.lt.and.s32 ld.shared::cta.u32 brx.idx call tex.2d.v4.f32.f32 ret ");
  }
}

TEST_CASE("syntax errors give their line and column", "[syntax]") {
  const auto [source, message] = GENERATE(table<std::string, std::string>({
      {"", "line 1, column 1: expected '.version', found the end"},
      {"\xff\xfe.", "line 1, column 1: the text is UTF-16"},
      {kHeader + "  junk", "line 4, column 3: expected a declaration, found 'junk'"},
      {kHeader + ".entry k() {\n ret\n}", "line 6, column 1: expected an operand, found '}'"},
      {kHeader + ".entry k() {\n bra nowhere;\n}", "line 5, column 6: 'nowhere' is not declared"},
      {kHeader + ".entry k() { { inner: } bra inner; }", "line 4, column 29: 'inner' is not declared"},
      {kHeader + ".entry k() { a: a: }", "line 4, column 17: 'a' is defined twice"},
      {kHeader + ".entry k() { ret;", "line 4, column 12: this '{' is never closed"},
      {kHeader + "/* open", "line 4, column 1: this comment is never closed"},
      {kHeader + ".global .u32 \x01;", "line 4, column 14: unexpected character '\\x01'"},
      {kHeader + ".global .u32 a = 09;", "line 4, column 18: '09' is not a valid number"},
      {kHeader + ".global .u32 a = 1/0;", "line 4, column 19: '/' has no value"},
      {kHeader + ".global .u32 a[1] = {1, 2};", "line 4, column 25: too many initialisers"},
      {kHeader + ".global .align 3 .u32 a;", "line 4, column 9: an alignment must be a power of two"},
      {kHeader + ".global .u32 a; .global .u32 a;", "line 4, column 30: 'a' is defined twice"},
  }));
  const Error error = error_of([&] { read_whole(source); });
  CHECK(error.kind() == Error::Kind::kInvalidPtx);
  CHECK_THAT(error.what(), ContainsSubstring(message));
}

TEST_CASE("input past the limits is refused", "[syntax]") {
  const auto [source, message] = GENERATE(table<std::string, std::string>({
      {".entry k() " + repeated("{", 100000) + repeated("}", 100000), "nesting is deeper than 256"},
      {".entry k() { mov.b32 " + repeated("[", 100000) + "; }", "nesting is deeper than 256"},
      {".global .u32 a = " + repeated("(-", 100000), "nesting is deeper than 256"},
      {".global .u32 a" + repeated("[1]", 1000) + ";", "too many dimensions"},
      {".global .u64 a[1 << 30][1 << 30][1 << 30];", "too large"},
      {".global .u8 a[2][1 << 30] = {{1}, {1}};", "too large"},
      {".entry k() { .reg .b32 a<200000000>, b<200000000>; }", "more than 268435456 registers"},
      {".entry k(.param .b8 a[40000]) {}", "more than 32764 bytes"},
  }));
  const Error error = error_of([&] { read_whole(kHeader + source); });
  CHECK_THAT(error.what(), ContainsSubstring(message));
  CHECK(error.kind() == Error::Kind::kPastLimit);
}

TEST_CASE("names mean their innermost declaration", "[syntax]") {
  const std::string source{kHeader + R"(.entry k() {
    .reg .b32 %r<20>, x;
    mov.b32 %r12, x;
    { .reg .b64 %r1<3>, x; mov.b64 %r12, x; mov.b32 %r13, %r012; again: bra again; bra end; }
    { again: bra again; }
    mov.b32 %r12, x;
    end: })"};
  Program program({source});
  const ptx::Body& body = program.body(*program.find_kernel("k"));
  const auto operand = [&](int instruction, int index) {
    return body.instructions[instruction].operands[index];
  };
  for (const int index : {0, 1}) {
    CHECK(operand(0, index).index == operand(6, index).index);
    CHECK(operand(0, index).index != operand(1, index).index);
    CHECK(operand(1, index).type.bits() == 64);
  }
  CHECK(operand(2, 0).index == operand(0, 0).index + 1);
  CHECK(operand(2, 1).kind != OperandKind::kRegister);
  CHECK(body.labels[operand(3, 0).index].instruction == 3);
  CHECK(body.labels[operand(4, 0).index].instruction == 7);
  CHECK(body.labels[operand(5, 0).index].instruction == 5);
}

TEST_CASE("constant expressions follow PTX's rules", "[syntax]") {
  const auto [expression, value] =
      GENERATE(table<std::string, uint64_t>({{"0x1F + 017 + 0b101 + 10U", 61},
                                             {"1 + 2 * 3 << 1 | 1", 15},
                                             {"-8 >> 1", -4ULL},
                                             {"-8U >> 61", 7},
                                             {"-1 < 0", 1},
                                             {"-1 < 0U", 0},
                                             {"(.s64)~0 < 0", 1},
                                             {"-7 / 2", -3ULL},
                                             {"-1 % 10", 5},
                                             {"0 ? 1 : 1 && !0 ? 2 : 3", 2},
                                             {"0x1e+1", 31},
                                             {"1e+1", std::bit_cast<uint64_t>(10.0)},
                                             {"-0f3F800000", 0xbf800000},
                                             {"1.5 * 0d4000000000000000", std::bit_cast<uint64_t>(3.0)}}));
  CHECK(evaluate(expression).bits == value);
}

TEST_CASE("random expressions have the host's value", "[syntax]") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const uint64_t a = random(), b = random() >> 20, c = random() % 64, d = random() | 1;
    CHECK(evaluate(text("{}U + {:#x} * ~{} ^ {}U >> 0{:o} & -{}U / {}", a, b, d, a, c, b, d)).bits ==
          ((a + b * ~d) ^ ((a >> c) & (-b / d))));
  }
}

TEST_CASE("damaged text gives an error and nothing worse", "[syntax]") {
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::string source = kHeader + kEveryConstruct;
    const size_t place = random() % source.size();
    switch (random() % 4) {
      case 0: source.resize(place); break;
      case 1: source.erase(place, random() % 8); break;
      case 2: source[place] = static_cast<char>(random()); break;
      default: source.insert(place, source.substr(random() % source.size(), random() % 12));
    }
    try {
      read_whole(source);
    } catch (const Error& error) {
      ++refused;
      REQUIRE(std::string_view(error.what()).starts_with("PTX line "));
    }
  }
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace transom::jit::testing
