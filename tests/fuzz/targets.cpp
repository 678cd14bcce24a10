#include "tests/fuzz/targets.h"

#include "check/survey.h"
#include "image/code_object.h"
#include "image/image.h"
#include "ptx-jit/program/program.h"
#include "tests/temporary_file.h"

namespace transom::fuzz {
namespace {

constexpr unsigned kCapability = 89;

void read_binary(std::string_view bytes) try {
  if (image::is_code_object(bytes)) image::read_code_object(bytes);
  for (const auto& [capability, modules] : check::inspect(bytes, std::nullopt).modules) {
    for (const check::Module& module : modules) module.source.read();
  }
} catch (const image::Malformed&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

void elf(std::string_view bytes) {
  if (bytes.starts_with("\177ELF")) read_binary(bytes);
}

// With the cubins inside, and our own linked images.
void fatbin(std::string_view bytes) {
  if (!image::is_ptx_text(bytes) && !bytes.starts_with("\177ELF")) read_binary(bytes);
}

// As far as following the libraries inside it.
void archive(std::string_view bytes) {
  const TemporaryFile file(bytes);
  check::survey({file.path()}, kCapability);
}

// All that precedes lowering, which has a process of its own.
void ptx(std::string_view bytes) try {
  jit::Program program({bytes});
  program.describe_variables();
  for (const jit::ptx::Function* function : program.functions()) {
    program.body(*function);
    if (function->is_kernel) jit::Program::describe_kernel(*function, program.reach(*function));
  }
} catch (const jit::Error&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace transom::fuzz
