// PTX texts linked into one module: what each name stands for, where variables lie, and what a kernel
// reaches.
#pragma once
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx-jit/client/translator.h"
#include "ptx-jit/syntax/tree.h"

namespace transom::jit {

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// The functions that one kernel can run, and the shared memory that they name.
struct Reach {
  std::vector<const ptx::Function*> functions;  // The kernel is first.
  // What it can call through pointers, if that is too much to compile with it. These, and what only they
  // call, are then not among `functions`.
  std::vector<const ptx::Function*> deferred;
  std::unordered_map<const ptx::Variable*, uint32_t> shared_offsets;
  uint32_t static_shared_bytes = 0;  // Padded to the alignment of dynamic shared memory.
  uint32_t dynamic_shared_alignment = 1;
  bool exits_from_function = false;
  bool uses_alloca = false;
  bool calls_runtime = false;
  bool uses_heap = false;
  bool has_products = false;
};

// What follows the prefix in the name of a function of CUDA's runtime; nothing for any other name.
std::optional<std::string_view> runtime_function(std::string_view name);

// The operands of `call (results), target, (arguments), prototype`.
struct Call {
  explicit Call(const ptx::Instruction& instruction);

  // Whether the sizes of the arguments and results are the function's.
  bool suits(const ptx::Function& function) const;

  const ptx::Operand* target = nullptr;
  const std::vector<ptx::Operand>* results;
  const std::vector<ptx::Operand>* arguments;
};

class Program {
 public:
  // The texts must outlive the program.
  explicit Program(const std::vector<std::string_view>& texts);

  const std::vector<const ptx::Function*>& functions() const { return functions_; }
  const ptx::Function* find_kernel(std::string_view name) const;
  // The definition, or the declaration if no text defines it.
  const ptx::Symbol& definition(const ptx::Symbol& symbol) const;

  const ptx::Body& body(const ptx::Function& function);
  // Frees a parsed body, unless it declares variables that others may know of.
  void forget(const ptx::Function& function);

  // What a function's body refers to. It outlasts the body.
  struct References {
    std::vector<const ptx::Variable*> shared;
    std::vector<const ptx::Function*> callees;
    std::vector<const ptx::Function*> addresses;
    size_t instructions = 0;
    bool calls_pointer = false, passes_through_pointer = false;
    bool exits = false, uses_alloca = false, copies_tensors = false;
    bool has_products = false;
  };
  const References& references(const ptx::Function& function);
  Reach reach(const ptx::Function& kernel, bool may_defer = true);
  // That of a deferred function, with its kernel's layout of shared memory.
  Reach reach_within(const ptx::Function& function, const Frame& frame);
  SharedPlace place_of(const ptx::Variable& shared, uint32_t offset) const;

  // A function's address is a number that all kernels of the module agree on, and that no other module uses.
  uint64_t address_of(const ptx::Function& function) const;
  // Null if there is none.
  const ptx::Function* function_at(uint64_t address) const;
  std::vector<const ptx::Function*> possible_targets(const Call& call);

  // Of a .global or .const variable. Constants come first in their block, so that a constant's address in its
  // own state space is its offset.
  Location location(const ptx::Variable& variable) const { return locations_.at(&variable); }
  uint64_t constant_bytes() const { return constant_bytes_; }

  // Everything but the kernels.
  ModuleInterface describe_variables() const;
  static KernelInterface describe_kernel(const ptx::Function& kernel, const Reach& reach);

 private:
  std::vector<const ptx::Function*> pointer_targets(const ptx::Function& caller);

  void add_unit(std::string_view source, const std::string& title);
  void link(const ptx::Symbol& symbol);
  void link_aliases(const ptx::Unit& unit);
  void lay_out_variables();
  const ptx::Symbol& initialiser_target(const ptx::Variable& variable, std::string_view name) const;
  const std::vector<const ptx::Function*>& address_taken();

  std::deque<ptx::Unit> units_;
  std::unordered_map<std::string_view, const ptx::Symbol*> exported_;
  std::unordered_map<const ptx::Symbol*, const ptx::Symbol*> aliases_;
  std::vector<const ptx::Function*> functions_;
  std::unordered_map<const ptx::Function*, uint64_t> addresses_;
  std::unordered_map<const ptx::Function*, ptx::Body> bodies_;
  std::unordered_map<const ptx::Function*, References> references_;
  std::optional<std::vector<const ptx::Function*>> address_taken_;

  std::vector<const ptx::Variable*> variables_;
  std::unordered_map<const ptx::Variable*, const ptx::Function*> owners_;  // Of those declared in a body.
  std::unordered_map<const ptx::Variable*, Location> locations_;
  uint64_t constant_bytes_ = 0;
  uint64_t device_bytes_ = 0;
  uint64_t managed_bytes_ = 0;
};

}  // namespace transom::jit
