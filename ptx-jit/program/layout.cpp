#include <algorithm>
#include <cstring>

#include "ptx-jit/program/program.h"
#include "ptx-jit/syntax/limits.h"
#include "support/text.h"

namespace transom::jit {

void Program::lay_out_variables() {
  const auto add = [&](const ptx::Variable& variable) {
    const bool in_memory = variable.space == ptx::Space::kGlobal || variable.space == ptx::Space::kConstant;
    if (in_memory && variable.linkage != ptx::Linkage::kExtern && &definition(variable) == &variable) {
      variables_.push_back(&variable);
    }
  };
  for (const ptx::Unit& unit : units_) std::ranges::for_each(unit.variables, add);
  // The host finds a variable by name, and means a visible one where a file-local one clashes with it.
  std::ranges::stable_partition(
      variables_, [](const ptx::Variable* variable) { return variable->linkage != ptx::Linkage::kInternal; });
  for (const ptx::Function* function : functions_) {
    if (!function->declares_module_variables) continue;
    for (const ptx::Variable& variable : body(*function).variables) {
      owners_[&variable] = function;
      add(variable);
    }
  }

  for (const ptx::Space space : {ptx::Space::kConstant, ptx::Space::kGlobal}) {
    for (const ptx::Variable* variable : variables_) {
      if (variable->space != space) continue;
      const bool is_managed = variable->is_managed && space == ptx::Space::kGlobal;
      uint64_t& end = is_managed ? managed_bytes_ : device_bytes_;
      // Programs lean on more alignment than they ask for, such as by reading bytes as words.
      const uint64_t offset = align_up(end, std::max(variable->alignment, variable->size >= 16 ? 16U : 4U));
      locations_[variable] = {is_managed ? Block::kManaged : Block::kDevice, offset};
      end = offset + std::max<uint64_t>(variable->size, 1);
    }
    if (space == ptx::Space::kConstant) constant_bytes_ = device_bytes_;
  }
}

const ptx::Symbol& Program::initialiser_target(const ptx::Variable& variable, std::string_view name) const {
  if (const auto owner = owners_.find(&variable); owner != owners_.end()) {
    for (const ptx::Variable& neighbour : bodies_.at(owner->second).variables) {
      if (neighbour.name == name) return definition(neighbour);
    }
  }
  const auto found = variable.unit->symbols.find(name);
  if (found == variable.unit->symbols.end())
    variable.unit->fail(name, text("{} is not declared", ptx::quoted(name)));
  return definition(*found->second);
}

ModuleInterface Program::describe_variables() const {
  ModuleInterface module{.device_bytes = device_bytes_, .managed_bytes = managed_bytes_, .alignment = 16};
  for (const ptx::Unit& unit : units_) {
    // NVIDIA's device runtime, which makes system calls to its driver, never runs here.
    if (units_.size() == 1 || unit.source.find("__cuda_sys") == std::string_view::npos)
      module.target = std::max(module.target, unit.target);
  }
  for (const ptx::Variable* variable : variables_) {
    module.alignment = std::max<uint64_t>(module.alignment, variable->alignment);
    const Location start = location(*variable);
    Variable& described =
        module.variables.emplace_back(std::string(variable->name), start, variable->size,
                                      variable->space == ptx::Space::kConstant, variable->initial_bytes);
    for (const ptx::AddressInitialiser& address : variable->addresses) {
      const auto store = [&](uint64_t value) {
        value = (value + address.addend) >> 8 * address.first_byte;
        std::memcpy(&described.initial_bytes[address.offset], &value, address.byte_count);
      };
      const ptx::Symbol& symbol = initialiser_target(*variable, address.symbol);
      if (symbol.is_function) {
        store(address_of(static_cast<const ptx::Function&>(symbol)));
        continue;
      }
      const auto& pointee = static_cast<const ptx::Variable&>(symbol);
      if (!locations_.contains(&pointee)) {
        variable->unit->fail(
            address.symbol,
            text("{} is not a defined .global or .const variable", ptx::quoted(address.symbol)),
            Error::Kind::kUnresolvedSymbol);
      }
      const Location target = location(pointee);
      if (pointee.space == ptx::Space::kConstant && !address.is_generic) {
        store(target.offset);
      } else {
        module.relocations.push_back({{start.block, start.offset + address.offset},
                                      {target.block, target.offset + address.addend},
                                      address.first_byte,
                                      address.byte_count});
      }
    }
  }
  return module;
}

KernelInterface Program::describe_kernel(const ptx::Function& kernel, const Reach& reach) {
  KernelInterface interface{.name = std::string(kernel.name),
                            .static_shared_bytes = reach.static_shared_bytes,
                            .required_block = kernel.required_block,
                            .defers_functions = !reach.deferred.empty(),
                            .has_products = reach.has_products};
  for (const ptx::Variable& parameter : kernel.parameters) {
    if (parameter.space != ptx::Space::kParameter) {
      kernel.unit->fail(parameter.name, "a kernel's parameters are in the .param space");
    }
    const uint64_t offset = align_up(interface.parameter_bytes, parameter.alignment);
    if (offset + parameter.size > ptx::kMaxParameterBytes) {
      kernel.unit->refuse_size(parameter.name,
                               text("parameters take more than {} bytes", ptx::kMaxParameterBytes));
    }
    interface.parameters.emplace_back(offset, parameter.size);
    interface.parameter_bytes = offset + parameter.size;
  }
  for (const auto* shape : {&kernel.max_block, &kernel.required_block}) {
    if (shape->empty()) continue;
    const uint64_t threads = uint64_t{(*shape)[0]} * (*shape)[1] * (*shape)[2];
    interface.max_threads = std::min<uint64_t>(interface.max_threads, threads);
  }
  return interface;
}

}  // namespace transom::jit
