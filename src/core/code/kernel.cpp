#include "core/code/kernel.h"

#include <ranges>

#include "core/base/host_threads.h"
#include "core/base/phase.h"
#include "core/code/lookahead.h"
#include "core/code/progress.h"
#include "core/code/quirks.h"
#include "core/device/capability.h"
#include "core/device/device_list.h"
#include "core/device/platform.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::core {
namespace {

// On NVIDIA's GPUs. It bounds the registers of a kernel that can run its largest block.
constexpr uint32_t kBlockRegisters = 65536;

int first_set(std::initializer_list<int> values) {
  return *std::ranges::find_if(values, [](int value) { return value != KernelSettings::kUnset; });
}

int constant_bytes(const jit::ModuleInterface& module) {
  uint64_t bytes = 0;
  for (const jit::Variable& variable : module.variables) bytes += variable.is_constant ? variable.size : 0;
  return bytes;
}

}  // namespace

Kernel::Kernel(std::shared_ptr<Library> library, const jit::KernelInterface& interface)
    : library(std::move(library)),
      interface(interface),
      quirk(find_quirk(interface.name)),
      on_device_(devices().size()) {}

KernelCode Kernel::compile(const Device& device, SharedIn place, std::vector<uint32_t> block,
                           bool mirrors) const {
  require(native_code() == nullptr, "native code cannot have more shared memory than the GPU has");
  if (quirk != nullptr && library->interface().target < quirk->min_target)
    fail(CUDA_ERROR_NOT_SUPPORTED, quirk->reason);
  jit::Translation translation;
  try {
    const CompilationNotice notice;
    translation = jit::translate(library->source(), {.gpu = device.gpu.isa,
                                                     .kernels = {interface.name},
                                                     .spills_shared = place == SharedIn::kLdsAndGlobal,
                                                     .specialisation = {.block = std::move(block)},
                                                     .mirrors_warps = mirrors});
  } catch (...) {
    rethrow_as_api_error(interface.name);
  }
  if (place != SharedIn::kLds) {
    log::once(log::Level::kWarning,
              text("{} needs more than the {} bytes of shared memory that {} has; the rest lies in global "
                   "memory, which is slower",
                   demangled(interface.name), device.shared_bytes_per_block, device.gpu.isa));
  }
  return KernelCode::load(device.gpu, interface.name, std::move(translation));
}

// If LDS leaves no SIMD a second wave, or the last wave is half empty anyway.
bool Kernel::wants_mirror(const Device& device, const LaunchShape& launch) const {
  const uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (!interface.has_products || device.wave_size == kWarpSize || launch.block[0] % kWarpSize != 0 ||
      threads > jit::kMaxMirroredThreads)
    return false;
  static const bool names_threads = is_switched_on("TRANSOM_MEMCHECK");  // By their place in the workgroup.
  if (names_threads) return false;
  const Multiprocessors& unit = device.multiprocessors;
  const uint32_t bytes =
      std::clamp(interface.static_shared_bytes + launch.dynamic_shared_bytes, 1U, unit.shared_bytes);
  return threads % device.wave_size != 0 ||
         threads / device.wave_size * (unit.shared_bytes / bytes) <= unit.simds;
}

const KernelCode& Kernel::general_code(const Device& device, SharedIn place, const LaunchShape& launch) {
  const bool mirrors = wants_mirror(device, launch);
  return on_device_[device.ordinal].code[static_cast<int>(place)][mirrors].get([&] {
    if (NativeCode* native = native_code(); native != nullptr && place == SharedIn::kLds)
      return native->code(device, interface);
    KernelCode compiled = compile(device, place, {}, mirrors);
    if (compiled.resources.frame.functions == 0) compile_ahead(library, interface, device);
    return compiled;
  });
}

const KernelCode& Kernel::code_for(const Device& device, SharedIn place, const LaunchShape& launch) {
  const auto& block = launch.block;
  // The block's shape bounds the addresses that may stay in LDS. But deferred functions would be compiled for
  // each.
  const bool wants_shape = place != SharedIn::kLds && !interface.defers_functions &&
                           interface.static_shared_bytes <= device.shared_bytes_per_block;
  if (!wants_shape) {
    const KernelCode& general = general_code(device, place, launch);
    if (general.resources.blocks.admits(block, launch.grid)) return general;
  }
  const bool mirrors = wants_mirror(device, launch);
  OnDevice& own = on_device_[device.ordinal];
  std::unique_lock lock(own.shaped_mutex);
  Once<KernelCode>& shaped = own.shaped[{place, block, mirrors}];
  lock.unlock();
  return shaped.get([&] { return compile(device, place, {block.begin(), block.end()}, mirrors); });
}

const KernelCode* Kernel::variant_for(const Device& device, std::span<const uint32_t> segment,
                                      const KernelCode& general) {
  Variants& variants = on_device_[device.ordinal].variants;
  if (const KernelCode* found = variants.find(segment)) return found;
  const auto wanted = variants.observe(segment);
  if (!wanted) return nullptr;
  if (specialisation_settings().mode == Specialise::kWait) {
    add_variant(device, *wanted, general);
    return variants.find(segment);
  }
  const bool is_queued =
      run_at_leisure(Leisure::kOneAtATime, [self = weak_from_this(), &device, wanted, &general] {
        if (const auto kernel = self.lock()) kernel->add_variant(device, *wanted, general);
      });
  if (!is_queued) variants.try_again();
  return nullptr;
}

// The general code is always there, so a failure only ends the kernel's specialisation, or puts it off.
void Kernel::add_variant(const Device& device, const jit::Specialisation& specialisation,
                         const KernelCode& general) try {
  jit::Translation translation = jit::translate(
      library->source(), {.gpu = device.gpu.isa,
                          .kernels = {interface.name},
                          .specialisation = specialisation,
                          .mirrors_warps = general.resources.is_mirrored && !specialisation.block.empty()});
  const auto running = hold_off_exit();
  KernelCode variant = KernelCode::load(device.gpu, interface.name, std::move(translation));
  require(variant.symbol.group_bytes <= general.symbol.group_bytes, "it would need more shared memory");
  variant.specialisation = specialisation;
  on_device_[device.ordinal].variants.add(std::move(variant));
  log::info(text("specialised {} for {} constant words", interface.name, specialisation.words.size()));
} catch (const std::exception& error) {
  log::info(text("cannot specialise {}: {}", interface.name, error.what()));
  const auto* compiler_error = dynamic_cast<const jit::Error*>(&error);
  const auto* api_error = dynamic_cast<const ApiError*>(&error);
  const bool is_lasting =
      (compiler_error != nullptr && compiler_error->kind() != jit::Error::Kind::kInterrupted) ||
      (api_error != nullptr && !may_pass(*api_error));
  if (!is_lasting) on_device_[device.ordinal].variants.try_again();
}

SharedIn Kernel::shared_place(const Device& device, const LaunchShape& launch) {
  const auto fits = [&](uint64_t fixed) {
    return fixed + launch.dynamic_shared_bytes <= device.shared_bytes_per_block;
  };
  // The translation may need some of its own, beyond what the PTX declares.
  return fits(interface.static_shared_bytes) &&
                 fits(general_code(device, SharedIn::kLds, launch).symbol.group_bytes)
             ? SharedIn::kLds
             : SharedIn::kLdsAndGlobal;
}

const KernelCode* Kernel::loaded_code(const Device& device) {
  if (native_code() != nullptr) return &general_code(device, SharedIn::kLds, {});
  for (Once<KernelCode>& code : std::views::join(on_device_[device.ordinal].code)) {
    if (const KernelCode* loaded = code.peek()) return loaded;
  }
  return nullptr;
}

NativeCode* Kernel::native_code() const {
  NativeCode* const replacement = override_for(interface.name);
  return replacement != nullptr ? replacement : library->native_code();
}

uint32_t Kernel::max_dynamic_shared_bytes(const Device& device, const KernelSettings& own) {
  const int rest = kDefaultSharedBytes - std::min(interface.static_shared_bytes, kDefaultSharedBytes);
  return first_set({own.max_dynamic_shared_bytes, settings(device).max_dynamic_shared_bytes, rest});
}

int Kernel::attribute(CUfunction_attribute attribute, const Device& device, const KernelSettings& own) {
  // Libraries ask about every kernel that they have, so this compiles none.
  const KernelCode* loaded = loaded_code(device);
  const uint32_t max_threads = loaded != nullptr ? loaded->resources.max_threads : interface.max_threads;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return loaded != nullptr ? loaded->symbol.private_bytes : 0;
    // Programs divide by this, and look it up in tables that end at NVIDIA's limit.
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return std::clamp(
          loaded != nullptr ? loaded->resources.vector_registers : kBlockRegisters / max_threads / 8 * 8, 1U,
          255U);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return interface.static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return constant_bytes(library->interface());
    // CUB chooses its tuning from this, so it must be the target that the PTX was compiled for.
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return library->interface().target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return compute_capability();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return max_dynamic_shared_bytes(device, own);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return first_set(
          {own.shared_carveout, settings(device).shared_carveout, CU_SHAREDMEM_CARVEOUT_DEFAULT});
    default:
      require(attribute >= 0 && attribute < CU_FUNC_ATTRIBUTE_MAX, "there is no such attribute");
      return 0;
  }
}

void Kernel::set_attribute(CUfunction_attribute attribute, int value, KernelSettings& own) const {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    // The most that any of NVIDIA's GPUs has: a program that was built for one may not ask what we report.
    constexpr uint32_t kMaxSharedBytes = 227 << 10;
    if (value < 0 || uint64_t{interface.static_shared_bytes} + value > kMaxSharedBytes) {
      fail(kInvalidValue,
           text("{} cannot have {} bytes of dynamic shared memory: it has {} static ones, and no GPU has "
                "more than {} in all",
                interface.name, value, interface.static_shared_bytes, kMaxSharedBytes));
    }
    if (own.max_dynamic_shared_bytes.exchange(value) != value) ++KernelSettings::changes;
  } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    require(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= 100, "the carveout is a percentage, or -1");
    own.shared_carveout = value;
  } else {
    require(attribute > CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET && attribute < CU_FUNC_ATTRIBUTE_MAX,
            "the attribute cannot be set");
    const bool is_size = attribute <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH;
    require(value >= 0, "the value is negative");
    require(!is_size || value <= 1, "a cluster has one block on AMD's GPUs", CUDA_ERROR_NOT_SUPPORTED);
  }
}

}  // namespace transom::core
