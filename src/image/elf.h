// The sections of 64-bit ELF files: host binaries, objects and cubins.
#pragma once
#include <string_view>
#include <vector>

namespace transom::image {

struct Section {
  std::string_view name;
  std::string_view bytes;
};

bool is_elf(std::string_view bytes);
bool is_cubin(std::string_view elf);
std::vector<Section> elf_sections(std::string_view elf);

// The extent of an ELF file that is known only by its address.
std::string_view elf_at(const char* start);

}  // namespace transom::image
