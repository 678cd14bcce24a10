// What matrix instructions become. tests/programs/ptx checks their results.
#include <algorithm>
#include <regex>

#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

std::string looping_kernel(const std::string& round, const std::string& gpu) {
  return assembly(kernel(text(R"(
.reg .b32 %x<8>, %y<8>, %s<8>, %row; .shared .align 32 .b8 tiles[8192];
ld.global.v4.b32 {{%s0, %s1, %s2, %s3}}, [%a]; ld.global.v4.b32 {{%s4, %s5, %s6, %s7}}, [%a+16];
ld.param.u32 %r1, [b]; mov.u32 %r2, tiles; shr.u32 %r3, %r0, 5; mad.lo.u32 %r3, %r3, 512, %r2;
mad.lo.u32 %r4, %r0, 48, %r2; setp.ge.u32 %p1, %r3, %r1;
again: bar.sync 0; and.b32 %r5, %r1, 1024;
{}
sub.u32 %r1, %r1, 1024; setp.gt.s32 %p0, %r1, 0; @%p0 bra again;
st.global.v4.b32 [%a], {{%s0, %s1, %s2, %s3}}; st.global.v4.b32 [%a+16], {{%s4, %s5, %s6, %s7}};)",
                              round)),
                  gpu);
}

// Returns the assembly from the label of the kernel's only loop to its branch.
std::string loop_of(const std::string& round, const std::string& gpu) {
  const std::string code = looping_kernel(round, gpu);
  const size_t start = code.find("\n.LBB");
  return code.substr(start, code.rfind("s_cbranch") - start);
}

TEST_CASE("a loop of products exchanges nothing between lanes", "[matrices]") {
  const std::string mma = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 ";
  const std::string sums = "{%s0, %s1, %s2, %s3, %s4, %s5, %s6, %s7}";
  const std::string rounds[] = {
      "add.u32 %row, %r4, %r5; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%x0, %x1, %x2, %x3}, [%row];"
      "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%y0, %y1}, [%row+2048];" +
          mma + "{%s0, %s1, %s2, %s3}, {%x0, %x1, %x2, %x3}, {%y0, %y1}, {%s0, %s1, %s2, %s3};" +
          "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%y2, %y3}, [%row+2064];" + mma +
          "{%s4, %s5, %s6, %s7}, {%x0, %x1, %x2, %x3}, {%y2, %y3}, {%s4, %s5, %s6, %s7};",
      "add.u32 %row, %r3, %r5; wmma.load.a.sync.aligned.row.m16n16k16.shared.s8 {%x0, %x1}, [%row], 32;"
      "wmma.load.b.sync.aligned.col.m16n16k16.shared.s8 {%y0, %y1}, [%row+2048], 32;"
      "wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32 " +
          sums + ", {%x0, %x1}, {%y0, %y1}, " + sums + ";"};
  for (const std::string& round : rounds) {
    for (const std::string gpu : {"gfx90a", "gfx942", "gfx1100", "gfx1201"}) {
      const std::string loop = loop_of(round, gpu);
      INFO(gpu << loop);
      // One for each warp.
      CHECK(occurrences(loop, "\tv_mfma") == (gpu.starts_with("gfx9") ? 2 : 0));
      CHECK(occurrences(loop, "\tv_wmma") == (gpu.starts_with("gfx9") ? 0 : 1));
      CHECK(occurrences(loop, "permute") + occurrences(loop, "readlane") + occurrences(loop, "cndmask") == 0);
    }
  }
}

TEST_CASE("nor does one with scaled sums, plain loads or swizzled tiles", "[matrices]") {
  const auto products = [](const std::string& sums) {
    return text(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%t0, %t1, %t2, %t3}}, {0}, {{%y0, %y1}}, {1};"
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%t4, %t5, %t6, %t7}}, {0}, {{%y2, %y3}}, {1};",
        "{%x0, %x1, %x2, %x3}", sums);
  };
  std::string round =
      ".reg .b32 %t<8>, %scale, %place; and.b32 %place, %r0, 7; shl.b32 %place, %place, 4; shl.b32 %row, "
      "%r0, 7;"
      "add.u32 %row, %row, 16; xor.b32 %row, %row, %place; ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 "
      "{%x0, %x1, %x2, %x3}, "
      "[%row];";
  for (int word = 0; word < 4; ++word) round += text("ld.shared.b32 %y{}, [%r4+{}];", word, 16 * word);
  round += products("{0f00000000, 0f00000000, 0f00000000, 0f00000000}");
  for (int sum = 0; sum < 8; ++sum)
    round += text("ld.shared.b32 %scale, [%r4+{1}]; fma.rn.f32 %s{0}, %t{0}, %scale, %s{0};", sum,
                  1024 + sum % 2 * 4);
  for (const std::string gpu : {"gfx90a", "gfx942", "gfx1100", "gfx1201"}) {
    const std::string loop = loop_of(round, gpu);
    INFO(gpu << loop);
    CHECK(occurrences(loop, "\tv_mfma") + occurrences(loop, "\tv_wmma") > 0);
    CHECK(occurrences(loop, "permute") + occurrences(loop, "readlane") + occurrences(loop, "dpp") == 0);
  }
}

TEST_CASE("FP8 takes the matrix units' own instructions where they can hold it", "[matrices]") {
  const auto product = [](const char* types, const char* gpu) {
    return looping_kernel(
        text(
            "add.u32 %row, %r4, %r5; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%x0, %x1, %x2, %x3}}, [%row];"
            "mma.sync.aligned.m16n8k32.row.col.f32.{1}.f32 {0}, {{%x0, %x1, %x2, %x3}}, {{%x0, %x1}}, {0};",
            "{%s0, %s1, %s2, %s3}", types),
        gpu);
  };
  CHECK(occurrences(product("e4m3.e4m3", "gfx942"), "16x16x32_fp8_fp8") == 2);
  CHECK(occurrences(product("e5m2.e4m3", "gfx942"), "16x16x16_f16") == 4);
  CHECK(occurrences(product("e5m2.e4m3", "gfx950"), "16x16x32_fp8_bf8") == 2);
  CHECK(occurrences(product("e4m3.e5m2", "gfx1201"), "16x16x16_bf8_fp8") == 2);
  CHECK(occurrences(product("e4m3.e4m3", "gfx1100"), "v_wmma_f32_16x16x16_f16") == 2);
}

TEST_CASE("two products along k take one of gfx950's instructions", "[matrices]") {
  const auto step = [](int offset) {
    return text(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%x0, %x1, %x2, %x3}}, [%row+{0}];"
        "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{%y0, %y1}}, [%row+{0}+2048];"
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {1}, {{%x0, %x1, %x2, %x3}}, {{%y0, %y1}}, {1};",
        offset, "{%s0, %s1, %s2, %s3}");
  };
  const std::string start = "add.u32 %row, %r4, %r5;" + step(0);
  const std::string fused = loop_of(start + step(32), "gfx950");
  INFO(fused);
  CHECK(occurrences(fused, "\tv_mfma_f32_16x16x32_f16") == 2);
  CHECK(occurrences(fused, "\tv_mfma") == 2);
  CHECK(occurrences(fused, "permute") == 0);
  // The other Instincts load whole rows for it.
  const std::string deep = loop_of(start + step(32), "gfx942");
  CHECK(occurrences(deep, "\tv_mfma") == 4);
  CHECK(occurrences(deep, "\tds_read_b128") == occurrences(deep, "\tds_read"));
  // The first product's results must exist here.
  CHECK(occurrences(loop_of(start + "xor.b32 %s4, %s4, %s0;" + step(32), "gfx950"), "\tv_mfma") == 4);
}

TEST_CASE("a product's results are not waited for while another could start", "[matrices]") {
  std::string round = ".reg .b32 %t<4>; add.u32 %row, %r4, %r5;";
  for (int step = 0; step < 4; ++step) {
    round += text(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%x0, %x1, %x2, %x3}}, [%row+{0}];"
        "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{%y0, %y1}}, [%row+{0}+2048];"
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{%t0, %t1, %t2, %t3}}, {{%x0, %x1, %x2, %x3}}, "
        "{{%y0, %y1}}, {{0f00000000, 0f00000000, 0f00000000, 0f00000000}};",
        32 * step);
    for (int sum = 0; sum < 4; ++sum) round += text("fma.rn.f32 %s{0}, %t{0}, 0f40400000, %s{0};", sum);
  }
  const std::string loop = loop_of(round, "gfx90a");
  INFO(loop);
  const std::string before_first_use = loop.substr(0, loop.find("_fma_"));
  CHECK(occurrences(before_first_use, "\tv_mfma") >= 2);
  CHECK(occurrences(loop.substr(0, loop.find("\tv_mfma")), "\tds_read") >= 6);
}

TEST_CASE("a loop that may part two warps has a version that exchanges nothing", "[matrices]") {
  const std::string sums = "{%s0, %s1, %s2, %s3, %s4, %s5, %s6, %s7}";
  const std::string loops = looping_kernel(
      "@%p1 bra skip; add.u32 %row, %r3, %r5;"
      "wmma.load.a.sync.aligned.row.m16n16k16.shared.s8 {%x0, %x1}, [%row], 32;"
      "wmma.load.b.sync.aligned.col.m16n16k16.shared.s8 {%y0, %y1}, [%row+2048], 32;"
      "wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32 " +
          sums + ", {%x0, %x1}, {%y0, %y1}, " + sums + "; skip:",
      "gfx942");
  INFO(loops);
  const auto is_plain_product = [](const std::string& block) {
    return occurrences(block, "\tv_mfma") == 2 && occurrences(block, "permute") == 0;
  };
  CHECK(std::ranges::any_of(split(std::regex_replace(loops, std::regex("s_c?branch"), "\f"), '\f'),
                            is_plain_product));
}

TEST_CASE("only a small block with whole warps in its rows is mirrored", "[matrices]") {
  const Source source(
      kHeader +
      kernel("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r3, %r4}, {%r0, %r0}, {%r0}, {%r0, %r0};"
             "st.v2.u32 [%a], {%r3, %r4};"));
  const auto is_mirrored = [&](const std::vector<uint32_t>& block) {
    const Request request{
        .gpu = "gfx90a", .kernels = {"k"}, .specialisation = {block}, .mirrors_warps = true};
    return translate(source, request).kernels[0].is_mirrored;
  };
  CHECK(is_mirrored({64, 4, 1}));
  CHECK(!is_mirrored({1024, 1, 1}));
  CHECK(!is_mirrored({16, 4, 1}));
}

TEST_CASE("a product in software is compiled once, however often it is used", "[matrices]") {
  std::string body = "ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%a];";
  for (int copy = 0; copy < 80; ++copy) {
    body += "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r3, %r4}, {%r1, %r3}, {%r4}, {%r1, %r2};";
  }
  const std::string code = assembly(kernel(body + "st.v2.u32 [%a], {%r3, %r4};"), "gfx1030");
  // Two rows and two columns, of four words each.
  CHECK(occurrences(code, "\tds_bpermute") == 16);
  CHECK(occurrences(code, "\tv_dot2") == 16);
}

}  // namespace
}  // namespace transom::jit::testing
