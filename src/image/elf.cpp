#include "image/elf.h"

#include <elf.h>

#include <algorithm>

#include "image/bytes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::image {
namespace {

constexpr uint16_t kCudaMachine = 190;
constexpr uint8_t kCudaEntry = 0x10;  // In a symbol's st_other.
constexpr uint64_t kLargestElfInMemory = uint64_t{1} << 32;
constexpr size_t kLongestName = 1 << 16;
constexpr size_t kMaxNeeded = 4096;

Elf64_Ehdr elf_header(std::string_view elf) {
  const auto header = read_at<Elf64_Ehdr>(elf, 0, "the ELF header");
  if (header.e_ident[EI_CLASS] != ELFCLASS64) throw Malformed("the ELF file is not for a 64-bit machine");
  return header;
}

template <class Row>
std::vector<Row> rows_of(std::string_view table) {
  std::vector<Row> rows(table.size() / sizeof(Row));
  table.copy(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof(Row));
  return rows;
}

std::vector<Elf64_Shdr> section_headers(std::string_view elf, const Elf64_Ehdr& header) {
  if (header.e_shoff == 0) return {};
  // Counts that do not fit the header stand in section 0.
  const auto first = read_at<Elf64_Shdr>(elf, header.e_shoff, "the ELF section table");
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  return rows_of<Elf64_Shdr>(
      slice(elf, header.e_shoff, saturating_product(count, sizeof first), "the ELF section table"));
}

std::string_view bytes_of(std::string_view elf, const Elf64_Shdr& section) {
  return slice(elf, section.sh_offset, section.sh_size, "an ELF section");
}

std::string_view name_at(std::string_view names, uint64_t offset) {
  const auto name = names.substr(std::min(offset, names.size()), kLongestName);
  return name.substr(0, name.find('\0'));
}

// The rows of the first section of a type, and the names that they refer to.
template <class Row>
std::pair<std::vector<Row>, std::string_view> table_of(std::string_view elf, uint32_t type) {
  const auto headers = section_headers(elf, elf_header(elf));
  const auto table = std::ranges::find(headers, type, &Elf64_Shdr::sh_type);
  if (table == headers.end()) return {};
  if (table->sh_link >= headers.size()) throw Malformed("a table in the ELF file has no names");
  return {rows_of<Row>(bytes_of(elf, *table)), bytes_of(elf, headers[table->sh_link])};
}

// A cubin has further section types that take no room in the file.
bool has_file_bytes(const Elf64_Shdr& section) {
  return section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_NOTE;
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
  const auto names = bytes_of(elf, headers[names_index]);
  std::vector<Section> sections;
  uint64_t total = 0;
  for (const Elf64_Shdr& section : headers) {
    if (!has_file_bytes(section)) continue;
    sections.push_back({name_at(names, section.sh_name), bytes_of(elf, section), section.sh_addr,
                        (section.sh_flags & SHF_EXECINSTR) != 0});
    // Otherwise a small file could have its readers go over the same bytes without end.
    total += section.sh_size;
    if (total / 4 > elf.size()) throw Malformed("the ELF file's sections overlap");
  }
  return sections;
}

Linkage elf_linkage(std::string_view elf) {
  const auto header = elf_header(elf);
  Linkage linkage{.is_x86_64 = header.e_machine == EM_X86_64, .is_program = header.e_type == ET_EXEC};
  const auto [entries, names] = table_of<Elf64_Dyn>(elf, SHT_DYNAMIC);
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_NEEDED) linkage.needed.push_back(name_at(names, entry.d_un.d_val));
    if (entry.d_tag == DT_RPATH) linkage.rpath = name_at(names, entry.d_un.d_val);
    if (entry.d_tag == DT_RUNPATH) linkage.runpath = name_at(names, entry.d_un.d_val);
    // Linkers leave this slot for debuggers in programs alone.
    linkage.is_program |= entry.d_tag == DT_DEBUG;
    if (linkage.needed.size() > kMaxNeeded)
      throw Malformed(text("the ELF file needs more than {} libraries", kMaxNeeded));
  }
  return linkage;
}

std::vector<Symbol> elf_symbols(std::string_view elf, SymbolTable table) {
  const auto [rows, names] =
      table_of<Elf64_Sym>(elf, table == SymbolTable::kDynamic ? SHT_DYNSYM : SHT_SYMTAB);
  std::vector<Symbol> symbols;
  symbols.reserve(rows.size());
  for (const Elf64_Sym& row : rows) {
    symbols.push_back({name_at(names, row.st_name), row.st_value, row.st_size,
                       ELF64_ST_TYPE(row.st_info) == STT_OBJECT, row.st_shndx != SHN_UNDEF,
                       ELF64_ST_BIND(row.st_info) == STB_WEAK,
                       ELF64_ST_TYPE(row.st_info) == STT_FUNC && (row.st_other & kCudaEntry) != 0});
  }
  return symbols;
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
