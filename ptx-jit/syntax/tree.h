// The syntax tree. Every name is a view of the unit's text, so it also gives its place for messages.
#pragma once
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx-jit/client/translator.h"
#include "ptx-jit/syntax/types.h"

namespace transom::jit::ptx {

struct Unit;

enum class Linkage : uint8_t { kExtern, kCommon, kWeak, kVisible, kInternal };

struct Symbol {
  std::string_view name;
  const Unit* unit = nullptr;
  Linkage linkage = Linkage::kInternal;
  bool is_function = false;
};

// An initialiser that holds `byte_count` bytes of an address.
struct AddressInitialiser {
  std::string_view symbol;
  uint64_t offset = 0;
  uint64_t addend = 0;
  bool is_generic = false;
  uint32_t first_byte = 0;
  uint32_t byte_count = 8;
};

struct Variable : Symbol {
  Space space = Space::kGlobal;
  Type type;
  uint32_t vector_length = 1;
  uint32_t alignment = 1;
  uint64_t size = 0;
  uint32_t register_count = 0;  // 10 for `%r<10>`.
  bool is_unsized = false;
  bool is_managed = false;
  std::string initial_bytes;
  std::vector<AddressInitialiser> addresses;
};

struct Function : Symbol {
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<uint32_t> max_block;       // .maxntid: three sizes, or none.
  std::vector<uint32_t> required_block;  // .reqntid, likewise.
  std::string_view cluster_directive;    // One that asks for clusters of several blocks.
  std::string_view body;                 // With its braces, unparsed. Empty in a declaration.
  bool declares_module_variables = false;
};

struct Operand {
  enum class Kind : uint8_t {
    kRegister,  // `index` is unique within the function.
    kSpecial,   // Such as %tid.x.
    kSymbol,    // A variable or function. `parts` holds the subscript of `a[i]`.
    kLabel,     // `index` is into Body::labels.
    kInteger,
    kSingle,  // `value` holds the bits of a float.
    kDouble,
    kSink,
    kVector,   // {a, b}
    kAddress,  // [a+4], or [a, b, {c}] for textures
    kList,     // (a, b)
    kPair,     // a|b
  };

  Kind kind = Kind::kSink;
  bool is_negated = false;  // By `!` or `-`.
  Type type;                // Of a register.
  uint32_t index = 0;
  uint64_t value = 0;  // A literal, or the offset in `a+4`.
  std::string_view text;
  std::string_view selector;  // `x` in %tid.x, `b0` in %r1.b0.
  const Symbol* symbol = nullptr;
  std::vector<Operand> parts;

  bool is_literal() const { return kind == Kind::kInteger || kind == Kind::kSingle || kind == Kind::kDouble; }
  const Variable* variable() const {
    return symbol != nullptr && !symbol->is_function ? static_cast<const Variable*>(symbol) : nullptr;
  }
};

// Calls `visit` for an operand and for each of its parts.
void for_each_part(const Operand& operand, const auto& visit) {
  visit(operand);
  for (const Operand& part : operand.parts) for_each_part(part, visit);
}

struct Instruction {
  std::string_view opcode;  // With its modifiers: "ld.global.u32".
  std::optional<Operand> guard;
  std::vector<Operand> operands;
};

struct Label {
  enum class Kind : uint8_t { kUndefined, kCode, kBranchTargets, kCallTargets };

  Kind kind = Kind::kUndefined;
  uint32_t instruction = 0;       // The index of the one that follows.
  std::vector<uint32_t> targets;  // Of .branchtargets.
};

// Names are already resolved, so nested scopes leave no trace. Results and then parameters in registers take
// the first register indices.
struct Body {
  std::vector<Instruction> instructions;
  std::vector<Label> labels;
  std::deque<Variable> variables;
};

// One PTX text. Its parts point at one another, so it never moves.
struct Unit {
  Unit() = default;
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  // `where` is a view of `source`.
  [[noreturn]] void fail(std::string_view where, const std::string& message,
                         Error::Kind kind = Error::Kind::kInvalidPtx) const;
  [[noreturn]] void refuse_size(std::string_view where, const std::string& message) const {
    fail(where, message, Error::Kind::kPastLimit);
  }

  std::string title = "PTX";
  std::string_view source;
  uint32_t version = 0;  // 90 for PTX 9.0.
  uint32_t target = 0;
  mutable uint64_t initialised_bytes = 0;  // Grows as bodies are parsed, too.
  std::deque<Variable> variables;
  std::deque<Function> functions;
  std::unordered_map<std::string_view, Symbol*> symbols;
  std::vector<std::pair<std::string_view, std::string_view>> aliases;  // Name, then what it stands for.
};

// Text from the input, made short and printable, in quotes.
std::string quoted(std::string_view input);

}  // namespace transom::jit::ptx
