#include "emulator/compiler/scalar_code.h"

#include <unordered_map>

#include "support/text.h"

namespace transom::emulator {
namespace {

enum Preparation : u8 { kAsTheyAre, kInvertSecond, kLoadScc };
// A shift has an extension in place of its second register.
enum Shift : u16 { kLeft = 4, kRight = 5, kRightSigned = 7 };

struct HostEquivalent {
  u16 opcode;          // An Opcode, a Shift, or zero to pass the first source on.
  Test scc = kAlways;  // Which stands for leaving it alone.
  Preparation preparation = kAsTheyAre;
};

const std::unordered_map<std::string, HostEquivalent>& equivalents() {
  static const auto* const table = [] {
    // A '#' stands for each of the sizes.
    constexpr std::pair<std::string_view, HostEquivalent> kRows[] = {
        {"mov_b# movk_i32", {0}},
        {"cselect_b#", {kOpLoadIfZero, kAlways, kLoadScc}},
        {"and_b# and_saveexec_b#", {kOpAnd, kIfNotZero}},
        {"or_b# or_saveexec_b#", {kOpOr, kIfNotZero}},
        {"xor_b# xor_saveexec_b#", {kOpXor, kIfNotZero}},
        {"andn2_b# and_not1_b# andn2_saveexec_b# and_not1_saveexec_b#", {kOpAnd, kIfNotZero, kInvertSecond}},
        {"orn2_b# or_not1_b#", {kOpOr, kIfNotZero, kInvertSecond}},
        {"lshl_b#", {kLeft, kIfNotZero}},
        {"lshr_b#", {kRight, kIfNotZero}},
        {"ashr_i#", {kRightSigned, kIfNotZero}},
        {"add_u32 add_co_u32", {kOpAdd, kIfBelow}},
        {"sub_u32 sub_co_u32", {kOpSubtract, kIfBelow}},
        {"add_i32 add_co_i32 addk_i32 addk_co_i32", {kOpAdd, kIfOverflow}},
        {"sub_i32 sub_co_i32", {kOpSubtract, kIfOverflow}},
        {"addc_u32 add_co_ci_u32", {kOpAddCarry, kIfBelow, kLoadScc}},
        {"subb_u32 sub_co_ci_u32", {kOpSubtractBorrow, kIfBelow, kLoadScc}},
        {"add_nc_u64", {kOpAdd}},
        {"mul_i32 mulk_i32 mul_u64", {kOpMultiply}},
        {"cmp_eq_u# cmp_eq_i#", {kOpCompare, kIfZero}},
        {"cmp_lg_u# cmp_lg_i#", {kOpCompare, kIfNotZero}},
        {"cmp_lt_u32", {kOpCompare, kIfBelow}},
        {"cmp_le_u32", {kOpCompare, kIfAtOrBelow}},
        {"cmp_gt_u32", {kOpCompare, kIfAbove}},
        {"cmp_ge_u32", {kOpCompare, kIfAtOrAbove}},
        {"cmp_lt_i32", {kOpCompare, kIfLess}},
        {"cmp_le_i32", {kOpCompare, kIfAtMost}},
        {"cmp_gt_i32", {kOpCompare, kIfGreater}},
        {"cmp_ge_i32", {kOpCompare, kIfAtLeast}},
    };
    auto* rows = new std::unordered_map<std::string, HostEquivalent>;
    for (const auto& [names, row] : kRows) {
      for (const std::string& name : split(names, ' ')) {
        const std::string stem = "s_" + name.substr(0, name.find('#'));
        for (const char* size : {"32", "64"}) rows->emplace(name.ends_with('#') ? stem + size : stem, row);
      }
    }
    return rows;
  }();
  return *table;
}

void load_source(Assembler& out, HostRegister to, const Operand& source) {
  if (source.kind == Operand::kScalar) {
    out.scalar(kOpLoad, is_wide(source.type), to, scalar_location(source.reg));
  } else if (source.kind == Operand::kConstant) {
    out.load_immediate(to, is_wide(source.type) ? source.value : static_cast<u32>(source.value));
  }
}

}  // namespace

bool emit_scalar_operation(Assembler& out, const Instruction& instruction) {
  constexpr u16 kOpUnary = 0xf7;
  constexpr unsigned kNot = 2;
  constexpr unsigned kNegate = 3;
  constexpr u16 kOpShift = 0xd3;
  constexpr u16 kOpSet = 0xf90;
  const auto found = equivalents().find(std::string(instruction.name));
  if (found == equivalents().end()) return false;
  const auto [opcode, scc, preparation] = found->second;
  const bool wide = is_wide(instruction.sources[0].type);
  load_source(out, kRax, instruction.sources[0]);
  load_source(out, kRcx, instruction.sources[1]);
  if (instruction.writes_exec) out.scalar(kOpStore, wide, kRcx, scalar_location(instruction.destination.reg));
  if (preparation == kInvertSecond) out.scalar(kOpUnary, wide, kNot, Location::in(kRcx));
  if (preparation == kLoadScc) {  // Into the carry and zero flags.
    out.scalar(kOpLoad, false, kRdx, scalar_location(kScc));
    out.scalar(kOpUnary, false, kNegate, Location::in(kRdx));
  }
  if (opcode == kLeft || opcode == kRight || opcode == kRightSigned) {
    out.scalar(kOpShift, wide, opcode, Location::in(kRax));
    out.with_immediate(kOpCompare, wide, Location::in(kRax), 0);
  } else if (opcode != 0) {
    out.scalar(opcode, wide, kRax, Location::in(kRcx));
  }
  if (opcode != kOpCompare) {
    out.scalar(kOpStore, wide, kRax,
               scalar_location(instruction.writes_exec ? u16{kExec} : instruction.destination.reg));
  }
  if (scc != kAlways) {
    out.scalar(kOpSet + scc, false, 0, Location::in(kRax));
    out.scalar(kOpLoadByte, false, kRax, Location::in(kRax));
    out.scalar(kOpStore, false, kRax, scalar_location(kScc));
  }
  return true;
}

}  // namespace transom::emulator
