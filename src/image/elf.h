// Reads 64-bit ELF files: host binaries, objects and cubins.
#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

namespace transom::image {

struct Section {
  std::string_view name;
  std::string_view bytes;
  uint64_t address = 0;
  bool is_code = false;
};

struct Symbol {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_variable = false;
  bool is_defined = false;
  bool is_weak = false;
  bool is_kernel = false;  // In a cubin.
};

// What the loader reads of a program or library.
struct Linkage {
  bool is_x86_64 = false;
  bool is_program = false;
  std::vector<std::string_view> needed;
  std::string_view rpath;
  std::string_view runpath;
};

bool is_elf(std::string_view bytes);
bool is_cubin(std::string_view elf);
std::vector<Section> elf_sections(std::string_view elf);
Linkage elf_linkage(std::string_view elf);

enum class SymbolTable { kDynamic, kFull };
std::vector<Symbol> elf_symbols(std::string_view elf, SymbolTable table);

// The extent of an ELF file that is known only by its address.
std::string_view elf_at(const char* start);

}  // namespace transom::image
