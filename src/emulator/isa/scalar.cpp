// Integer instructions of the scalar unit.
#include <algorithm>
#include <unordered_map>

#include "emulator/isa/bits.h"
#include "emulator/isa/syntax.h"
#include "emulator/isa/wave.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// What an operation does with SCC.
enum class Condition {
  kUntouched,
  kNonZero,
  kResult,  // It is the only result.
  kSaveExec,
  kWriteExec,
};

// An operation may also take SCC by reference, as its last parameter.
struct Scc {
  u32& bit;
};

struct ScalarRow {
  Handler run;
  Condition condition;
  std::array<Type, 2> types;
  bool accumulates = false;  // The destination is also the first source.
};

template <class T>
T scalar_argument(Wave& wave, const Operand& operand) {
  if constexpr (std::is_same_v<T, Scc>) {
    return {wave.scalars[kScc]};
  } else {
    return wave.read<T>(operand);
  }
}

template <Condition What, class Function, class... Parameters>
void run_scalar(Wave& wave, const Instruction& instruction) {
  const auto result = [&]<size_t... Index>(std::index_sequence<Index...>) {
    return Function{}(scalar_argument<Parameters>(wave, instruction.sources[Index])...);
  }(std::index_sequence_for<Parameters...>{});
  if constexpr (What == Condition::kSaveExec) {
    wave.set_scalar(instruction.destination.reg, wave.scalar<std::remove_const_t<decltype(result)>>(kExec));
  } else if constexpr (What != Condition::kResult) {
    wave.set_scalar(instruction.destination.reg, result);
  }
  if constexpr (What == Condition::kSaveExec || What == Condition::kWriteExec) wave.set_scalar(kExec, result);
  if constexpr (What != Condition::kUntouched) wave.scalars[kScc] = result != 0;
}

template <class T>
constexpr Type kScalarType = std::is_same_v<T, u64> ? kUint64 : (std::is_same_v<T, i64> ? kInt64 : kInt32);

template <Condition What, class Function, class Result, class... Parameters>
constexpr ScalarRow scalar_row(Result (Function::* /*call*/)(Parameters...) const) {
  const std::array<Type, 4> types{kScalarType<Parameters>...};
  return {run_scalar<What, Function, Parameters...>, What, {types[0], types[1]}};
}

template <Condition What = Condition::kUntouched, class Function>
constexpr ScalarRow plain(Function /*function*/) {
  return scalar_row<What>(&Function::operator());
}
constexpr ScalarRow tested(auto function) { return plain<Condition::kNonZero>(function); }
constexpr ScalarRow compared(auto function) { return plain<Condition::kResult>(function); }
constexpr ScalarRow accumulating(ScalarRow row) {
  row.accumulates = true;
  return row;
}

u32 with_carry(u64 sum, Scc scc) {
  scc.bit = sum >> 32 != 0;
  return static_cast<u32>(sum);
}

u32 with_overflow(i64 sum, Scc scc) {
  scc.bit = sum != static_cast<i32>(sum);
  return static_cast<u32>(sum);
}

template <class T>
T select_setting(bool first, T a, T b, Scc scc) {
  scc.bit = first;
  return first ? a : b;
}

template <class T>
T scalar_field(T value, u32 control) {
  constexpr u32 kBits = 8 * sizeof(T);
  const u32 width = control >> 16 & 0x7f;
  const T shifted = value >> (control % kBits);
  if (width == 0) return 0;
  return width >= kBits ? shifted : static_cast<T>(shifted << (kBits - width)) >> (kBits - width);
}

// Turns each group of `from` bits into `to` bits, all set if any was.
u64 regroup(u64 value, unsigned from, unsigned to) {
  u64 result = 0;
  for (unsigned group = 0; group < 64 / std::max(from, to); ++group) {
    if ((value >> (group * from) & ((1U << from) - 1)) != 0) result |= u64{(1U << to) - 1} << (group * to);
  }
  return result;
}

template <class T, bool ToRelative>
void run_relative_move(Wave& wave, const Instruction& instruction) {
  const u64 index = wave.scalars[kM0];
  const u64 to = instruction.destination.reg + (ToRelative ? index : 0);
  const u64 from = instruction.sources[0].reg + index;
  const T value = ToRelative ? wave.read<T>(instruction.sources[0]) : wave.scalar<T>(from < kExec ? from : 0);
  if (to < kTtmp || !ToRelative) wave.set_scalar(to, value);
}

using ScalarTable = std::unordered_map<std::string, ScalarRow>;

void add_rows(ScalarTable& table, std::string_view suffix,
              std::initializer_list<std::pair<std::string_view, ScalarRow>> rows) {
  for (auto [names, row] : rows) {
    for (const std::string& name : split(names, ' ')) table.emplace("s_" + name + std::string(suffix), row);
  }
}

template <class T, class Function>
void add_logic(ScalarTable& table, std::string_view names, Function /*function*/) {
  const std::string suffix = sizeof(T) == 8 ? "_b64" : "_b32";
  constexpr auto kTyped = [](T a, T b) -> T { return Function{}(a, b); };
  add_rows(table, suffix, {{names, tested(kTyped)}});
  add_rows(table, "_saveexec" + suffix, {{names, plain<Condition::kSaveExec>(kTyped)}});
  add_rows(table, "_wrexec" + suffix, {{names, plain<Condition::kWriteExec>(kTyped)}});
}

template <class T>
void add_bit_operations(ScalarTable& table) {
  using Signed = std::make_signed_t<T>;
  static constexpr u32 kBits = 8 * sizeof(T);
  const std::string bits = std::to_string(kBits);
  add_logic<T>(table, "and", [](T a, T b) { return a & b; });
  add_logic<T>(table, "or", [](T a, T b) { return a | b; });
  add_logic<T>(table, "xor", [](T a, T b) { return a ^ b; });
  add_logic<T>(table, "nand", [](T a, T b) { return ~(a & b); });
  add_logic<T>(table, "nor", [](T a, T b) { return ~(a | b); });
  add_logic<T>(table, "xnor", [](T a, T b) { return ~(a ^ b); });
  add_logic<T>(table, "andn1 and_not0", [](T a, T b) { return ~a & b; });
  add_logic<T>(table, "andn2 and_not1", [](T a, T b) { return a & ~b; });
  add_logic<T>(table, "orn1 or_not0", [](T a, T b) { return ~a | b; });
  add_logic<T>(table, "orn2 or_not1", [](T a, T b) { return a | ~b; });
  add_rows(table, "_b" + bits,
           {
               {"mov", plain([](T a) { return a; })},
               {"cmov", accumulating(plain([](T old, T a, Scc scc) { return scc.bit ? a : old; }))},
               {"cselect", plain([](T a, T b, Scc scc) { return scc.bit ? a : b; })},
               {"not", tested([](T a) { return ~a; })},
               {"lshl", tested([](T a, u32 b) { return a << b % kBits; })},
               {"lshr", tested([](T a, u32 b) { return a >> b % kBits; })},
               {"bfm", plain([](u32 a, u32 b) { return ((T{1} << a % kBits) - 1) << b % kBits; })},
               {"brev", plain([](T a) { return reverse_bits(a); })},
               {"bcnt0_i32", tested([](T a) { return std::popcount(~a); })},
               {"bcnt1_i32", tested([](T a) { return std::popcount(a); })},
               {"ff0_i32", plain([](T a) { return lowest_bit(~a); })},
               {"ff1_i32 ctz_i32", plain([](T a) { return lowest_bit(a); })},
               {"flbit_i32", plain([](T a) { return leading_zeros(a); })},
               {"bitset0", accumulating(plain([](T old, u32 a) { return old & ~(T{1} << a % kBits); }))},
               {"bitset1", accumulating(plain([](T old, u32 a) { return old | T{1} << a % kBits; }))},
               {"bitcmp0", compared([](T a, u32 b) { return (a >> b % kBits & 1) == 0; })},
               {"bitcmp1", compared([](T a, u32 b) { return (a >> b % kBits & 1) == 1; })},
               {"wqm", tested([](T a) { return static_cast<T>(regroup(a, 4, 4)); })},
               {"quadmask", tested([](T a) { return static_cast<T>(regroup(a, 4, 1)); })},
               {"movrels", {run_relative_move<T, false>, Condition::kUntouched, {kScalarType<T>}}},
               {"movreld", {run_relative_move<T, true>, Condition::kUntouched, {kScalarType<T>}}},
           });
  add_rows(table, bits,
           {
               {"ashr_i", tested([](Signed a, u32 b) { return a >> b % kBits; })},
               {"bfe_u", tested([](T a, u32 b) { return scalar_field(a, b); })},
               {"bfe_i", tested([](Signed a, u32 b) { return scalar_field(a, b); })},
               {"clz_i32_u", plain([](T a) { return leading_zeros(a); })},
               {"cmp_eq_u cmp_eq_i", compared([](T a, T b) { return a == b; })},
               {"cmp_lg_u cmp_lg_i", compared([](T a, T b) { return a != b; })},
           });
}

template <class T>
void add_orderings(ScalarTable& table, std::string_view suffix) {
  add_rows(table, suffix,
           {
               {"cmp_lt", compared([](T a, T b) { return a < b; })},
               {"cmp_le", compared([](T a, T b) { return a <= b; })},
               {"cmp_gt", compared([](T a, T b) { return a > b; })},
               {"cmp_ge", compared([](T a, T b) { return a >= b; })},
               {"min", plain([](T a, T b, Scc scc) { return select_setting(a < b, a, b, scc); })},
               {"max", plain([](T a, T b, Scc scc) { return select_setting(a > b, a, b, scc); })},
               {"mul_hi", plain([](T a, T b) { return multiply_high(a, b); })},
           });
}

void add_scalar_arithmetic(ScalarTable& table) {
  constexpr ScalarRow kSignedAdd =
      plain([](i32 a, i32 b, Scc scc) { return with_overflow(i64{a} + b, scc); });
  constexpr ScalarRow kMultiply = plain([](u32 a, u32 b) { return a * b; });
  add_rows(
      table, "",
      {
          {"add_u32 add_co_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} + b, scc); })},
          {"sub_u32 sub_co_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} - b, scc); })},
          {"addc_u32 add_co_ci_u32",
           plain([](u32 a, u32 b, Scc c) { return with_carry(u64{a} + b + c.bit, c); })},
          {"subb_u32 sub_co_ci_u32",
           plain([](u32 a, u32 b, Scc c) { return with_carry(u64{a} - b - c.bit, c); })},
          {"add_i32 add_co_i32", kSignedAdd},
          {"addk_i32 addk_co_i32", accumulating(kSignedAdd)},
          {"sub_i32 sub_co_i32", plain([](i32 a, i32 b, Scc scc) { return with_overflow(i64{a} - b, scc); })},
          {"lshl1_add_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} * 2 + b, scc); })},
          {"lshl2_add_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} * 4 + b, scc); })},
          {"lshl3_add_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} * 8 + b, scc); })},
          {"lshl4_add_u32", plain([](u32 a, u32 b, Scc scc) { return with_carry(u64{a} * 16 + b, scc); })},
          {"mul_i32", kMultiply},
          {"mulk_i32", accumulating(kMultiply)},
          {"add_nc_u64", plain([](u64 a, u64 b) { return a + b; })},
          {"sub_nc_u64", plain([](u64 a, u64 b) { return a - b; })},
          {"mul_u64", plain([](u64 a, u64 b) { return a * b; })},
          {"abs_i32", tested([](u32 a) { return a >> 31 ? -a : a; })},
          {"absdiff_i32", tested([](u32 a, u32 b) { return (a - b) >> 31 ? b - a : a - b; })},
          {"sext_i32_i8", plain([](u32 a) { return sign_extended<8>(a); })},
          {"sext_i32_i16", plain([](u32 a) { return sign_extended<16>(a); })},
          {"flbit_i32 cls_i32", plain([](i32 a) { return leading_signs(a); })},
          {"flbit_i32_i64 cls_i32_i64", plain([](i64 a) { return leading_signs(a); })},
          {"bitreplicate_b64_b32", plain([](u32 a) { return regroup(a, 1, 2); })},
          {"pack_ll_b32_b16", plain([](u32 a, u32 b) { return pack_halves(a, b); })},
          {"pack_lh_b32_b16", plain([](u32 a, u32 b) { return pack_halves(a, b >> 16); })},
          {"pack_hl_b32_b16", plain([](u32 a, u32 b) { return pack_halves(a >> 16, b); })},
          {"pack_hh_b32_b16", plain([](u32 a, u32 b) { return pack_halves(a >> 16, b >> 16); })},
          {"movk_i32", table.at("s_mov_b32")},
          {"cmovk_i32", table.at("s_cmov_b32")},
      });
}

const ScalarTable& scalar_table() {
  static const ScalarTable* const table = [] {
    auto* rows = new ScalarTable;
    add_bit_operations<u32>(*rows);
    add_bit_operations<u64>(*rows);
    add_orderings<u32>(*rows, "_u32");
    add_orderings<i32>(*rows, "_i32");
    add_scalar_arithmetic(*rows);
    return rows;
  }();
  return *table;
}

}  // namespace

bool bind_scalar(const Syntax& syntax, Instruction& instruction) {
  std::string name = syntax.mnemonic();
  const bool short_constant =
      name.find("k_") != std::string::npos && !name.starts_with("s_pack") && !name.starts_with("s_quadmask");
  if (name.starts_with("s_cmpk")) name.erase(name.find('k'), 1);
  const auto found = scalar_table().find(name);
  if (found == scalar_table().end()) return false;
  const ScalarRow& row = found->second;
  instruction.run = row.run;
  instruction.category = kScalarAlu;
  instruction.form = name.starts_with("s_movrel") ? kOpaque : kScalarOperation;
  instruction.name = found->first;
  size_t next = 0;
  size_t filled = 0;
  if (row.condition != Condition::kResult) instruction.destination = syntax.destination(next++);
  if (row.accumulates) instruction.sources[filled++] = instruction.destination;
  for (; next < syntax.operand_count() && filled < row.types.size(); ++filled) {
    instruction.sources[filled] = syntax.source(next++, row.types[filled]);
  }
  if (short_constant && name.ends_with("i32"))
    instruction.sources[filled - 1].value = static_cast<i16>(syntax.immediate());
  if (short_constant && name.ends_with("u32")) instruction.sources[filled - 1].value = syntax.immediate();
  if (row.condition == Condition::kSaveExec || row.condition == Condition::kWriteExec) {
    instruction.sources[1] = scalar_operand(kExec, 1, row.types[1]);
    instruction.writes_exec = true;
  }
  return true;
}

}  // namespace transom::emulator
