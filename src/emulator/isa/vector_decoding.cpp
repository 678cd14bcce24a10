// Turns the syntax of a vector ALU instruction into an operation from the table, and modifiers around it.
#include <algorithm>

#include "emulator/isa/syntax.h"
#include "emulator/isa/vector_execution.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

void replace_once(std::string& text, std::string_view from, std::string_view to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

bool is_packed(const Syntax& syntax) { return syntax.mnemonic().starts_with("v_pk_"); }

const VectorOperation* find_operation(const Syntax& syntax) {
  const bool scalar_float =
      syntax.mnemonic().starts_with("s_") && (syntax.has_part("f32") || syntax.has_part("f16"));
  if (!syntax.mnemonic().starts_with("v_") && !scalar_float) return nullptr;
  std::string name = syntax.mnemonic().substr(2);
  for (const std::string_view prefix : {"dual_", "pk_", "s_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  replace_once(name, "_nc_", "_");
  replace_once(name, "cmpx_", "cmp_");
  const size_t byte_float = std::min(name.find("fp8"), name.find("bf8"));
  if (byte_float != std::string::npos && syntax.model().has(kOcpByteFloats)) name.insert(byte_float, "ocp");
  if (syntax.has_part("iu8") || syntax.has_part("iu4"))
    name += "_" + std::to_string(syntax.list("neg_lo") & 3);
  const VectorOperation* coarse =
      syntax.shape().strictness.coarse ? vector_table().find("coarse_" + name) : nullptr;
  return coarse != nullptr ? coarse : vector_table().find(name);
}

void select_half(Operand& operand, bool high) {
  operand.shift = high ? 16 : 0;
  operand.width = 16;
}

// On CDNA, the 16-bit instructions that have no op_sel clear the upper half of their result.
bool keeps_upper_half(const Syntax& syntax, size_t source_count) {
  if (syntax.model().has(kKeepsUpperHalves)) return true;
  if (syntax.has_part("legacy")) return false;
  return source_count > 2 || syntax.is_any({"v_add_i16", "v_sub_i16"}) ||
         syntax.mnemonic().starts_with("v_cvt_pk_");
}

void read_operands(const Syntax& syntax, std::string_view signature, Instruction& instruction) {
  const auto result = static_cast<Type>(signature[0]);
  const bool flagged = signature[1] == '+';
  const std::string_view types = signature.substr(flagged ? 2 : 1);
  size_t next = 0;
  if (result != kLaneMask) {
    instruction.destination = syntax.destination(next++, result);
    if (flagged) instruction.flag = syntax.destination(next++);
  } else if (syntax.operand_count() > types.size()) {
    instruction.flag = syntax.destination(next++);
    instruction.writes_exec = syntax.has_part("cmpx");
  } else {
    instruction.flag = scalar_operand(syntax.has_part("cmpx") ? kExec : kScc);
  }
  if (instruction.flag.reg == kVcc || instruction.flag.reg == kExec)
    instruction.flag.count = syntax.shape().lanes / kRow;
  const u32 halves = syntax.has_any_part({"mix", "mixlo", "mixhi"}) ? syntax.list("op_sel_hi") : 0;
  instruction.control = types.size();
  for (size_t index = 0; index < types.size(); ++index) {
    const auto type = (halves >> index & 1) != 0 ? kHalf : static_cast<Type>(types[index]);
    Operand& source = instruction.sources[index];
    if (next < syntax.operand_count()) {
      source = syntax.source(next++, type);
    } else if (type == kLaneMask) {
      source = scalar_operand(kVcc, syntax.shape().lanes / kRow);
    } else if (type == kTruthTable) {
      source = {.value = static_cast<u64>(syntax.number("bitop3")), .kind = Operand::kConstant};
    } else if (type != kLaneIndex) {
      source = instruction.destination;
    }
    if (type == kLaneMask && source.kind == Operand::kVector) reject("a mask cannot be in a vector register");
    source.type = type;
    if (is_narrow(type)) source.width = 16;
  }
  if (is_narrow(result)) {
    instruction.destination.width = 16;
    instruction.destination.preserve = keeps_upper_half(syntax, types.size());
  }
}

// The parts of registers that op_sel and byte_sel name.
void apply_selections(const Syntax& syntax, Instruction& instruction) {
  const u32 high = syntax.list("op_sel");
  Operand& result = instruction.destination;
  for (size_t index = 0; index < instruction.control; ++index) {
    Operand& source = instruction.sources[index];
    if ((high >> index & 1) != 0 && is_narrow(source.type)) select_half(source, true);
  }
  if (is_narrow(result.type) &&
      ((high >> std::min(instruction.control, 3U) & 1) != 0 || syntax.has_part("mixhi"))) {
    select_half(result, true);
  }
  if (syntax.has_part("fmac")) instruction.sources[2].shift = result.shift;
  if (syntax.has_part("hi") && syntax.mnemonic().starts_with("s_")) select_half(instruction.sources[0], true);
  if (syntax.mnemonic().starts_with("v_cvt_pk_f32_") && (high & 1) != 0)
    select_half(instruction.sources[0], true);
  if (syntax.has_part("sr")) {
    result.shift = 8 * syntax.number("byte_sel", high >> 2);
    result.width = 8;
    result.preserve = true;
  } else if (syntax.has("byte_sel")) {
    instruction.sources[0].shift = 8 * syntax.number("byte_sel");
    instruction.sources[0].width = 8;
  }
}

// Dot products take their pairs as packed instructions do.
void apply_pair_selections(const Syntax& syntax, Instruction& instruction) {
  for (size_t index = 0; index < 2; ++index) {
    Operand& source = instruction.sources[index];
    const auto bit = [&](std::string_view name, u32 otherwise) {
      return (syntax.list(name, otherwise) >> index & 1) != 0;
    };
    source.shift = bit("op_sel", 0) ? 16 : 0;
    source.high_from_low = !bit("op_sel_hi", 3);
    source.negate_high = bit("neg_hi", 0);
    source.rearranged = source.shift != 0 || source.high_from_low || source.negate_high || bit("neg_lo", 0);
    source.negate = bit("neg_lo", 0);
  }
  instruction.sources[2].negate = (syntax.list("neg_lo") & 4) != 0;
}

void apply_sub_dword(const Syntax& syntax, std::string_view name, Operand& operand) {
  const auto part = syntax.modifier(name);
  if (!part || *part == "DWORD") return;
  operand.width = part->starts_with("BYTE") ? 8 : 16;
  operand.shift = operand.width * (part->back() - '0');
}

void apply_sub_dwords(const Syntax& syntax, Instruction& instruction) {
  apply_sub_dword(syntax, "src0_sel", instruction.sources[0]);
  apply_sub_dword(syntax, "src1_sel", instruction.sources[1]);
  apply_sub_dword(syntax, "dst_sel", instruction.destination);
  if (const auto unused = syntax.modifier("dst_unused")) {
    const bool whole = syntax.modifier("dst_sel") == "DWORD";
    instruction.destination.preserve = !whole && *unused == "UNUSED_PRESERVE";
    instruction.destination.sign_extend = !whole && *unused == "UNUSED_SEXT";
  }
}

struct LaneRule {
  std::string_view modifier;
  int (*source)(int lane, int amount);
};

int in_row(int lane, int position) { return position >= 0 && position < 16 ? (lane & ~15) + position : -1; }

constexpr LaneRule kLaneRules[] = {
    {"quad_perm", [](int lane, int order) { return (lane & ~3) + (order >> lane % 4 * 3 & 3); }},
    {"dpp8", [](int lane, int order) { return (lane & ~7) + (order >> lane % 8 * 3 & 7); }},
    {"row_shl", [](int lane, int amount) { return in_row(lane, lane % 16 + amount); }},
    {"row_shr", [](int lane, int amount) { return in_row(lane, lane % 16 - amount); }},
    {"row_ror", [](int lane, int amount) { return in_row(lane, (lane - amount) & 15); }},
    {"row_share", in_row},
    {"row_newbcast", in_row},
    {"row_xmask", [](int lane, int mask) { return lane ^ mask; }},
    {"row_mirror", [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
    {"row_bcast", [](int lane, int last) { return last == 15 ? (lane & ~15) - 1 : (lane < 32 ? -1 : 31); }},
    {"wave_shl", [](int lane, int) { return lane < 63 ? lane + 1 : -1; }},
    {"wave_shr", [](int lane, int) { return lane - 1; }},
    {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
};

std::shared_ptr<const LanePattern> lane_pattern(const Syntax& syntax) {
  const auto* rule =
      std::ranges::find_if(kLaneRules, [&](const LaneRule& r) { return syntax.has(r.modifier); });
  if (rule == std::end(kLaneRules)) return nullptr;
  const std::string_view argument = *syntax.modifier(rule->modifier);
  int amount = 0;
  if (!argument.empty())
    amount = argument[0] == '[' ? syntax.list(rule->modifier, 0, 3) : parse_integer(argument);
  auto pattern = std::make_shared<LanePattern>();
  // The hardware swaps these operands first. That was found on real GPUs (llvm-project#216835), not in a
  // manual.
  const bool is_reversed =
      syntax.has_any_part({"subrev", "subbrev"})
          ? !syntax.has_any_part({"f16", "f32"})
          : syntax.has_any_part({"lshlrev", "lshrrev", "ashrrev"}) && !syntax.model().has(kTrue16);
  pattern->operand = is_reversed ? 1 : 0;
  const i64 rows = syntax.number("row_mask", 15);
  const i64 banks = syntax.number("bank_mask", 15);
  for (int lane = 0; lane < 64; ++lane) {
    pattern->source[lane] = static_cast<i8>(rule->source(lane, amount));
    if ((rows >> lane / 16 & banks >> lane / 4 % 4 & 1) == 0) pattern->enabled &= ~(u64{1} << lane);
  }
  pattern->zero_fill = syntax.has("bound_ctrl") || syntax.has("dpp8");
  pattern->fetch_inactive = syntax.number("fi") != 0;
  return pattern;
}

void apply_clamp(const Syntax& syntax, const VectorOperation& operation, Instruction& instruction) {
  if (!syntax.has("clamp")) return;
  const Type type = instruction.destination.type;
  if (operation.saturating.run != nullptr) {
    instruction.compute = operation.saturating;
  } else if (type == kFloat || type == kDouble || is_narrow(type)) {
    instruction.clamp = true;
  } else if (instruction.destination.kind != Operand::kNone && !syntax.has_part("cvt")) {
    // On comparisons and conversions to integers it only enables exceptions.
    reject("the emulator does not know `clamp` on this instruction");
  }
}

Rate rate_of(const Syntax& syntax) {
  if (syntax.is_transcendental())
    return syntax.has_part("f64") && syntax.model().has(kWave32) ? kDoublePrecision : kTranscendental;
  if (syntax.has_part("f64")) return kDoublePrecision;
  if (syntax.is_any({"v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32"}) ||
      (syntax.has_part("mad") && syntax.has_any_part({"u64", "i64"})))
    return kIntegerProduct;
  return syntax.has_any_part({"b64", "u64", "i64"}) ? kWideShift : kFullRate;
}

Instruction read_instruction(const Syntax& syntax, const VectorOperation& operation) {
  Instruction instruction;
  instruction.compute = operation.compute;
  instruction.ignores_mode = operation.ignores_mode;
  instruction.rate = rate_of(syntax);
  instruction.category = syntax.mnemonic()[0] == 's' ? kScalarAlu : kVectorAlu;
  read_operands(syntax, operation.signature, instruction);
  if (!is_packed(syntax)) apply_selections(syntax, instruction);
  if (syntax.has_part("dot2") && instruction.destination.width == 32)
    apply_pair_selections(syntax, instruction);
  apply_sub_dwords(syntax, instruction);
  apply_clamp(syntax, operation, instruction);
  instruction.output_scale = syntax.has("div") ? 3 : syntax.number("mul") / 2;
  instruction.pattern = lane_pattern(syntax);
  instruction.destination.relative = syntax.has_part("movreld") || syntax.has_part("movrelsd");
  instruction.sources[0].relative = syntax.has_part("movrels") || syntax.has_part("movrelsd");
  return instruction;
}

void emit(Instruction instruction, std::vector<Instruction>& steps) {
  if (!steps.empty()) instruction.category = kUncounted;
  instruction.run = run_vector;
  instruction.form = kVectorOperation;
  steps.push_back(instruction);
}

// Emits two operations that both read their sources before either writes.
void emit_together(const KernelShape& shape, Instruction first, const Instruction& second,
                   std::vector<Instruction>& steps) {
  const Operand result = first.destination;
  const bool clash = std::ranges::any_of(second.sources, [&](const Operand& source) {
    return source.kind == Operand::kVector && source.reg == result.reg && source.shift < result.width;
  });
  if (clash) first.destination.reg = shape.vector_registers + kDecoderRow;
  emit(first, steps);
  emit(second, steps);
  if (!clash) return;
  Instruction move{.control = 1, .destination = result};
  move.compute = vector_table().find("mov_b32")->compute;
  move.destination.type = kInt32;
  move.sources[0] = {.reg = first.destination.reg, .kind = Operand::kVector, .count = 1};
  emit(move, steps);
}

// One of the two operations of a packed instruction.
Instruction packed_element(const Syntax& syntax, Instruction instruction, bool upper) {
  const auto select = [](Operand& operand, bool high) {
    if (is_narrow(operand.type)) {
      select_half(operand, high);
      operand.preserve = true;
    } else if (operand.kind == Operand::kConstant) {
      operand.value >>= high ? 32 : 0;
    } else {
      operand.reg += high ? 1 : 0;
      operand.count = 1;
    }
  };
  u32 high = upper ? syntax.list("op_sel_hi", 7) : syntax.list("op_sel");
  if (upper && syntax.has_part("mov")) {
    instruction.sources[0] = syntax.source(2);
    high = syntax.list("op_sel") >> 1;
  }
  const u32 negated = syntax.list(upper ? "neg_hi" : "neg_lo");
  for (size_t index = 0; index < instruction.control; ++index) {
    select(instruction.sources[index], (high >> index & 1) != 0);
    instruction.sources[index].negate = (negated >> index & 1) != 0;
  }
  select(instruction.destination, upper);
  return instruction;
}

}  // namespace

bool bind_vector(const Syntax& syntax, std::vector<Instruction>& steps) {
  const VectorOperation* operation = find_operation(syntax);
  if (operation == nullptr) return false;
  const Instruction instruction = read_instruction(syntax, *operation);
  if (is_packed(syntax)) {
    emit_together(syntax.shape(), packed_element(syntax, instruction, false),
                  packed_element(syntax, instruction, true), steps);
  } else {
    emit(instruction, steps);
  }
  return true;
}

void bind_dual(const Syntax& first, const Syntax& second, std::vector<Instruction>& steps) {
  const VectorOperation* x = find_operation(first);
  const VectorOperation* y = find_operation(second);
  if (x == nullptr || y == nullptr) reject();
  emit_together(first.shape(), read_instruction(first, *x), read_instruction(second, *y), steps);
}

}  // namespace transom::emulator
