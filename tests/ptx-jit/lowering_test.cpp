// What the translator refuses, and the shape of the code that it makes. Results are checked by running
// programs.
#include "tests/ptx-jit/support.h"
#include "transom/kernel_abi.h"

namespace transom::jit::testing {
namespace {

TEST_CASE("a fault in one kernel fails that kernel alone, by name", "[lowering]") {
  using enum Error::Kind;
  const std::tuple<std::string, Error::Kind, std::string> faults[] = {
      {"wgmma.fence.sync.aligned;", kUnsupported, "instruction 'wgmma.fence.sync.aligned' is not supported"},
      {"call newer;", kUnsupported, "line 4, column 17: instruction 'tcgen05.fence::before_thread_sync'"},
      {"add.s32.strange %r1, %r1, 1;", kUnsupported, "with the modifier '.strange'"},
      {"add.sat.u32 %r1, %r1, 1;", kUnsupported, "with this combination of modifiers"},
      {"add.rn.rz.f32 %r1, %r1, %r1;", kUnsupported, "with this combination of modifiers"},
      {"cvt.rn.s32.f32 %r1, %r1;", kUnsupported, "with this combination of modifiers"},
      {"mov.u32 %r1, %current_graph_exec;", kUnsupported, "special register '%current_graph_exec'"},
      {"add.s32 %r1, %r1;", kInvalidPtx, "takes the operands 'd, a, b', but has 2"},
      {"add.s64 %d1, %r1, 1;", kInvalidPtx, "operand '%r1' of 'add.s64' must have 64 bits"},
      {"add.s32 %r1, -%r1, 1;", kInvalidPtx, "cannot be negated"},
      {"mov.b32 1, %r1;", kInvalidPtx, "must be a register"},
      {"ld.v2.u32 %r1, [%a];", kInvalidPtx, "must be a vector of 2"},
      {"st.param.u64 [a], 0;", kInvalidPtx, "is read-only"},
      {"bra %r1;", kInvalidPtx, "is not a place to branch to"},
      {"call absent, (%r1);", kInvalidPtx, "has other parameters"},
      {"call absent;", kUnresolvedSymbol, "function 'absent' is not defined"},
      {"ld.global.u32 %r1, [elsewhere];", kUnresolvedSymbol, "variable 'elsewhere' is not defined"},
  };
  std::string ptx = kHeader + ".func newer() { tcgen05.fence::before_thread_sync; }\n" +
                    ".extern .func absent(); .extern .global .u32 elsewhere;\n" +
                    kernel("st.u32 [%a], 1;", "sound");
  for (size_t index = 0; index < std::size(faults); ++index)
    ptx += kernel(std::get<0>(faults[index]), text("k{}", index));
  const Source source(ptx);
  CHECK(describe(source).kernels.size() == std::size(faults) + 1);
  CHECK(!translate(source, {"gfx1100", {"sound"}}).bytes.empty());
  CHECK(error_of([&] { translate(source, {"gfx1100", {"k0"}}); }).kind() == kUnsupported);

  const std::vector<KernelProblem> problems = check(source, "gfx1100");
  REQUIRE(problems.size() == std::size(faults));
  for (size_t index = 0; index < problems.size(); ++index) {
    const auto& [body, kind, message] = faults[index];
    INFO(body);
    CHECK(problems[index].kind == kind);
    CHECK_THAT(problems[index].message, ContainsSubstring(message));
  }
}

TEST_CASE("what is not PTX at all fails the module", "[lowering]") {
  const auto [body, message] = GENERATE(table<std::string, std::string>(
      {{"frobnicate.u32 %r1;", "line 8, column 1: 'frobnicate' is not a PTX instruction"},
       {"mov.u32 %r1, %r99;", "line 8, column 14: '%r99' is not declared"}}));
  const Error error = error_of([&] { describe(Source(kHeader + kernel(body))); });
  CHECK(error.kind() == Error::Kind::kInvalidPtx);
  CHECK_THAT(error.what(), ContainsSubstring(message));
}

TEST_CASE("requests for what does not exist say so", "[lowering]") {
  const Source source(kHeader +
                      kernel(".shared .b8 big[70000]; st.shared.u8 [big], 0; st.shared.u8 [big+69999], 0;"));
  CHECK_THAT(error_of([&] { translate(source, {"gfx803", {"k"}}); }).what(), ContainsSubstring("gfx1100"));
  CHECK_THAT(error_of([&] { translate(source, {"gfx942", {"j"}}); }).what(),
             ContainsSubstring("no kernel 'j'"));
  CHECK_THAT(error_of([&] { translate(source, {"gfx942", {"k"}}); }).what(),
             ContainsSubstring("70000 bytes of shared"));
  const std::string spilled = translate(source, {"gfx942", {"k"}, true, Output::kAssembly}).bytes;
  CHECK_THAT(spilled, ContainsSubstring("ds_write_b8") && ContainsSubstring("buffer_store_byte"));
}

TEST_CASE("every GPU in the table gets code", "[lowering]") {
  for (const std::string& gpu : gpu_names()) {
    CHECK_THAT(assembly(kernel("st.u32 [%a], %r0;"), gpu),
               ContainsSubstring("amdhsa--" + gpu + "\n") &&
                   ContainsSubstring(text(".wavefront_size: {}", find_gpu(gpu)->wave_size)));
  }
}

TEST_CASE("generic accesses get their address space back", "[lowering]") {
  const std::string ptx =
      ".func put(.param .b64 to) { .reg .b64 p; ld.param.b64 p, [to]; st.u32 [p+4], 7; }\n" + kernel(R"(
    .shared .align 4 .b8 cells[4096]; .local .align 8 .b8 depot[16];
    cvta.shared.u64 %d0, cells; mov.u64 %d1, depot; cvta.local.u64 %d1, %d1;
    call put, (%d1); or.b64 %d2, %d1, 4; ld.u32 %r1, [%d2];
    again: st.u32 [%d0], %r1; add.s64 %d0, %d0, 4; sub.u32 %r0, %r0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra again;
    ld.u64 %d3, [%a]; st.u32 [%d3], %r1;)");
  for (const char* gpu : kTargets) {
    CHECK_THAT(assembly(ptx, gpu), !ContainsSubstring("\tflat_") && ContainsSubstring("\tds_") &&
                                       ContainsSubstring("private_segment_fixed_size 0") &&
                                       !ContainsSubstring("s_swappc"));
  }
}

TEST_CASE("an access that may be to several spaces stays generic", "[lowering]") {
  const std::string body =
      GENERATE("setp.eq.u32 %p0, %r0, 0; selp.b64 %d1, %d0, %a, %p0;", "st.u64 [%a], %d0; ld.u64 %d1, [%b];",
               // The address is `a` plus a distance within shared memory, which must not make it shared.
               "ld.u64 %d2, [%b]; sub.s64 %d2, %d0, %d2; add.s64 %d1, %a, %d2;",
               "ld.u64 %d2, [%b]; sub.s64 %d2, %a, %d2; add.s64 %d1, %d0, %d2;");
  const std::string ptx = kernel(".shared .b32 cell; cvta.shared.u64 %d0, cell;" + body + "st.u16 [%d1], 1;");
  CHECK_THAT(assembly(ptx, "gfx1100"), ContainsSubstring("flat_store_b16"));
}

TEST_CASE("ordinary arithmetic switches no modes, and fuses only where PTX allows", "[lowering]") {
  const auto code = [](const char* modifiers) {
    return assembly(
        kernel(
            text("ld.v2.f32 {{%r1, %r2}}, [%a]; mul{0}.f32 %r1, %r1, %r2; add{0}.f32 %r1, %r1, %r2;"
                 "cvt.rn.f16.f32 %h0, %r1; ex2.approx.ftz.f32 %r1, %r1; st.f32 [%b], %r1; st.b16 [%a], %h0;",
                 modifiers)),
        "gfx1100");
  };
  for (const char* modifiers : {"", ".rn", ".ftz"}) {
    CHECK_THAT(code(modifiers), !ContainsSubstring("s_round_mode") && !ContainsSubstring("s_denorm_mode") &&
                                    !ContainsSubstring("s_setreg") && !ContainsSubstring("v_cmp_class"));
  }
  CHECK_THAT(code(""), ContainsSubstring("v_fma") && ContainsSubstring("float_denorm_mode_32 3"));
  CHECK_THAT(code(".rn"), !ContainsSubstring("v_fma"));
  CHECK_THAT(code(".ftz"), ContainsSubstring("float_denorm_mode_32 0"));
}

TEST_CASE("addresses use the shortest form that their range allows", "[lowering]") {
  const Source source(kHeader + kernel(R"(
    mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 256, %r0; mul.wide.s32 %d0, %r1, 4;
    ld.param.u64 %d1, [a]; add.u64 %d1, %d1, %d0; st.global.u32 [%d1], %r0;)"));
  const auto code = [&](const Specialisation& known) {
    return translate(source, {"gfx1100", {"k"}, false, Output::kAssembly, known}).bytes;
  };
  constexpr uint32_t kGridWord = (16 + offsetof(abi::LaunchArguments, grid)) / 4;
  constexpr uint32_t kFirstBlockWord = (16 + offsetof(abi::LaunchArguments, first_block_x)) / 4;
  CHECK_THAT(code({}), ContainsSubstring("v_mad_i64_i32"));
  CHECK_THAT(code({.words = {{kGridWord, 1000}, {kFirstBlockWord, 0}}}),
             !ContainsSubstring("64_i32") && !ContainsSubstring(", off"));
  // The last block's bytes lie more than 4 GiB from the first.
  CHECK_THAT(code({.words = {{kGridWord, 5'000'000}, {kFirstBlockWord, 0}}}), ContainsSubstring(", off"));
}

TEST_CASE("a kernel's arguments are its parameters and the launch's, with nothing hidden", "[lowering]") {
  const std::string ptx =
      ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
      ".func deep(.reg .u32 n) { .reg .pred p; setp.ne.u32 p, n, 0; @p call deep, (n); call vprintf, (1, 2); "
      "}\n" +
      kernel("call deep, (%r0);");
  CHECK_THAT(assembly(ptx, "gfx942"),
             ContainsSubstring(text("kernarg_size {}\n", 16 + sizeof(abi::LaunchArguments))) &&
                 !ContainsSubstring("hidden_") && ContainsSubstring("uses_dynamic_stack 1"));
  const KernelResources resources = translate(Source(kHeader + ptx), {"gfx942", {"k"}}).kernels.at(0);
  CHECK(resources.uses_messages);
  CHECK(!resources.uses_heap);
}

}  // namespace
}  // namespace transom::jit::testing
