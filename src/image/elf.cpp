#include "image/elf.h"

#include <elf.h>

#include <algorithm>

#include "image/bytes.h"
#include "support/arithmetic.h"

namespace transom::image {
namespace {

constexpr uint16_t kCudaMachine = 190;
constexpr uint64_t kLargestElfInMemory = uint64_t{1} << 32;

Elf64_Ehdr elf_header(std::string_view elf) {
  const auto header = read_at<Elf64_Ehdr>(elf, 0, "the ELF header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64) throw Malformed("the ELF file is not for a 64-bit machine");
  return header;
}

std::vector<Elf64_Shdr> section_headers(std::string_view elf, const Elf64_Ehdr& header) {
  if (header.e_shoff == 0) return {};
  // Counts that do not fit the header stand in section 0.
  const auto first = read_at<Elf64_Shdr>(elf, header.e_shoff, "the ELF section table");
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const auto table =
      slice(elf, header.e_shoff, saturating_product(count, sizeof first), "the ELF section table");
  std::vector<Elf64_Shdr> sections(count);
  if (count != 0) std::memcpy(sections.data(), table.data(), table.size());
  return sections;
}

// A cubin has further section types that take no room in the file.
bool has_file_bytes(const Elf64_Shdr& section) {
  return section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_NOTE || section.sh_type == SHT_DYNSYM;
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

bool is_cubin(std::string_view elf) { return elf_header(elf).e_machine == kCudaMachine; }

std::vector<Section> elf_sections(std::string_view elf) {
  const auto header = elf_header(elf);
  const auto headers = section_headers(elf, header);
  if (headers.empty()) return {};
  const uint64_t names_index = header.e_shstrndx == SHN_XINDEX ? headers[0].sh_link : header.e_shstrndx;
  if (names_index >= headers.size()) throw Malformed("the ELF file has no table of section names");
  const auto names =
      slice(elf, headers[names_index].sh_offset, headers[names_index].sh_size, "an ELF section");
  std::vector<Section> sections;
  for (const Elf64_Shdr& section : headers) {
    if (!has_file_bytes(section)) continue;
    const auto name = names.substr(std::min<size_t>(section.sh_name, names.size()));
    sections.push_back(
        {name.substr(0, name.find('\0')), slice(elf, section.sh_offset, section.sh_size, "an ELF section")});
  }
  return sections;
}

std::string_view elf_at(const char* start) {
  const std::string_view unbounded(start, kLargestElfInMemory);
  const auto header = elf_header(unbounded);
  const auto sections = section_headers(unbounded, header);
  uint64_t size = std::max(sizeof header, header.e_shoff + sections.size() * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (has_file_bytes(section)) size = std::max(size, saturating_sum(section.sh_offset, section.sh_size));
  }
  return slice(unbounded, 0, size, "an ELF section");
}

}  // namespace transom::image
