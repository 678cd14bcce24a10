#include "ptx-jit/client/compiler_identity.h"

#include <fcntl.h>

#include <set>

#include "ptx-jit/client/digest.h"
#include "support/files.h"

namespace transom::jit {
namespace {

// These files come to 300 MB, too much for every start. The head of an ELF file has the linker's hash of the
// whole, or else the addresses of its symbols, and the tail has each section's size.
std::string fingerprint(const std::filesystem::path& path) {
  constexpr off_t kSampleBytes = 64 << 10;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = file ? lseek(file.get(), 0, SEEK_END) : -1;
  const auto sample = [&](off_t start) {
    std::string bytes(kSampleBytes, '\0');
    if (pread(file.get(), bytes.data(), bytes.size(), start) < 0)
      throw_system_error("cannot read " + path.string());
    return bytes;
  };
  if (size < 0) throw_system_error("cannot read " + path.string());
  return digest_of({std::to_string(size), sample(0), sample(std::max<off_t>(size - kSampleBytes, 0))});
}

}  // namespace

std::string identity_of_compiler(const std::filesystem::path& program) {
  std::set<std::string> fingerprints{fingerprint(program)};
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(program.parent_path() / "rocm", absent)) {
    const std::string name = entry.path().filename();
    if ((name.starts_with("libamd_comgr.so.") || name.starts_with("libLLVM.so.")) && entry.exists())
      fingerprints.insert(fingerprint(entry));
  }
  return digest_of({fingerprints.begin(), fingerprints.end()});
}

}  // namespace transom::jit
