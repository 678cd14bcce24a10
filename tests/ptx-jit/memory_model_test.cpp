// The emulator has no caches, so it cannot see a missing invalidation or write-back. These tests hold the
// assembly to the code sequences in the "Memory Model" tables of LLVM's AMDGPU user guide.
#include <array>
#include <regex>

#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

using Sequence = std::vector<std::string>;  // Patterns for instructions that must appear in this order.
template <class T>
using ByScope = std::array<T, 3>;
constexpr const char* kScopeNames[] = {"cta", "gpu", "sys"};

struct MemoryModel {
  const char* gpu;
  ByScope<std::string> load_bits;
  ByScope<std::string> store_bits;
  ByScope<std::string> atomic_bits;  // Of one that returns its old value.
  ByScope<Sequence> release;
  ByScope<Sequence> acquire;
  std::string lds_wait;
  bool drops_atomics = true;  // Those that PCIe does not carry do nothing, even among the GPU's own threads.
};

const std::string kLoadsDone = R"(s_waitcnt .*vmcnt\(0\).*)";
const std::string kStoresDone = "s_waitcnt_vscnt null, 0x0";
const std::string kLdsDone = R"(s_waitcnt .*lgkmcnt\(0\))";
const Sequence kRdnaAcquire = {kLoadsDone, "buffer_gl1_inv", "buffer_gl0_inv"};
const std::string kGfx12LoadsDone = "s_wait_loadcnt.* 0x0";
const std::string kGfx12StoresDone = "s_wait_storecnt.* 0x0";

const MemoryModel kModels[] = {
    {"gfx90a",
     {"", " glc", " glc"},
     {},
     {" glc", " glc", " glc"},
     {{{}, {kLoadsDone}, {"buffer_wbl2", kLoadsDone}}},
     {{{}, {kLoadsDone, "buffer_wbinvl1_vol"}, {kLoadsDone, "buffer_invl2", "buffer_wbinvl1_vol"}}},
     kLdsDone},
    {"gfx942",
     {" sc0", " sc1", " sc0 sc1"},
     {" sc0", " sc1", " sc0 sc1"},
     {" sc0", " sc0", " sc0 sc1"},
     {{{}, {"buffer_wbl2 sc1", kLoadsDone}, {"buffer_wbl2 sc0 sc1", kLoadsDone}}},
     {{{}, {kLoadsDone, "buffer_inv sc1"}, {kLoadsDone, "buffer_inv sc0 sc1"}}},
     kLdsDone,
     false},
    {"gfx1030",
     {" glc", " glc dlc", " glc dlc"},
     {},
     {" glc", " glc", " glc"},
     {{{kStoresDone}, {kStoresDone}, {kStoresDone}}},
     {{{kLoadsDone, "buffer_gl0_inv"}, kRdnaAcquire, kRdnaAcquire}},
     kLdsDone},
    {"gfx1100",
     {" glc", " glc", " glc"},
     {},
     {" glc", " glc", " glc"},
     {{{kStoresDone}, {kStoresDone}, {kStoresDone}}},
     {{{kLoadsDone, "buffer_gl0_inv"}, kRdnaAcquire, kRdnaAcquire}},
     kLdsDone},
    {"gfx1201",
     {" scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"},
     {" scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"},
     {" th:TH_ATOMIC_RETURN scope:SCOPE_SE", " th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
      " th:TH_ATOMIC_RETURN scope:SCOPE_SYS"},
     {{{kGfx12StoresDone}, {kGfx12StoresDone}, {"global_wb scope:SCOPE_SYS", kGfx12StoresDone}}},
     {{{kGfx12LoadsDone, "global_inv scope:SCOPE_SE"},
       {kGfx12LoadsDone, "global_inv scope:SCOPE_DEV"},
       {kGfx12LoadsDone, "global_inv scope:SCOPE_SYS"}}},
     "s_wait_.*dscnt 0x0",
     false},
};

struct OrderingCase {
  std::string ptx;
  Sequence expected;
  std::string forbidden = "nothing";
};

const std::string kEarlierStore = "global_store.* offset:32";
const std::string kLaterLoad = "global_load.* offset:40";

const std::string kCacheControl = "(buffer_(wb|inv|gl)|global_(wb|inv)).*";

Sequence concatenate(std::initializer_list<Sequence> parts) {
  Sequence whole;
  for (const Sequence& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

// The operands end in `off` or in a pair of scalar registers; cache bits follow.
std::string access_pattern(const std::string& opcode, const std::string& bits) {
  return text(R"(global_{} .*(off|\]){})", opcode, bits);
}

// Each case stands between a plain store at offset 32 and a plain load at offset 40.
void check_orderings(const MemoryModel& model, const std::vector<OrderingCase>& cases) {
  std::string ptx;
  std::vector<std::string> names;
  for (const OrderingCase& each : cases) {
    names.push_back(text("k{}", names.size()));
    ptx += kernel(
        text(
            "cvt.u64.u32 %d1, %r0; mov.b32 %r1, %r0; st.global.u32 [%b+32], %r0;\n{}\n"
            "ld.global.u32 %r2, [%a+40]; st.global.v2.u32 [%b+48], {{%r1, %r2}}; st.global.u64 [%b+56], %d1;",
            each.ptx),
        names.back());
  }
  const std::string whole = assembly(ptx, model.gpu, names);
  for (size_t index = 0; index < cases.size(); ++index) {
    const size_t start = whole.find(text("\n{}:", names[index]));
    const std::string code = whole.substr(start, whole.find(".amdhsa_kernel", start) - start);
    const Sequence& expected = cases[index].expected;
    const std::regex forbidden(cases[index].forbidden);
    std::regex next(expected[0]);
    size_t found = 0;
    bool has_forbidden = false;
    for (std::string line : split(code, '\n')) {
      line = line.substr(0, line.find_last_not_of(' ', line.find(';') - 1) + 1);
      if (!line.starts_with('\t')) continue;
      has_forbidden |= std::regex_match(line.substr(1), forbidden);
      if (found == expected.size() || !std::regex_match(line.substr(1), next)) continue;
      if (++found < expected.size()) next = expected[found];
    }
    INFO(model.gpu << ": " << cases[index].ptx << code);
    const std::string missing = found < expected.size() ? expected[found] : "";
    CAPTURE(missing);
    CHECK(found == expected.size());
    CHECK(!has_forbidden);
  }
}

// What must surround an access with that ordering.
OrderingCase ordered(const MemoryModel& model, int scope, const std::string& order, const std::string& ptx,
                     const Sequence& access) {
  const bool releases = order == "release" || order == "acq_rel";
  const bool acquires = order == "acquire" || order == "acq_rel";
  return {ptx,
          concatenate({releases ? concatenate({{kEarlierStore}, model.release[scope]}) : Sequence{}, access,
                       acquires ? concatenate({model.acquire[scope], {kLaterLoad}}) : Sequence{}}),
          order == "relaxed" ? kCacheControl : "nothing"};
}

TEST_CASE("ordered loads, stores and fences follow the memory model", "[memory-model]") {
  for (const MemoryModel& model : kModels) {
    std::vector<OrderingCase> cases;
    for (int scope = 0; scope < 3; ++scope) {
      const char* name = kScopeNames[scope];
      for (const char* order : {"relaxed", "acquire"}) {
        cases.push_back(ordered(model, scope, order, text("ld.{}.{}.u32 %r1, [%a];", order, name),
                                {access_pattern("load_.*", model.load_bits[scope])}));
      }
      for (const char* order : {"relaxed", "release"}) {
        cases.push_back(ordered(model, scope, order, text("st.{}.{}.u32 [%a], 1;", order, name),
                                {access_pattern("store_.*", model.store_bits[scope])}));
      }
      // Sixteen bytes stay one access, which gets past every cache.
      cases.push_back(ordered(model, scope, "acquire",
                              text("ld.acquire.{}.v2.u64 {{%d1, %d2}}, [%a]; xor.b64 %d1, %d1, %d2;", name),
                              {access_pattern("load_(dwordx4|b128)", model.load_bits[2] + "( dlc)?")}));
      cases.push_back(ordered(model, scope, "release", text("st.release.{}.v2.u64 [%a], {{%d1, %d1}};", name),
                              {access_pattern("store_(dwordx4|b128)", model.store_bits[2] + "( dlc)?")}));
      // With no load outstanding, an acquiring fence has nothing to wait for.
      Sequence invalidation = model.acquire[scope];
      if (!invalidation.empty()) invalidation.erase(invalidation.begin());
      for (const std::string& fence :
           {text("fence.sc.{};", name), text("fence.acq_rel.{};", name), text("fence.{};", name),
            text("membar.{};", scope == 1 ? "gl" : name)}) {
        cases.push_back(
            {fence, concatenate({{kEarlierStore}, model.release[scope], invalidation, {kLaterLoad}})});
      }
    }
    cases.push_back(
        {"ld.volatile.u32 %r1, [%a];", {access_pattern("load_.*", model.load_bits[2] + "( dlc)?")}});
    cases.push_back(
        {"st.volatile.u32 [%a], 1;", {access_pattern("store_.*", model.store_bits[2] + "( dlc)?")}});
    cases.push_back({"ld.cg.u32 %r1, [%a];", {access_pattern("load_.*", model.load_bits[1])}});
    cases.push_back({"ld.cv.u32 %r1, [%a];", {access_pattern("load_.*", model.load_bits[2])}});
    cases.push_back({"st.cg.u32 [%a], 1;", {access_pattern("store_.*", model.store_bits[1])}});
    cases.push_back({"st.shared.u32 [%r0], 1; atom.shared.add.release.cta.u32 %r1, [%r0+64], 1;",
                     {"ds_(write|store)_b32.*", model.lds_wait, "ds_add_rtn_u32.*"}});
    check_orderings(model, cases);
  }
}

TEST_CASE("atomics follow the memory model", "[memory-model]") {
  const ScopedVariable any_memory("TRANSOM_PASSES", "verify,skip=native-atomics");
  // Each with its instruction, and whether PCIe carries it.
  const std::tuple<const char*, const char*, bool> operations[] = {
      {"add.u32 %r1, [%a], %r0", "add(_u32)?", true},
      {"add.u64 %d1, [%a], %d1", "add_(x2|u64)", true},
      {"exch.b32 %r1, [%a], %r0", "swap(_b32)?", true},
      {"cas.b64 %d1, [%a], %d1, 1", "cmpswap_(x2|b64)", true},
      {"and.b32 %r1, [%a], %r0", "and(_b32)?", false},
      {"or.b64 %d1, [%a], %d1", "or_(x2|b64)", false},
      {"xor.b32 %r1, [%a], %r0", "xor(_b32)?", false},
      {"min.s32 %r1, [%a], %r0", "(smin|min_i32)", false},
      {"max.u32 %r1, [%a], %r0", "(umax|max_u32)", false},
      {"inc.u32 %r1, [%a], %r0", "inc(_u32)?", false},
      {"dec.u32 %r1, [%a], %r0", "dec(_u32)?", false},
      {"add.f32 %r1, [%a], %r0", "(add_f32|cmpswap.*)", true},
      {"add.f64 %d1, [%a], %d1", "(add_f64|cmpswap.*)", true},
      {"add.noftz.f16x2 %r1, [%a], %r0", "(pk_add_f16|cmpswap.*)", true},
      {"add.noftz.bf16x2 %r1, [%a], %r0", "cmpswap.*", true}};
  for (const MemoryModel& model : kModels) {
    std::vector<OrderingCase> cases;
    for (const auto& [operation, instruction, crosses_bus] : operations) {
      for (int scope = 0; scope < 3; ++scope) {
        const bool is_native = crosses_bus || (scope < 2 && !model.drops_atomics);
        const std::string access = access_pattern(text("atomic_{}", is_native ? instruction : "cmpswap.*"),
                                                  model.atomic_bits[scope]);
        for (const char* order : {"relaxed", "acquire", "release", "acq_rel"}) {
          cases.push_back(ordered(model, scope, order,
                                  text("atom.{}.{}.{};", order, kScopeNames[scope], operation), {access}));
        }
      }
    }
    cases.push_back({"atom.add.u32 %r1, [%a], %r0;",
                     {access_pattern("atomic_add(_u32)?", model.atomic_bits[1])},
                     kCacheControl});
    cases.push_back(
        ordered(model, 2, "release", "red.release.sys.add.u32 [%a], %r0;", {"global_atomic_add.*"}));
    check_orderings(model, cases);
  }
}

TEST_CASE("atomics have a native version for the GPU's own memory", "[memory-model]") {
  const auto [gpu, operation, instruction] = GENERATE(table<const char*, const char*, const char*>({
      {"gfx90a", "add.f32 [%a], 0f3f800000", "global_atomic_add_f32"},
      {"gfx90a", "add.f64 [%a], %d1", "global_atomic_add_f64"},
      {"gfx90a", "add.noftz.f16x2 [%a], %r0", "global_atomic_pk_add_f16"},
      {"gfx1030", "max.u32 [%a], %r0", "global_atomic_umax"},
      {"gfx1100", "add.f32 [%a], 0f3f800000", "global_atomic_add_f32"},
      {"gfx1100", "or.b64 [%a], %d1", "global_atomic_or_b64"},
  }));
  const std::string code = assembly(kernel(text("red.{};", operation)), gpu);
  CHECK_THAT(code, ContainsSubstring(instruction) && ContainsSubstring("atomic_cmpswap"));
  CHECK_THAT(assembly(kernel(text("red.sys.{};", operation)), gpu), !ContainsSubstring(instruction));
}

TEST_CASE("gfx90a adds floats by swapping, as its float atomics do nothing on fine-grained memory",
          "[memory-model]") {
  const ScopedVariable any_memory("TRANSOM_PASSES", "verify,skip=native-atomics");
  std::vector<OrderingCase> cases;
  for (const char* scope : kScopeNames) {
    for (const char* rest :
         {"f32 [%a], %r0", "f64 [%a], %d1", "noftz.f16x2 [%a], %r0", "v2.f32 [%a], {%r0, %r0}"}) {
      cases.push_back(
          {text("red.global.{}.add.{};", scope, rest), {"global_atomic_cmpswap.*"}, ".*atomic_(pk_)?add.*"});
    }
  }
  check_orderings(kModels[0], cases);
}

TEST_CASE("a release waits for its write-back even when the wave has nothing else in flight",
          "[memory-model]") {
  for (const MemoryModel& model : {kModels[0], kModels[1], kModels[4]}) {
    std::vector<OrderingCase> cases;
    for (const char* release : {"st.release.sys.u32 [%a], %r1;", "red.release.sys.add.u32 [%a], %r1;",
                                "membar.sys; st.relaxed.sys.u32 [%a], %r1;"}) {
      cases.push_back(
          {text("ld.volatile.u32 %r1, [%b]; fence.acq_rel.gpu; {}", release),
           concatenate({{"global_load.*"}, model.release[2], {"global_(store|atomic).*(off|\\])( sc.*)?"}})});
    }
    check_orderings(model, cases);
  }
}

TEST_CASE("a load stays before a barrier or a fence, though only a later branch uses it", "[memory-model]") {
  // With no divergent branch, nothing else ties a load to its block.
  const std::string use =
      "ld.param.u64 %d0, [b]; setp.eq.u64 %p0, %d0, 0; @%p0 bra done; st.global.u32 [%b], %r3; done:";
  for (const MemoryModel& model : kModels) {
    const std::string branch = "s_cbranch.*";
    std::vector<OrderingCase> cases;
    for (const char* order : {"bar.sync 0;", "bar.warp.sync -1;", "fence.acq_rel.cta;", "membar.gl;"}) {
      cases.push_back(
          {text("ld.shared.u32 %r3, [%r0]; {} {}", order, use), {"ds_(read|load)_b32.*", branch}});
      cases.push_back(
          {text("ld.global.u32 %r3, [%a+64]; {} {}", order, use), {"global_load.* offset:64", branch}});
    }
    check_orderings(model, cases);
  }
}

TEST_CASE("a load after an acquiring fence avoids the scalar cache", "[memory-model]") {
  const std::string ptx =
      kernel("ld.param.u64 %d0, [a]; fence.acq_rel.gpu; ld.global.u32 %r1, [%d0]; st.global.u32 [%b], %r1;");
  for (const char* gpu : kTargets) CHECK_THAT(assembly(ptx, gpu), ContainsSubstring("global_load"));
}

}  // namespace
}  // namespace transom::jit::testing
