#include "emulator/engine/kernel.h"

#include <elf.h>

#include <cstring>
#include <optional>

#include "emulator/compiler/region.h"

namespace transom::emulator {
namespace {

constexpr u64 kImageAlignment = 4096;

template <class T>
std::optional<T> read_mapped(const Mapping& mapping, u64 address) {
  if (!mapping.holds(address, sizeof(T))) return std::nullopt;
  T value;
  std::memcpy(&value, mapping.at(address), sizeof value);
  return value;
}

u64 dynamic_entry(const Mapping& mapping, u64 image, const Elf64_Ehdr& header, i64 tag) {
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    const auto segment =
        read_mapped<Elf64_Phdr>(mapping, image + header.e_phoff + index * sizeof(Elf64_Phdr));
    if (!segment || segment->p_type != PT_DYNAMIC) continue;
    for (u64 at = image + segment->p_vaddr;; at += sizeof(Elf64_Dyn)) {
      const auto entry = read_mapped<Elf64_Dyn>(mapping, at);
      if (!entry || entry->d_tag == DT_NULL) return 0;
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

// A loaded code object starts with its ELF header and dynamic symbols. Asking ROCr instead would deadlock:
// its loader holds a lock while it waits for a kernel.
std::string kernel_name(const Mapping& mapping, u64 descriptor) {
  for (u64 image = descriptor & -kImageAlignment; mapping.holds(image, 1); image -= kImageAlignment) {
    const auto header = read_mapped<Elf64_Ehdr>(mapping, image);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) continue;
    const u64 strings = image + dynamic_entry(mapping, image, *header, DT_STRTAB);
    for (u64 at = image + dynamic_entry(mapping, image, *header, DT_SYMTAB); at < strings;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = read_mapped<Elf64_Sym>(mapping, at);
      if (!symbol) break;
      if (image + symbol->st_value != descriptor) continue;
      std::string name;
      while (const char c = read_mapped<char>(mapping, strings + symbol->st_name + name.size()).value_or(0))
        name += c;
      if (name.ends_with(".kd")) return name.substr(0, name.size() - 3);
    }
    break;
  }
  return kBuiltinKernelName;
}

KernelShape shape_of(const GpuModel& model, const KernelDescriptor& descriptor, const std::string& name) {
  constexpr u16 kWantsWave32 = 1 << 10;
  const unsigned lanes = model.has(kWave32) && (descriptor.properties & kWantsWave32) != 0 ? 32 : 64;
  const unsigned granule = lanes == model.native_lanes() ? 8 : 4;
  KernelShape shape{&model, lanes, ((descriptor.resources1 & 63) + 1) * granule,
                    ((descriptor.resources3 & 63) + 1) * 4};
  // ROCr's hand-written kernels predate that rule, and are not the program's to mend.
  if (name == kBuiltinKernelName) shape.strictness.checks &= ~kScalarWaits;
  return shape;
}

}  // namespace

Kernel::Kernel(const GpuModel& model, u64 address, Tlb& tlb)
    : descriptor(tlb.object<const KernelDescriptor>(address)),
      name(kernel_name(tlb.find(address), address)),
      program(shape_of(model, descriptor, name), compile_region) {
  // ROCr's own kernels have an older descriptor, with other flags in this field.
  if (model.has(kArgumentPreload) && name != kBuiltinKernelName) preloaded_dwords = descriptor.preload & 127;
  // Firmware that preloads arguments skips the code that stands in for it.
  entry = address + descriptor.entry_offset + (preloaded_dwords != 0 ? 256 : 0);
}

std::shared_ptr<Kernel> KernelCache::find(const GpuModel& model, u64 address, Tlb& tlb) {
  const KernelDescriptor& descriptor = tlb.object<const KernelDescriptor>(address);
  auto& [kernel, verified] = entries_[address];
  if (kernel && kernel->descriptor != descriptor) kernel = nullptr;
  if (kernel && !verified) {
    const bool same =
        kernel->name == kernel_name(tlb.find(address), address) && kernel->program.is_current(tlb);
    if (!same) kernel = nullptr;
  }
  if (!kernel) kernel = std::make_shared<Kernel>(model, address, tlb);
  verified = true;
  return kernel;
}

void KernelCache::invalidate(Tlb& tlb) {
  std::erase_if(entries_, [&](const auto& entry) {
    const auto descriptor = read_mapped<KernelDescriptor>(tlb.find(entry.first), entry.first);
    return !entry.second.kernel || descriptor != entry.second.kernel->descriptor;
  });
  for (auto& entry : entries_) entry.second.verified = false;
}

}  // namespace transom::emulator
