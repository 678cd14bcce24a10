#include "support/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <span>
#include <stdexcept>

#include "support/files.h"

namespace transom {
namespace {

ElfW(Addr) dynamic_value(const link_map& library, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// Some loaders relocate these addresses, and some do not.
template <class T>
const T* dynamic_table(const link_map& library, ElfW(Sxword) tag) {
  const ElfW(Addr) address = dynamic_value(library, tag);
  return reinterpret_cast<const T*>(address < library.l_addr ? address + library.l_addr : address);
}

// The loader makes the import slots read-only once it has filled them.
void protect_relocated_data(const link_map& library, int protection) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(library.l_addr + header->e_phoff);
  const auto page = static_cast<ElfW(Addr)>(sysconf(_SC_PAGESIZE));
  for (const ElfW(Phdr) & segment : std::span(segments, header->e_phnum)) {
    if (segment.p_type != PT_GNU_RELRO) continue;
    const ElfW(Addr) first = (library.l_addr + segment.p_vaddr) & -page;
    const ElfW(Addr) end = (library.l_addr + segment.p_vaddr + segment.p_memsz) & -page;
    if (mprotect(reinterpret_cast<void*>(first), end - first, protection) != 0)
      throw_system_error(std::string("cannot patch ") + library.l_name);
  }
}

}  // namespace

void replace_imports(void* library, void* (*replacement)(std::string_view name)) {
  link_map* loaded = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) throw std::runtime_error(dlerror());
  const auto* symbols = dynamic_table<ElfW(Sym)>(*loaded, DT_SYMTAB);
  const auto* names = dynamic_table<char>(*loaded, DT_STRTAB);
  protect_relocated_data(*loaded, PROT_READ | PROT_WRITE);
  for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, std::pair{DT_JMPREL, DT_PLTRELSZ}}) {
    const size_t count = dynamic_value(*loaded, size) / sizeof(ElfW(Rela));
    for (const ElfW(Rela) & relocation : std::span(dynamic_table<ElfW(Rela)>(*loaded, table), count)) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT) continue;
      void* function = replacement(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name);
      if (function != nullptr) *reinterpret_cast<void**>(loaded->l_addr + relocation.r_offset) = function;
    }
  }
  protect_relocated_data(*loaded, PROT_READ);
}

}  // namespace transom
