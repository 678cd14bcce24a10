// transom-jit does one job for the client that started it; client/compiler_process.h has their contract.
#include <llvm/Support/ErrorHandling.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>

#include "ptx-jit/compiler/tasks.h"
#include "ptx-jit/pipeline.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::jit {
namespace {

constexpr std::string_view kUsage =
    "Transom's libraries run this program to translate PTX; use `transom compile` to do so by hand.\n"
    "  --coverage  Print the page that lists the supported instructions.\n"
    "  --passes    Print the table of passes.\n"
    "  --forms     Print the instruction table: family, pattern and operands, separated by tabs.\n"
    "              An empty choice in a pattern means that the modifier is optional.\n";

// Keeps the reply's channel from anything that LLVM prints, and lets go of the application's files.
int take_reply_channel() {
  constexpr int kChannel = 3;
  dup2(STDOUT_FILENO, kChannel);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  constexpr long kCloseRange = 436;  // Newer than our oldest C library.
  syscall(kCloseRange, kChannel + 1, ~0U, 0);
  return kChannel;
}

// The client tells a shortage from a crash by how we end.
[[noreturn]] void end_for_lack_of_memory(void* /*data*/ = nullptr, const char* /*reason*/ = nullptr,
                                         bool /*report*/ = false) {
  constexpr std::string_view kComplaint = "out of memory\n";
  _exit(write(STDERR_FILENO, kComplaint.data(), kComplaint.size()) < 0 ? 2 : 1);
}

// Copying a large module would take longer than finding one kernel in it.
std::string_view map_job() {
  const off_t size = lseek(STDIN_FILENO, 0, SEEK_END);
  const void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, STDIN_FILENO, 0);
  if (bytes == MAP_FAILED) throw_system_error("cannot read the job");
  return {static_cast<const char*>(bytes), static_cast<size_t>(size)};
}

Reply answer() try { return perform(decode_job(map_job())); } catch (const Error& error) {
  return {.failed = true, .error = error.kind(), .message = error.what()};
} catch (const std::system_error& error) {
  return {.failed = true, .error = Error::Kind::kInterrupted, .message = error.what()};
} catch (const std::exception& error) {
  return {.failed = true, .message = text("transom-jit failed: {}", error.what())};
}

int serve() {
  const int channel = take_reply_channel();
  std::set_new_handler([] { end_for_lack_of_memory(); });
  llvm::install_bad_alloc_error_handler(end_for_lack_of_memory);
  const std::string reply = encode(answer());
  const uint64_t length = reply.size();
  write_all(channel, std::string(reinterpret_cast<const char*>(&length), sizeof length) + reply, "the reply");
  return 0;
}

int print(int stream, std::string_view page, int status) {
  write_all(stream, page, "the output");
  return status;
}

}  // namespace
}  // namespace transom::jit

int main(int count, char** arguments) try {
  using namespace transom::jit;
  const std::string_view option = count == 2 ? arguments[1] : "";
  if (option == "--coverage") return print(STDOUT_FILENO, coverage_page(), 0);
  if (option == "--passes") return print(STDOUT_FILENO, pass_table(), 0);
  if (option == "--forms") return print(STDOUT_FILENO, table_listing(), 0);
  if (count > 1 || isatty(STDIN_FILENO) != 0) return print(STDERR_FILENO, kUsage, 2);
  return serve();
} catch (const std::exception&) {
  return 1;
}
