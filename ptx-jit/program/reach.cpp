#include <algorithm>
#include <unordered_set>

#include "ptx-jit/program/program.h"
#include "support/text.h"

namespace transom::jit {
namespace {

constexpr uint64_t kMaxSharedBytes = 1 << 24;
// Beyond this, compiling all that a kernel can call through pointers would take minutes.
constexpr size_t kMaxInstructionsThroughPointers = 100'000;

bool has_name(const ptx::Instruction& instruction, std::string_view name) {
  return instruction.opcode.starts_with(name) &&
         (instruction.opcode.size() == name.size() || instruction.opcode[name.size()] <= '.');
}

// Anything narrower than a word travels as a word.
bool fits(const ptx::Operand& actual, const ptx::Variable& formal) {
  if (formal.is_unsized) return actual.variable() != nullptr;
  if (actual.is_literal() || actual.kind == ptx::Operand::Kind::kSink) return formal.size <= 8;
  uint64_t size = actual.variable() != nullptr ? actual.variable()->size : actual.type.bytes();
  if (actual.kind == ptx::Operand::Kind::kVector) size = actual.parts.size() * formal.type.bytes();
  return align_up(size, 4) == align_up(formal.size, 4);
}

void place_shared(const ptx::Variable& variable, Reach& reach) {
  if (variable.linkage == ptx::Linkage::kExtern) {
    reach.dynamic_shared_alignment = std::max({reach.dynamic_shared_alignment, variable.alignment, 16U});
    return;
  }
  const uint64_t offset = align_up(reach.static_shared_bytes, variable.alignment);
  if (!reach.shared_offsets.emplace(&variable, offset).second) return;
  if (offset + variable.size > kMaxSharedBytes) {
    variable.unit->refuse_size(variable.name, text("more than {} bytes of shared memory", kMaxSharedBytes));
  }
  reach.static_shared_bytes = offset + variable.size;
}

}  // namespace

std::optional<std::string_view> runtime_function(std::string_view name) {
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return std::nullopt;
}

Call::Call(const ptx::Instruction& instruction) {
  static const std::vector<ptx::Operand> none;
  results = arguments = &none;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == ptx::Operand::Kind::kList) {
      (target == nullptr ? results : arguments) = &operand.parts;
    } else if (target == nullptr) {
      target = &operand;
    }
  }
}

bool Call::suits(const ptx::Function& function) const {
  size_t count = function.parameters.size();
  if (count == arguments->size() + 1 && function.parameters.back().is_unsized) --count;
  return !function.is_kernel && count == arguments->size() &&
         std::equal(arguments->begin(), arguments->end(), function.parameters.begin(), fits) &&
         (results->empty() || std::ranges::equal(*results, function.results, fits));
}

const Program::References& Program::references(const ptx::Function& function) {
  if (const auto known = references_.find(&function); known != references_.end()) return known->second;
  References found{.instructions = body(function).instructions.size()};
  const auto add = [](auto& list, const auto* item) {
    if (std::ranges::find(list, item) == list.end()) list.push_back(item);
  };
  for (const ptx::Instruction& instruction : body(function).instructions) {
    const ptx::Operand* callee = has_name(instruction, "call") ? Call(instruction).target : nullptr;
    for (const ptx::Operand& operand : instruction.operands) {
      for_each_part(operand, [&](const ptx::Operand& part) {
        if (part.variable() != nullptr && part.variable()->space == ptx::Space::kShared)
          add(found.shared, &static_cast<const ptx::Variable&>(definition(*part.symbol)));
        if (part.symbol == nullptr || !part.symbol->is_function) return;
        const auto* named = &static_cast<const ptx::Function&>(definition(*part.symbol));
        &part == callee ? add(found.callees, named) : add(found.addresses, named);
      });
    }
    if (callee != nullptr && callee->kind == ptx::Operand::Kind::kRegister) {
      const Call call(instruction);
      found.calls_pointer = true;
      found.passes_through_pointer |= !call.arguments->empty() || !call.results->empty();
    }
    found.exits |= has_name(instruction, "exit");
    for (const char* name : {"alloca", "stacksave", "stackrestore"})
      found.uses_alloca |= has_name(instruction, name);
    found.has_products |= has_name(instruction, "mma") || has_name(instruction, "wmma.mma");
    found.copies_tensors |=
        has_name(instruction, "cp") && instruction.opcode.find(".tensor") != std::string_view::npos;
  }
  return references_[&function] = std::move(found);
}

std::vector<const ptx::Function*> Program::pointer_targets(const ptx::Function& caller) {
  std::vector<const ptx::Function*> targets;
  if (!references(caller).calls_pointer) return targets;
  address_taken();
  for (const ptx::Instruction& instruction : body(caller).instructions) {
    if (!has_name(instruction, "call")) continue;
    const Call call(instruction);
    if (call.target != nullptr && call.target->kind == ptx::Operand::Kind::kRegister)
      std::ranges::copy(possible_targets(call), std::back_inserter(targets));
  }
  return targets;
}

Reach Program::reach(const ptx::Function& kernel, bool may_defer) {
  Reach reach{.functions = {&kernel}};
  std::unordered_set<const ptx::Function*> seen{&kernel};
  const auto add = [&](const ptx::Function* function) {
    if (function->body.empty()) {
      reach.calls_runtime |= runtime_function(function->name).has_value();
      reach.uses_heap |= function->name.ends_with("malloc") || function->name == "free";
    } else if (!function->is_kernel && seen.insert(function).second) {
      reach.functions.push_back(function);
    }
  };
  // First what it calls by name, and then the rest.
  size_t named = 0, further_instructions = 0;
  bool copies_tensors = false;
  std::vector<const ptx::Function*> targets;
  for (size_t next = 0; next < reach.functions.size(); ++next) {
    const ptx::Function& function = *reach.functions[next];
    std::ranges::copy(pointer_targets(function), std::back_inserter(targets));
    const References& found = references(function);
    for (const ptx::Variable* variable : found.shared) place_shared(*variable, reach);
    std::ranges::for_each(found.callees, add);
    reach.exits_from_function |= found.exits && !function.is_kernel;
    reach.uses_alloca |= found.uses_alloca;
    reach.has_products |= found.has_products;
    copies_tensors |= found.copies_tensors;
    may_defer &= next == 0 ? !found.passes_through_pointer : !found.calls_pointer;
    further_instructions += named == 0 ? 0 : found.instructions;
    if (next + 1 < reach.functions.size()) continue;
    if (named == 0) named = next + 1;
    std::ranges::for_each(targets, add);
  }
  if (may_defer && further_instructions > kMaxInstructionsThroughPointers && !reach.exits_from_function &&
      !reach.uses_alloca && !reach.calls_runtime) {
    reach.functions.resize(named);
    reach.deferred = std::move(targets);
  }
  // Triton's swizzled copies count on dynamic shared memory starting at a multiple of 1024, as it does on
  // NVIDIA's GPUs if there is no other.
  if (copies_tensors && reach.static_shared_bytes == 0)
    reach.dynamic_shared_alignment = std::max(reach.dynamic_shared_alignment, 1024U);
  reach.static_shared_bytes = align_up(reach.static_shared_bytes, reach.dynamic_shared_alignment);
  return reach;
}

Reach Program::reach_within(const ptx::Function& function, const Frame& frame) {
  Reach own = reach(function, false);
  for (auto& [variable, offset] : own.shared_offsets) {
    const auto found = std::ranges::lower_bound(frame.shared, place_of(*variable, 0));
    if (found == frame.shared.end() || *found != place_of(*variable, found->offset))
      throw Error(Error::Kind::kUnresolvedSymbol,
                  "a kernel called through a pointer to a function that it cannot reach");
    offset = found->offset;
  }
  own.static_shared_bytes = frame.static_shared_bytes;
  own.dynamic_shared_alignment = frame.dynamic_shared_alignment;
  return own;
}

SharedPlace Program::place_of(const ptx::Variable& shared, uint32_t offset) const {
  const auto unit = std::ranges::find(units_, shared.unit, [](const ptx::Unit& each) { return &each; });
  return {static_cast<uint32_t>(unit - units_.begin()),
          static_cast<uint64_t>(shared.name.data() - unit->source.data()), offset};
}

std::vector<const ptx::Function*> Program::possible_targets(const Call& call) {
  std::vector<const ptx::Function*> targets = address_taken();
  std::erase_if(targets, [&](const ptx::Function* function) {
    return !call.suits(*function) || call.results->size() != function->results.size();
  });
  return targets;
}

// Any kernel may have stored the pointer that this one calls, so this reads every body.
const std::vector<const ptx::Function*>& Program::address_taken() {
  if (address_taken_) return *address_taken_;
  std::unordered_set<const ptx::Symbol*> taken;
  for (const ptx::Variable* variable : variables_) {
    for (const ptx::AddressInitialiser& address : variable->addresses) {
      taken.insert(&initialiser_target(*variable, address.symbol));
    }
  }
  for (const ptx::Function* function : functions_) {
    const bool was_parsed = bodies_.contains(function);
    for (const ptx::Function* address : references(*function).addresses) taken.insert(address);
    if (!was_parsed) forget(*function);
  }
  address_taken_ = functions_;
  std::erase_if(*address_taken_, [&](const ptx::Function* function) { return !taken.contains(function); });
  return *address_taken_;
}

}  // namespace transom::jit
