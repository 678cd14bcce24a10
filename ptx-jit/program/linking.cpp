#include <algorithm>

#include "ptx-jit/client/digest.h"
#include "ptx-jit/program/grid_barrier.h"
#include "ptx-jit/program/program.h"
#include "ptx-jit/syntax/parser.h"
#include "support/text.h"
#include "transom/kernel_abi.h"

namespace transom::jit {

using ptx::Linkage;

Program::Program(const std::vector<std::string_view>& texts) {
  if (texts.empty()) throw Error(Error::Kind::kInvalidPtx, "there is no PTX to translate");
  for (const std::string_view source : texts)
    add_unit(source, texts.size() > 1 ? text("PTX input {},", units_.size() + 1) : "");
  const auto is_undefined = [&](std::string_view name) {
    return !exported_.contains(name) &&
           std::ranges::any_of(units_, [&](const ptx::Unit& unit) { return unit.symbols.contains(name); });
  };
  if (std::ranges::any_of(kGridBarrierFunctions, is_undefined))
    add_unit(kGridBarrierPtx, "the grid barrier,");

  std::vector<std::string_view> names;
  for (const ptx::Unit& unit : units_) {
    for (const ptx::Function& function : unit.functions) {
      if (function.body.empty() || &definition(function) != &function) continue;
      functions_.push_back(&function);
      names.push_back(function.name);
    }
  }
  // Multiples of 16, as pointers to member functions need their low bit.
  uint64_t address = std::stoull(digest_of(names).substr(0, 7), nullptr, 16) << 32;
  for (const ptx::Function* function : functions_)
    addresses_[function] = address += abi::kFunctionAddressStep;
  lay_out_variables();
}

void Program::add_unit(std::string_view source, const std::string& title) {
  ptx::Unit& unit = units_.emplace_back();
  if (!title.empty()) unit.title = title;
  ptx::parse_unit(source, unit);
  for (const ptx::Variable& variable : unit.variables) link(variable);
  for (const ptx::Function& function : unit.functions) link(function);
  link_aliases(unit);
}

// A visible definition beats a weak one, which beats a common one; of common ones the largest wins.
void Program::link(const ptx::Symbol& symbol) {
  if (symbol.linkage == Linkage::kInternal || symbol.linkage == Linkage::kExtern) return;
  // NVIDIA's device runtime rests on its driver's system calls, so lower/device_runtime.cpp takes its place.
  if (symbol.name.starts_with("__cudaCDP2")) return;
  const ptx::Symbol*& known = exported_.try_emplace(symbol.name, &symbol).first->second;
  if (known == &symbol) return;
  if (known->is_function != symbol.is_function ||
      (known->linkage == Linkage::kVisible && symbol.linkage == Linkage::kVisible)) {
    symbol.unit->fail(symbol.name, text("{} is also defined in another input", ptx::quoted(symbol.name)));
  }
  const auto rank = [](const ptx::Symbol& candidate) {
    if (candidate.linkage != Linkage::kCommon || candidate.is_function) {
      return std::tuple(candidate.linkage, uint64_t{0}, size_t{0});
    }
    const auto& variable = static_cast<const ptx::Variable&>(candidate);
    return std::tuple(candidate.linkage, variable.size, variable.initial_bytes.size());
  };
  if (rank(symbol) > rank(*known)) known = &symbol;
}

void Program::link_aliases(const ptx::Unit& unit) {
  for (const auto& [name, original] : unit.aliases) {
    const auto alias = unit.symbols.find(name);
    const auto target = unit.symbols.find(original);
    if (alias == unit.symbols.end() || !alias->second->is_function || target == unit.symbols.end() ||
        !target->second->is_function || target->second->linkage == Linkage::kExtern) {
      unit.fail(name, "an alias joins a declared function to one that this input defines");
    }
    aliases_[alias->second] = target->second;
    exported_.try_emplace(name, target->second);
  }
}

const ptx::Symbol& Program::definition(const ptx::Symbol& symbol) const {
  const ptx::Symbol* defined = &symbol;
  if (const auto alias = aliases_.find(&symbol); alias != aliases_.end()) {
    defined = alias->second;
  } else if (symbol.linkage != Linkage::kInternal && exported_.contains(symbol.name)) {
    defined = exported_.at(symbol.name);
  }
  if (defined->is_function != symbol.is_function) {
    symbol.unit->fail(symbol.name, text("{} is both a function and a variable", ptx::quoted(symbol.name)));
  }
  return *defined;
}

const ptx::Function* Program::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find_if(functions_, [&](const ptx::Function* function) {
    return function->is_kernel && function->name == name;
  });
  return found == functions_.end() ? nullptr : *found;
}

const ptx::Body& Program::body(const ptx::Function& function) {
  const auto found = bodies_.find(&function);
  return found != bodies_.end() ? found->second
                                : bodies_.emplace(&function, ptx::parse_body(function)).first->second;
}

void Program::forget(const ptx::Function& function) {
  const auto found = bodies_.find(&function);
  const auto is_shared = [](const ptx::Variable& variable) { return variable.space == ptx::Space::kShared; };
  if (found == bodies_.end() || function.declares_module_variables) return;
  if (!function.is_kernel && std::ranges::any_of(found->second.variables, is_shared)) return;
  if (function.is_kernel) references_.erase(&function);
  bodies_.erase(found);
}

const ptx::Function* Program::function_at(uint64_t address) const {
  const size_t index = abi::function_number(address) - 1;
  return index < functions_.size() && address_of(*functions_[index]) == address ? functions_[index] : nullptr;
}

// One that nothing defines has an address that no call accepts: tables of virtual functions name such ones.
uint64_t Program::address_of(const ptx::Function& function) const {
  const auto found = addresses_.find(&function);
  return found != addresses_.end() ? found->second : 8;
}

}  // namespace transom::jit
