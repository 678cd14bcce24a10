// One line of assembly, taken apart, and the families of instructions that give it a meaning.
#pragma once
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "emulator/isa/instruction.h"
#include "emulator/strictness.h"

namespace transom::emulator {

// What decoding needs to know about a kernel.
struct KernelShape {
  const GpuModel* model = nullptr;
  unsigned lanes = 0;
  unsigned vector_registers = 0;  // The spare rows come after them.
  unsigned first_accumulator = 0;
  Strictness strictness = default_strictness();
};

[[noreturn]] void reject(std::string reason = "the emulator does not know this instruction");

// Its views point into the line.
class Syntax {
 public:
  Syntax(std::string_view line, u32 first_word, const KernelShape& shape);

  const KernelShape& shape() const { return shape_; }
  const GpuModel& model() const { return *shape_.model; }
  u16 immediate() const { return static_cast<u16>(first_word_); }

  // Without the suffixes that name an encoding.
  const std::string& mnemonic() const { return mnemonic_; }
  // Whether it is one of the mnemonic's parts, which underscores separate.
  bool has_part(std::string_view part) const;
  bool has_any_part(std::initializer_list<std::string_view> parts) const;
  bool is_any(std::initializer_list<std::string_view> mnemonics) const;
  bool is_transcendental() const;

  size_t operand_count() const { return operands_.size(); }
  std::string_view operand_text(size_t index) const;
  Operand source(size_t index, Type type = kInt32) const;
  Operand destination(size_t index, Type type = kInt32) const;

  std::optional<std::string_view> modifier(std::string_view name) const;
  bool has(std::string_view name) const { return modifier(name).has_value(); }
  i64 number(std::string_view name, i64 otherwise = 0) const;
  // The elements of `name:[...]`, the first one lowest, with `bits` bits each.
  u32 list(std::string_view name, u32 otherwise = 0, unsigned bits = 1) const;

 private:
  Operand parse_register(std::string_view text) const;

  const KernelShape& shape_;
  u32 first_word_;
  std::string mnemonic_;
  std::vector<std::string_view> operands_;
  std::vector<std::string_view> modifiers_;
};

i64 parse_integer(std::string_view text);

inline Operand scalar_operand(u16 reg, u8 count = 1, Type type = kInt32) {
  return {.reg = reg, .kind = Operand::kScalar, .count = count, .type = type};
}

// Each fills in the instruction and returns true, if the mnemonic is one of its family's.
bool bind_control(const Syntax& syntax, Instruction& instruction);
bool bind_scalar(const Syntax& syntax, Instruction& instruction);
bool bind_scalar_load(const Syntax& syntax, Instruction& instruction);
bool bind_lds(const Syntax& syntax, Instruction& instruction);
bool bind_memory(const Syntax& syntax, Instruction& instruction);
bool bind_cross_lane(const Syntax& syntax, Instruction& instruction);
bool bind_matrix(const Syntax& syntax, Instruction& instruction);
bool bind_scaled_matrix(const Syntax& syntax, Instruction& instruction);
// These may need several steps.
bool bind_vector(const Syntax& syntax, std::vector<Instruction>& steps);
void bind_dual(const Syntax& first, const Syntax& second, std::vector<Instruction>& steps);

// The steps that carry out a line. Throws WaveError if the emulator cannot run it.
std::vector<Instruction> decode(std::string_view line, u32 first_word, const KernelShape& shape);

// With no length and no offset, it joins one trace to the next.
void run_branch(Wave& wave, const Instruction& instruction);

}  // namespace transom::emulator
