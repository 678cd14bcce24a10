#include <elf.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "image/code_object.h"
#include "support/files.h"
#include "tests/fuzz/targets.h"

namespace {

using namespace transom;

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A code object whose metadata is a million arrays, each inside the last.
std::string deep_code_object() {
  const std::string names(".note\0", 6);
  const std::string metadata(1 << 20, '\x91');
  const std::string note = bytes_of(Elf64_Nhdr{0, static_cast<uint32_t>(metadata.size()), 32}) + metadata;
  const uint64_t start = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Shdr);
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64},
                          .e_machine = EM_AMDGPU,
                          .e_shoff = sizeof header,
                          .e_shnum = 2};
  return bytes_of(header) +
         bytes_of(
             Elf64_Shdr{.sh_name = 5, .sh_type = SHT_STRTAB, .sh_offset = start, .sh_size = names.size()}) +
         bytes_of(
             Elf64_Shdr{.sh_type = SHT_NOTE, .sh_offset = start + names.size(), .sh_size = note.size()}) +
         names + note;
}

}  // namespace

TEST_CASE("inputs that are hard on a reader are read or refused") {
  CHECK_THROWS_WITH(image::read_code_object(deep_code_object()), "the code object's metadata is damaged");
  REQUIRE(!std::filesystem::is_empty(TRANSOM_FOUND_INPUTS));
  for (const auto& file : std::filesystem::directory_iterator(TRANSOM_FOUND_INPUTS)) {
    INFO(file.path());
    for (auto* read : {fuzz::elf, fuzz::fatbin, fuzz::archive, fuzz::ptx})
      CHECK_NOTHROW(read(read_file(file)));
  }
}
