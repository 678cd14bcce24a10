#include <algorithm>
#include <unordered_set>

#include "ptx-jit/program/program.h"
#include "support/text.h"

namespace transom::jit {
namespace {

constexpr uint64_t kMaxSharedBytes = 1 << 24;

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

Reach Program::reach(const ptx::Function& kernel) {
  Reach reach{.functions = {&kernel}};
  std::unordered_set<const ptx::Function*> seen;
  const auto add = [&](const ptx::Function* function) {
    reach.calls_runtime |= function->body.empty() && runtime_function(function->name);
    if (!function->body.empty() && !function->is_kernel && seen.insert(function).second) {
      reach.functions.push_back(function);
    }
  };
  const auto note_shared = [&](const ptx::Operand& part) {
    if (part.variable() == nullptr || part.variable()->space != ptx::Space::kShared) return;
    place_shared(static_cast<const ptx::Variable&>(definition(*part.symbol)), reach);
  };
  bool copies_tensors = false;
  for (size_t next = 0; next < reach.functions.size(); ++next) {
    for (const ptx::Instruction& instruction : body(*reach.functions[next]).instructions) {
      for (const ptx::Operand& operand : instruction.operands) for_each_part(operand, note_shared);
      reach.exits_from_function |= next != 0 && has_name(instruction, "exit");
      for (const char* name : {"alloca", "stacksave", "stackrestore"})
        reach.uses_alloca |= has_name(instruction, name);
      copies_tensors |=
          has_name(instruction, "cp") && instruction.opcode.find(".tensor") != std::string_view::npos;
      if (!has_name(instruction, "call")) continue;
      const Call call(instruction);
      if (call.target == nullptr) continue;
      if (call.target->kind == ptx::Operand::Kind::kRegister) {
        std::ranges::for_each(possible_targets(call), add);
      } else if (call.target->symbol != nullptr && call.target->symbol->is_function) {
        add(&static_cast<const ptx::Function&>(definition(*call.target->symbol)));
      }
    }
  }
  // Triton's swizzled copies count on dynamic shared memory starting at a multiple of 1024, as it does on
  // NVIDIA's GPUs if there is no other.
  if (copies_tensors && reach.static_shared_bytes == 0)
    reach.dynamic_shared_alignment = std::max(reach.dynamic_shared_alignment, 1024U);
  reach.static_shared_bytes = align_up(reach.static_shared_bytes, reach.dynamic_shared_alignment);
  return reach;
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
    for (const ptx::Instruction& instruction : body(*function).instructions) {
      const ptx::Operand* callee = has_name(instruction, "call") ? Call(instruction).target : nullptr;
      for (const ptx::Operand& operand : instruction.operands) {
        for_each_part(operand, [&](const ptx::Operand& part) {
          if (&part != callee && part.symbol != nullptr && part.symbol->is_function) {
            taken.insert(&definition(*part.symbol));
          }
        });
      }
    }
    if (!was_parsed) forget(*function);
  }
  address_taken_ = functions_;
  std::erase_if(*address_taken_, [&](const ptx::Function* function) { return !taken.contains(function); });
  return *address_taken_;
}

}  // namespace transom::jit
