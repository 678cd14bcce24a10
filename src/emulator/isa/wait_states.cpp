#include "emulator/isa/wait_states.h"

#include "support/text.h"

namespace transom::emulator {
namespace {

using Registers = Issued::Registers;
using enum Issued::Trait;

struct Range {
  unsigned first;
  unsigned end;
};
constexpr Range kScalars{0, kM0};
constexpr Range kVccOnly{kVcc, kVcc + 2};
constexpr Range kM0Only{kM0, kM0 + 1};
constexpr Range kExecOnly{kExec, kExec + 2};
constexpr Range kHardware{Issued::kFirstHardware, Issued::kFirstVector};
constexpr Range kVectors{Issued::kFirstVector, Registers{}.size()};

// An instruction with any of `traits` and none of `unless`, and the registers of it that matter.
struct Side {
  u32 traits;
  Registers Issued::* registers;
  u32 unless = 0;
};

constexpr Side writer(u32 traits) { return {traits, &Issued::writes}; }
constexpr Side reader(u32 traits, u32 unless = 0) { return {traits, &Issued::reads, unless}; }
constexpr Side kWideStore{kVmem, &Issued::special, kScalarOffset};
constexpr Side kFactors{kProduct, &Issued::special};
constexpr Side kSums{kProduct, &Issued::sums};

template <unsigned Count>
unsigned always(const Issued& /*first*/, const Issued& /*second*/) {
  return Count;
}

template <unsigned Issued::Product::* Figure>
unsigned of_product(const Issued& first, const Issued& /*second*/) {
  return first.product.*Figure;
}
constexpr auto kUntilResult = of_product<&Issued::Product::until_result>;

unsigned for_part_of_sums(const Issued& first, const Issued& second) {
  const bool waits = first.product.pipeline == second.product.pipeline && first.writes != second.sums;
  return waits ? first.product.until_sums : 0;
}

unsigned for_another_kind(const Issued& first, const Issued& second) {
  const bool waits =
      first.product.pipeline == second.product.pipeline && first.product.name != second.product.name;
  return waits ? first.product.until_sums : 0;
}

struct Rule {
  const char* what;
  Side first;
  Side second;
  Range range;
  unsigned (*needed)(const Issued& first, const Issued& second);
  Feature feature = kSoftwareWaitStates;
  u32 counted = ~u32{0};  // The traits of the instructions that count, between the two.
  u32 enough = 0;         // The traits of those of which one will do.
};

constexpr u32 kVectorUnit = kValu | kProduct;
constexpr u32 kDrainsVectors = kAwaitsVectors | kVmem | kLds;

// From "Manually Inserted Wait States" and "Dependency Resolution" in AMD's CDNA manuals, and from what
// RDNA's say of WMMA.
constexpr Rule kManualsRules[] = {
    {"s_setreg and the next use of that register", writer(kSalu), reader(kSalu), kHardware, always<2>},
    {"a write to M0 and its use", writer(kSalu), {kUsesM0, &Issued::implied}, kM0Only, always<1>},
    {"a vector write to a scalar register and its use as a lane",
     writer(kValu),
     {kLaneAccess, &Issued::special},
     kScalars,
     always<4>},
    {"a vector write to a scalar register and its use in an address", writer(kValu), reader(kVmem), kScalars,
     always<5>},
    {"a vector write to VCC and v_div_fmas", writer(kValu), reader(kDivFmas), kVccOnly, always<4>},
    {"a vector write to EXEC and DPP", writer(kValu), {kDpp, &Issued::implied}, kExecOnly, always<5>},
    {"a write and its use by DPP", writer(kValu), reader(kDpp), kVectors, always<2>},
    {"a write and its use by MFMA or a swap of lanes", writer(kValu), reader(kProduct | kLanePermute),
     kVectors, always<2>},
    {"a wide store and a write to its data", kWideStore, writer(kValu), kVectors, always<1>},
    {"a dot product and its use", writer(kDot), reader(kValu | kVmem | kLds, kDot), kVectors, always<3>},
    {"MFMA and the use of its result", writer(kProduct), reader(kValu | kVmem | kLds), kVectors,
     kUntilResult},
    {"MFMA and the use of its result as a factor", writer(kProduct), kFactors, kVectors, kUntilResult},
    {"MFMA and the use of part of its result as sums", writer(kProduct), kSums, kVectors, for_part_of_sums},
    {"MFMA and a write to its result", writer(kProduct), writer(kValu), kVectors, kUntilResult},
    {"MFMA and a write to the sums that it reads", kSums, writer(kValu), kVectors,
     of_product<&Issued::Product::reading_sums>},
    {"a wide store and a write to its data", kWideStore, writer(kValu), kVectors, always<2>, kCdna3Pipeline},
    {"a vector write to a scalar register and its use", writer(kValu), reader(kValu, kCarryIn), kScalars,
     always<2>, kCdna3Pipeline},
    {"a vector write to EXEC and an access to one lane",
     writer(kValu),
     {kLaneAccess, &Issued::implied},
     kExecOnly,
     always<4>,
     kCdna3Pipeline},
    {"a write and a read of one of its lanes", writer(kValu), reader(kLaneAccess), kVectors, always<1>,
     kCdna3Pipeline},
    {"a write to part of a register and its use", writer(kPartialResult), reader(kValu), kVectors, always<1>,
     kCdna3Pipeline},
    {"a transcendental and its use", writer(kTrans), reader(kValu, kTrans), kVectors, always<1>,
     kCdna3Pipeline},
    {"WMMA and the use of its result as a factor", writer(kProduct), kFactors, kVectors, always<1>,
     kVectorHazards, kVectorUnit | kVectorNop},
};

// From LLVM: its hazard recogniser, and llvm-project#197267, #218363 and #220348. The last gives no distance,
// so it is that of the most results that hardware counts.
constexpr Rule kLlvmsRules[] = {
    {"a wide store and a write to its data",
     {kScalarOffset, &Issued::special},
     writer(kValu),
     kVectors,
     always<1>,
     kCdna3Pipeline},
    {"two kinds of MFMA that share their sums", writer(kProduct), kSums, kVectors, for_another_kind},
    {"a vector write to EXEC and v_permlane",
     writer(kValu),
     {kLanePermute, &Issued::implied},
     kExecOnly,
     always<1>,
     kVectorHazards,
     kVectorUnit},
    {"a transcendental and its use", writer(kTrans), reader(kVectorUnit), kVectors, always<6>,
     kEarlyTranscendentals, kVectorUnit | kVectorNop, kDrainsVectors | kTrans},
    {"a write and its use by a dual-issue pair whose sources share a port",
     writer(kVectorUnit),
     {kDualIssue, &Issued::special},
     kVectors,
     always<15>,
     kEarlyDualIssue,
     kVectorUnit,
     kDrainsVectors},
};

bool matches(const Side& side, const Issued& issued) {
  return (issued.traits & side.traits) != 0 && (issued.traits & side.unless) == 0;
}

bool applies(const Rule& rule, const Issued& first, const Registers& used) {
  if (!matches(rule.first, first)) return false;
  const Registers shared = first.*rule.first.registers & used;
  return (shared >> rule.range.first << (shared.size() - (rule.range.end - rule.range.first))).any();
}

std::optional<std::string> breach_of(const Rule& rule, const std::deque<Issued>& recent,
                                     const Issued& second) {
  unsigned between = 0;
  Registers used = second.*rule.second.registers;
  for (const Issued& first : recent) {
    if (const unsigned needed = rule.needed(first, second); between < needed && applies(rule, first, used))
      return text("{} must come between {}, and there are {}", needed, rule.what, between);
    used &= ~first.writes;  // What was in those before no longer matters.
    if ((first.traits & rule.enough) != 0) break;
    if ((first.traits & rule.counted) != 0) between += first.states;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> WaitStates::issue(const Syntax& syntax, std::span<const Instruction> steps) {
  Issued second(syntax, steps);
  const std::pair<Check, std::span<const Rule>> tables[] = {{kWaitStates, kManualsRules},
                                                            {kPrecautions, kLlvmsRules}};
  for (const auto& [check, rules] : tables) {
    if ((syntax.shape().strictness.checks & check) == 0) continue;
    for (const Rule& rule : rules) {
      if (!syntax.model().has(rule.feature) || !matches(rule.second, second)) continue;
      if (const auto breach = breach_of(rule, recent_, second))
        return text("{}: {}", name_of(check), *breach);
    }
  }
  recent_.push_front(std::move(second));
  if (recent_.size() > kLongest) recent_.pop_back();
  return std::nullopt;
}

}  // namespace transom::emulator
