// TRANSOM_PASSES, and what else decides the code that a request gets.
#include <fcntl.h>

#include <regex>

#include "ptx-jit/client/compiler_identity.h"
#include "support/files.h"
#include "support/host.h"
#include "support/settings.h"
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

namespace fs = std::filesystem;

const std::string kSumKernel = kernel(
    "ld.global.f32 %r1, [%a]; add.f32 %r1, %r1, %r1; shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;"
    "st.global.f32 [%b], %r1;");

std::string ir_with(const std::string& passes) {
  const ScopedVariable setting("TRANSOM_PASSES", passes);
  return translate(Source(kHeader + kSumKernel),
                   {.gpu = "gfx1100", .kernels = {"k"}, .output = Output::kLlvm})
      .bytes;
}

std::string report_with(const std::string& passes) {
  const ScopedVariable setting("TRANSOM_PASSES", passes);
  return standard_error_of([] { assembly(kSumKernel, "gfx1100"); });
}

TEST_CASE("passes are skipped by name, range or kind, and the cache tells the results apart", "[pipeline]") {
  const std::string nan_test = "fcmp uno";
  CHECK_THAT(ir_with(""), ContainsSubstring(nan_test));
  for (const char* skips :
       {"skip=canonical-nans", " verify, skip=lower..inline", "skip=semantics", "skip=all"})
    CHECK_THAT(ir_with(skips), !ContainsSubstring(nan_test));
  CHECK_THAT(ir_with("skip=optimisation,skip=remedy"), ContainsSubstring(nan_test));
  CHECK_THAT(ir_with("skip=optimisation"), ContainsSubstring("br label"));
  CHECK_THAT(ir_with(""), !ContainsSubstring("br label"));
}

TEST_CASE("every kernel can be scheduled", "[pipeline]") {
  CHECK_THAT(ir_with(""), !ContainsSubstring("transom-stops"));
  CHECK_THAT(ir_with("schedule-all"), ContainsSubstring("transom-stops"));
}

TEST_CASE("dumps and times come with every run, even a warm one", "[pipeline]") {
  CHECK(report_with("verify").empty());
  for (int run = 0; run < 2; ++run) {
    const std::string dumps = report_with("dump=lower,dump=expand-collectives");
    const size_t second = dumps.find("; transom: after expand-collectives\n");
    REQUIRE(second != std::string::npos);
    CHECK(dumps.starts_with("; transom: after lower\n"));
    CHECK(dumps.find("update.dpp") > second);
    CHECK_THAT(dumps, ContainsSubstring("update.dpp"));
  }
  const std::string times = report_with("time,skip=combine");
  CHECK_THAT(times, ContainsSubstring(" ms  simplify\n") && ContainsSubstring(" ms  generate-code\n"));
  CHECK_THAT(times, !ContainsSubstring("combine"));
}

TEST_CASE("a setting that is not understood is refused, with the choices", "[pipeline]") {
  const std::pair<const char*, const char*> cases[] = {
      {"skip=inlining", "there is no pass 'inlining'; the passes are lower, "},
      {"dump", "there is no pass ''"},
      {"skip=expand-collectives", "cannot be skipped"},
      {"skip=combine..inline", "combine comes after inline"},
      {"quick", "'quick' is none of verify, time"},
      {"llvm=-no-such-option", "no-such-option"}};
  for (const auto& [passes, message] : cases)
    CHECK_THAT(error_of([&] { ir_with(passes); }).what(), ContainsSubstring(message));
}

TEST_CASE("the manual has the table of passes", "[pipeline]") {
  const TemporaryFolder folder;
  const fs::path table = folder.path() / "table";
  REQUIRE(std::system(text("'{}/transom-jit' --passes > '{}'", library_directory().string(), table.string())
                          .c_str()) == 0);  // NOLINT(bugprone-command-processor)
  CHECK_THAT(read_file(table), ContainsSubstring("`inline`"));
  CHECK_THAT(read_file(TRANSOM_SOURCE_DIR "/docs/translator.md"), ContainsSubstring(read_file(table)));
}

TEST_CASE("the compiler's identity covers its libraries, and not its place", "[pipeline]") {
  const auto identity = [](const std::string& changed) {
    const TemporaryFolder folder;
    fs::create_directory(folder.path() / "rocm");
    for (const std::string name :
         {"transom-jit", "rocm/libamd_comgr.so.2", "rocm/libLLVM.so.19.1", "rocm/libdrm.so.2"})
      write_file(folder.path() / name, name + (name == changed ? "b" : "a"));
    return identity_of_compiler(folder.path() / "transom-jit");
  };
  CHECK(identity("") == identity("rocm/libdrm.so.2"));
  for (const char* name : {"transom-jit", "rocm/libamd_comgr.so.2", "rocm/libLLVM.so.19.1"})
    CHECK(identity("") != identity(name));
}

TEST_CASE("no instruction hides from LLVM in inline assembly", "[pipeline]") {
  const std::string ptx = kernel(
      "ld.global.f32 %r1, [%a]; fma.rm.f32 %r1, %r1, %r1, %r1; sub.rn.f32 %r1, 0f00000000, %r1;"
      "sin.approx.f32 %r2, 0f3F800000; membar.gl; st.global.v2.f32 [%b], {%r1, %r2};");
  for (const char* gpu : kTargets) {
    const std::string code = assembly(ptx, gpu);
    INFO(code);
    CHECK(occurrences(code, "ASMSTART") > 0);
    CHECK(occurrences(code, "ASMSTART") == occurrences(code, "ASMSTART\n\t;;#ASMEND"));
  }
}

TEST_CASE("a long branch leaves the caller's scalar registers alone", "[pipeline]") {
  // Each level keeps a pair of registers, so that none below the caller's is left.
  std::string nest;
  for (int level = 0; level < 17; ++level) {
    nest = text(
        "ld.volatile.global.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra end{0}; {1} end{0}: "
        "st.volatile.global.u32 [%a], %r;",
        level, nest);
  }
  const std::string callee = text(
      ".func f(.param .u64 p) {{ .reg .b64 %a; .reg .b32 %r; .reg .pred %p; ld.param.u64 %a, [p]; {} ret; }}",
      nest);
  const ScopedVariable short_reach("TRANSOM_PASSES", "skip=inline,llvm=-amdgpu-s-branch-bits=5");
  const std::string code =
      assembly(callee + kernel("{ .param .u64 x; st.param.u64 [x], %a; call f, (x); }"), "gfx942");
  INFO(code);
  REQUIRE(occurrences(code, "s_getpc_b64") > 1);
  // The first run of registers that a function must keep.
  for (int first = 30; first < 40; first += 2) {
    const bool is_taken = occurrences(code, text("s_getpc_b64 s[{}:", first)) != 0;
    const bool is_saved = std::regex_search(code, std::regex(text(R"(v_writelane_b32 v\d+, s{},)", first)));
    CHECK((!is_taken || is_saved));
  }
}

TEST_CASE("scalar registers limit occupancy on gfx9 alone", "[pipeline]") {
  CHECK(find_gpu("gfx942")->waves_per_simd(32, 96) == 8);
  CHECK(find_gpu("gfx942")->waves_per_simd(32, 106) == 7);
  CHECK(find_gpu("gfx1100")->waves_per_simd(32, 106) == 16);
}

}  // namespace
}  // namespace transom::jit::testing
