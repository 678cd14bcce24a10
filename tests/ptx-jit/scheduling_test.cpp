// Which kernels get a scheduler. tests/programs/ptx runs those that do.
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

struct Pattern {
  const char* name;
  const char* scheduled_on;  // Wave sizes.
  std::string body;
};

// %r0 is the thread, %r1 a value of its own, %r2 one that the block shares, and %d0 an address that it
// shares.
const std::string kPatternStart =
    "ld.global.u32 %r1, [%a]; ld.param.u64 %d0, [b]; ld.global.u32 %r2, [%d0+64];\n";
const std::string kShuffle = "shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;";
const std::string kOtherShuffle = "shfl.sync.bfly.b32 %r1, %r1, 2, 31, -1; add.u32 %r1, %r1, 7;";
const std::string kByWarp = "shr.u32 %r3, %r0, 5; and.b32 %r3, %r3, 1; setp.eq.u32 %p0, %r3, 0;";
const std::string kByLane = "setp.eq.u32 %p0, %r1, 0;";
const std::string kSpin = "spin: ld.acquire.gpu.u32 %r4, [%d0]; setp.eq.u32 %p1, %r4, 0; @%p1 bra spin;";

const std::string kProbe =
    "probe: add.u32 %r0, %r0, 1; and.b32 %r0, %r0, 255; mad.wide.u32 %d1, %r0, 4, %d0;"
    "atom.global.cas.b32 %r4, [%d1], -1, %r1; setp.ne.u32 %p1, %r4, -1; setp.ne.and.u32 %p1, %r4, %r1, %p1;"
    "@%p1 bra probe;";

std::string either(const std::string& first, const std::string& second) {
  return text("@%p0 bra second; {} bra both; second: {} both:", first, second);
}

const Pattern kPatterns[] = {
    {"shuffles after an early exit", "", kByLane + "@%p0 ret;" + kShuffle + kOtherShuffle},
    {"shuffles in branches that whole warps take", "", kByWarp + either(kShuffle, kOtherShuffle)},
    {"shuffles in branches on a vote", "",
     kByLane + "vote.sync.any.pred %p0, %p0, -1;" + either(kShuffle, kOtherShuffle)},
    {"a shuffle after a divergent loop", "",
     "again: mul.lo.u32 %r1, %r1, 3; setp.gt.u32 %p0, %r1, 99; @%p0 bra again;" + kShuffle},
    {"shuffles with a mask for each side", "",
     kByLane + either("shfl.sync.idx.b32 %r1, %r1, 0, 31, 0x55555555;",
                      "shfl.sync.idx.b32 %r1, %r1, 1, 31, 0xaaaaaaaa;")},
    {"shuffles among whichever lanes are there", "",
     kByLane + either("activemask.b32 %r3; shfl.sync.up.b32 %r1, %r1, 1, 0, %r3;",
                      "activemask.b32 %r3; shfl.sync.up.b32 %r1, %r1, 2, 0, %r3;")},
    {"shuffles in branches that whole tiles take", "",
     "mov.u32 %r4, %laneid; and.b32 %r4, %r4, 24; shl.b32 %r3, 255, %r4; setp.eq.u32 %p0, %r4, 8;" +
         either("shfl.sync.up.b32 %r1, %r1, 1, 0x1800, %r3;", "shfl.sync.up.b32 %r1, %r1, 2, 0x1800, %r3;")},
    {"barriers in branches that the block takes", "",
     "setp.eq.u32 %p0, %r2, 0;" + either("bar.sync 0; add.u32 %r1, %r1, 1;", "st.u32 [%b], 1; bar.sync 0;")},
    {"a retried compare-and-swap", "",
     "again: mov.u32 %r3, %r2; mul.lo.u32 %r4, %r3, %r1; atom.cas.b32 %r2, [%d0], %r3, %r4;"
     "setp.ne.u32 %p0, %r2, %r3; @%p0 bra again;"},
    {"a wait by the whole block", "", kSpin},
    {"a wait by one thread before a barrier", "",
     "setp.ne.u32 %p0, %r0, 0;" + either("red.add.u32 [%d0], 1;" + kSpin, "") + "bar.sync 0;"},
    {"a look-back by the first warp", "",
     "setp.ge.u32 %p0, %r0, 32;" +
         either(
             "spin: ld.relaxed.gpu.u32 %r4, [%b]; setp.eq.u32 %p1, %r4, 0; vote.sync.any.pred %p1, %p1, -1;"
             "@%p1 bra spin;" +
                 kShuffle + "st.relaxed.gpu.u32 [%b+4], %r1;",
             "") +
         "bar.sync 0;"},
    {"shuffles in and after a loop that whole warps leave", "",
     "mov.u32 %r3, %ntid.x; and.b32 %r2, %r2, -32; again: setp.le.s32 %p0, %r2, %r0; @%p0 bra done;" +
         kShuffle + "add.u32 %r0, %r0, %r3; bra again; done:" + kOtherShuffle},
    {"a shuffle among those who voted for its branch", "",
     kByLane + "vote.sync.ballot.b32 %r3, %p0, -1;" + either("", "shfl.sync.bfly.b32 %r1, %r1, 1, 31, %r3;") +
         kShuffle},
    {"probing a hash table", "", kProbe},
    {"a work queue", "",
     "draw: atom.global.add.u32 %r4, [%d0], 1; setp.ge.u32 %p1, %r4, %r2; @%p1 bra done;"
     "st.global.u32 [%b], %r4; bra draw; done:"},
    {"a work queue that one lane of each warp draws from", "",
     "draw: mov.u32 %r3, %laneid; setp.eq.u32 %p0, %r3, 0; @%p0 atom.global.add.u32 %r4, [%d0], 1;"
     "shfl.sync.idx.b32 %r4, %r4, 0, 31, -1; setp.ge.u32 %p1, %r4, %r2; @%p1 bra done;"
     "st.global.u32 [%b], %r4; bra draw; done:"},
    {"barriers in branches that whole warps take", "64",
     kByWarp + either("bar.sync 0; add.u32 %r1, %r1, 1;", "st.u32 [%b], 1; bar.sync 0;")},
    {"one warp waiting for another", "64", kByWarp + either(kSpin, "st.release.gpu.u32 [%d0], 1;")},
    {"named barriers", "64", kByWarp + either("bar.sync 1, 64;", "st.u32 [%b], 1; bar.arrive 1, 64;")},
    {"a lock", "32 64", "spin: atom.cas.b32 %r4, [%d0], 0, 1; setp.ne.u32 %p1, %r4, 0; @%p1 bra spin;"},
    {"one lane waiting for another", "32 64", kByLane + either(kSpin, "st.release.gpu.u32 [%d0], 1;")},
    {"a wait on a plain load", "32 64",
     "spin: ld.global.u32 %r4, [%b]; nanosleep.u32 100; setp.eq.u32 %p1, %r4, 0; @%p1 bra spin;"},
    {"probing slots that are given back", "32 64", kProbe + "st.global.u32 [%d1], -1;"},
    {"a semaphore", "32 64",
     "draw: atom.global.add.u32 %r4, [%d0], 1; setp.lt.u32 %p1, %r4, %r2; @%p1 bra done;"
     "red.global.add.u32 [%d0], -1; bra draw; done:"},
    {"groups that span a branch, though each tile has one mask", "32 64",
     "mov.u32 %r4, %laneid; and.b32 %r3, %r4, 8; shl.b32 %r3, 0x00ff00ff, %r3; setp.lt.u32 %p0, %r4, 16;" +
         either("shfl.sync.bfly.b32 %r1, %r1, 16, 31, %r3;",
                "shfl.sync.idx.b32 %r1, %r1, %r4, 31, %r3;"
                "shfl.sync.bfly.b32 %r1, %r1, 16, 31, %r3;")},
    {"members that skip a shuffle", "32 64", kByLane + either(kShuffle, "") + kOtherShuffle},
    {"members at two shuffles", "32 64", kByLane + either(kShuffle, kOtherShuffle)},
};

TEST_CASE("only kernels that can need it are scheduled", "[scheduling]") {
  for (const Pattern& pattern : kPatterns) {
    const Source source(kHeader + kernel(text("{}{} st.global.u32 [%a], %r1;", kPatternStart, pattern.body)));
    for (const auto& [gpu, wave_size] : {std::pair("gfx1100", "32"), std::pair("gfx942", "64")}) {
      INFO(pattern.name << " on " << gpu);
      const std::string ir = translate(source, {.gpu = gpu, .kernels = {"k"}, .output = Output::kLlvm}).bytes;
      CHECK((ir.find("transom-stops") != std::string::npos) ==
            (std::string_view(pattern.scheduled_on).find(wave_size) != std::string::npos));
    }
  }
}

TEST_CASE("code says which blocks it is right for, and others get their own", "[scheduling]") {
  const auto translated = [](const std::string& choice, const std::vector<uint32_t>& block) {
    const std::string body = choice + "and.b32 %r3, %r3, 1; setp.eq.u32 %p0, %r3, 0;" +
                             either(kShuffle, kOtherShuffle) + "st.global.u32 [%a], %r1;";
    return translate(
        Source(kHeader + kernel(kPatternStart + body)),
        {.gpu = "gfx1100", .kernels = {"k"}, .output = Output::kLlvm, .specialisation = {block}});
  };
  const auto is_scheduled = [&](const std::string& choice, const std::vector<uint32_t>& block) {
    return translated(choice, block).bytes.find("transom-stops") != std::string::npos;
  };
  const std::string by_row = "mov.u32 %r3, %tid.y;";
  CHECK(translated(by_row, {}).kernels[0].blocks.admits({64, 4, 1}, {1, 1, 1}));
  CHECK(!translated(by_row, {}).kernels[0].blocks.admits({16, 4, 1}, {1, 1, 1}));
  CHECK(is_scheduled(by_row, {16, 4, 1}));
  CHECK(!is_scheduled(by_row, {32, 4, 1}));

  const std::string by_warp = "shr.u32 %r3, %r0, 5;";
  CHECK(translated(by_warp, {}).kernels[0].blocks.admits({70, 1, 1}, {1, 1, 1}));
  CHECK(!translated(by_warp, {}).kernels[0].blocks.admits({70, 2, 1}, {1, 1, 1}));
  CHECK(is_scheduled(by_warp, {70, 2, 1}));

  const std::string by_flat_warp = "mov.u32 %r3, %tid.y; mad.lo.u32 %r3, %r3, 16, %r0; shr.u32 %r3, %r3, 5;";
  CHECK(!is_scheduled(by_flat_warp, {16, 16, 1}));
  CHECK(is_scheduled(by_flat_warp, {24, 16, 1}));

  // A signed index divides evenly only while it cannot overflow.
  const std::string by_signed_warp =
      "mov.u32 %r3, %ctaid.x; mov.u32 %r4, %ntid.x; mad.lo.s32 %r3, %r3, %r4, %r0;"
      "shr.s32 %r4, %r3, 31; shr.u32 %r4, %r4, 27; add.s32 %r3, %r3, %r4; shr.s32 %r3, %r3, 5;";
  CHECK(!is_scheduled(by_signed_warp, {}));
  CHECK(translated(by_signed_warp, {}).kernels[0].blocks.admits({1024, 1, 1}, {1 << 21, 1, 1}));
  CHECK(!translated(by_signed_warp, {}).kernels[0].blocks.admits({1024, 1, 1}, {(1 << 21) + 1, 1, 1}));
  CHECK(is_scheduled(by_signed_warp, {1024, 1, 1}));

  CHECK(translated("mov.u32 %r3, %r2;", {}).kernels[0].blocks.admits({3, 5, 7}, {1, 1, 1}));
}

TEST_CASE("a shuffle or a barrier in converged code is one instruction", "[scheduling]") {
  const std::string ptx = kernel(kPatternStart + kShuffle + "bar.sync 0; bar.warp.sync -1;" + kOtherShuffle +
                                 "st.u32 [%a], %r1;");
  for (const char* gpu : kTargets) {
    const std::string code = assembly(ptx, gpu);
    INFO(code);
    CHECK(occurrences(code, "quad_perm") == 2);
    CHECK(occurrences(code, "\tds_") == 0);
    CHECK(occurrences(code, "\ts_barrier\n") + occurrences(code, "\ts_barrier_wait") == 1);
    CHECK(occurrences(code, "branch") + occurrences(code, "exec") == occurrences(code, "execinstr"));
  }
}

TEST_CASE("operands of barriers and matrix instructions are checked", "[scheduling]") {
  const std::pair<const char*, const char*> cases[] = {
      {"bar.sync 16;", "must be a barrier from 0 to 15"},
      {"bar.sync 1, 48;", "must be a multiple of 32"},
      {"bar.arrive 1, 0;", "must not be zero"},
      {"ldmatrix.sync.aligned.m8n8.x2.b16 {%r1}, [%a];", "must be a vector of 2"},
      {"mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r1}, {%r1, %r1}, {%r1, %r1}, {%r1, %r1}, "
       "%r1, 4;",
       "must be less than 4"},
  };
  for (const auto& [instruction, message] : cases) {
    CHECK_THAT(error_of([&] { assembly(kernel(instruction), "gfx1100"); }).what(),
               ContainsSubstring(message));
  }
}

}  // namespace
}  // namespace transom::jit::testing
