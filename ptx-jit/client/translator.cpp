#include "ptx-jit/client/translator.h"

#include <charconv>
#include <cstdio>
#include <memory>

#include "ptx-jit/client/cache.h"
#include "ptx-jit/client/compiler_identity.h"
#include "ptx-jit/client/compiler_process.h"
#include "ptx-jit/client/digest.h"
#include "ptx-jit/client/protocol.h"
#include "support/files.h"
#include "support/host.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::jit {
namespace {

struct Compiler {
  std::filesystem::path path;
  std::string identity;
};

const Compiler& installed_compiler() try {
  static const Compiler* const compiler = [] {
    const std::filesystem::path path = library_directory() / "transom-jit";
    return new Compiler{path, identity_of_compiler(path)};
  }();
  return *compiler;
} catch (const std::system_error& error) {
  const int code = error.code().value();
  if (code == EMFILE || code == ENFILE || code == ENOMEM)
    throw Error(Error::Kind::kInterrupted, error.what());
  throw Error(Error::Kind::kCompilerMissing, text("{}; reinstall Transom", error.what()));
}

std::chrono::milliseconds compile_time_limit() {
  return std::chrono::milliseconds(
      static_cast<int64_t>(seconds_setting("TRANSOM_COMPILE_TIMEOUT").value() * 1000));
}

Reply decode_or_throw(std::string_view bytes) {
  Reply reply = decode_reply(bytes);
  if (!reply.report.empty()) std::fwrite(reply.report.data(), 1, reply.report.size(), stderr);
  if (reply.failed) throw Error(reply.error, reply.message);
  return reply;
}

// Dumps and times are to come from a compilation of this run. A refusal of the PTX is kept, but no other
// failure.
bool would_recur(const Reply& reply) {
  using enum Error::Kind;
  return reply.report.empty() &&
         (!reply.failed ||
          (reply.error != kInterrupted && reply.error != kCompilerMissing && reply.error != kCompilerFailed));
}

Reply ask(const Source& source, Task task, const Request& request) {
  const Compiler& compiler = installed_compiler();
  Job job{.task = task, .request = request};
  job.keeps_lines = task == Task::kTranslate && is_switched_on("TRANSOM_MEMCHECK");
  const bool makes_code = task == Task::kTranslate || task == Task::kFuse;
  if (makes_code) job.passes = setting("TRANSOM_PASSES").value_or("");
  const std::string key = digest_of({compiler.identity, source.digest, encode(job)});
  const auto cache = CodeCache::from_settings();
  if (const auto stored = cache ? cache->load(key) : std::nullopt) return decode_or_throw(*stored);
  const auto claim = cache ? cache->claim(key) : nullptr;
  if (const auto stored = cache ? cache->load(key) : std::nullopt) return decode_or_throw(*stored);

  const std::string subject = !makes_code             ? "(a module's declarations)"
                              : request.function != 0 ? text("(function {:#x})", request.function)
                                                      : join(request.kernels, ", ");
  if (makes_code) log::info(text("compiling {} for {}", subject, request.gpu));
  const recording::Span span(recording::Kind::kCompilation, subject.c_str());
  const std::vector<std::string> texts = source.read();
  job.texts.assign(texts.begin(), texts.end());
  const std::string bytes = run_compiler(compiler.path, encode(job), compile_time_limit());
  if (cache && would_recur(decode_reply(bytes))) cache->store(key, bytes);
  return decode_or_throw(bytes);
}

}  // namespace

Source::Source(const std::vector<std::string_view>& identity, std::function<std::vector<std::string>()> read)
    : digest(digest_of(identity)), read(std::move(read)) {}

Source::Source(std::string ptx)
    : digest(digest_of({ptx})), read([shared = std::make_shared<const std::string>(std::move(ptx))] {
        return std::vector<std::string>{*shared};
      }) {}

ModuleInterface describe(const Source& source) { return ask(source, Task::kDescribe, {}).module; }

Translation translate(const Source& source, const Request& request) {
  return ask(source, Task::kTranslate, request).translation;
}

Translation fuse(const std::vector<Part>& parts, const std::string& gpu) {
  std::vector<std::string> texts;
  for (const auto& [source, kernel, specialisation] : parts) {
    const Request request{
        .gpu = gpu, .kernels = {kernel}, .output = Output::kLlvm, .specialisation = specialisation};
    texts.push_back(translate(*source, request).bytes);
  }
  const Source all({texts.begin(), texts.end()}, [&] { return texts; });
  return ask(all, Task::kFuse, {.gpu = gpu, .kernels = {kFusedKernel}}).translation;
}

std::vector<KernelProblem> check(const Source& source, const std::string& gpu) {
  return ask(source, Task::kCheck, {.gpu = gpu}).problems;
}

std::string compiler_version() {
  return decode_or_throw(run_compiler(installed_compiler().path, encode(Job{}), compile_time_limit()))
      .message;
}

}  // namespace transom::jit
