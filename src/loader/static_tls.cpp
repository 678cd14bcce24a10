#include "loader/static_tls.h"

#include <elf.h>
#include <fcntl.h>

#include <array>
#include <charconv>

#include "loader/soname.h"
#include "support/system_call.h"

namespace transom::loader {
namespace {

constexpr std::string_view kVariable = "GLIBC_TUNABLES";
constexpr std::string_view kTunable = "glibc.rtld.optional_static_tls=";
// A restart's setting comes last, and its leading zero tells it from the user's.
constexpr std::string_view kRestartSetting = ":glibc.rtld.optional_static_tls=0x0";
// Libraries that are opened later have this much without an auditor, and must keep it.
constexpr uint64_t kDefaultBytes = 512;

uint64_t room = kDefaultBytes;
uint64_t needed = kDefaultBytes;

uint64_t tls_bytes_of(const char* library) {
  const long file = raw_system_call(SYS_open, library, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  Elf64_Ehdr header{};
  std::array<Elf64_Phdr, 32> segments{};
  raw_system_call(SYS_pread64, file, &header, sizeof header, 0);
  raw_system_call(SYS_pread64, file, segments.data(),
                  std::min(sizeof segments, header.e_phnum * sizeof(Elf64_Phdr)), header.e_phoff);
  raw_system_call(SYS_close, file);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_TLS) return segment.p_memsz + segment.p_align;
  }
  return 0;
}

}  // namespace

void read_static_tls_room(const Program& program) {
  const std::string_view tunables = program.value_of(kVariable);
  const size_t last = tunables.rfind(kTunable);
  if (last == std::string_view::npos) return;
  const std::string_view value = after(tunables, last + kTunable.size());
  const bool is_hexadecimal = value.starts_with("0x");
  std::from_chars(value.data() + (is_hexadecimal ? 2 : 0), value.data() + value.size(), room,
                  is_hexadecimal ? 16 : 10);
  if (last != 0 && after(tunables, last - 1).starts_with(kRestartSetting))
    program.variable(kVariable)[last - 1] = '\0';
}

void make_static_tls_room(const Program& program, const char* library) {
  constexpr uint64_t kForFurtherLibraries = 1024;
  needed += tls_bytes_of(library);
  if (needed <= room) return;
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), needed + kForFurtherLibraries, 16).ptr;
  std::array<char, 4096> assignment{};
  join(assignment, {kVariable, "=", program.value_of(kVariable), kRestartSetting, {digits.data(), end}});
  // One that was cut short would have us start again for ever.
  if (assignment[assignment.size() - 2] == '\0') program.restart(nullptr, assignment.data());
}

}  // namespace transom::loader
