#include <set>

#include "cli/commands.h"
#include "core/device/platform.h"
#include "image/capability.h"
#include "image/source.h"
#include "support/files.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::cli {
namespace {

struct Job {
  jit::Source source;
  std::vector<std::string> kernels;
};

// A binary's modules that have any of the wanted kernels. Its other fatbins often hold no PTX, and no code.
std::vector<Job> find_jobs(std::string_view bytes, const std::vector<std::string>& wanted) {
  const std::vector<image::Image> images = image::images_in_file(bytes);
  if (images.empty()) throw image::NoPtx("the file has no CUDA code");
  const unsigned capability = core::requested_capability().value_or(image::capability_for_file(bytes));
  std::vector<Job> jobs;
  std::optional<image::NoPtx> only_sass;
  std::set<std::string> missing(wanted.begin(), wanted.end());
  for (const image::Image& image : images) {
    try {
      Job job{image::source_of(image, capability)};
      for (const jit::KernelInterface& kernel : jit::describe(job.source).kernels) {
        if (wanted.empty() || missing.erase(kernel.name) != 0) job.kernels.push_back(kernel.name);
      }
      if (!job.kernels.empty()) jobs.push_back(std::move(job));
    } catch (const image::NoPtx& error) {
      only_sass = error;
    }
  }
  if (jobs.empty() && only_sass && wanted.empty()) throw image::NoPtx(*only_sass);
  if (!missing.empty())
    throw image::NoPtx(text("the file has no PTX for a kernel named {}", *missing.begin()));
  if (jobs.empty()) throw image::NoPtx("the file has no kernels");
  return jobs;
}

jit::Output output_kind(const std::string& emit) {
  if (emit == "llvm") return jit::Output::kLlvm;
  return emit == "asm" ? jit::Output::kAssembly : jit::Output::kCodeObject;
}

void write_results(const CompileOptions& options, const std::vector<std::string>& results) {
  if (output_kind(options.emit) != jit::Output::kCodeObject || results.size() == 1) {
    return write_output(options.output, join(results, "\n"));
  }
  // Modules may define the same names, so each keeps a code object of its own.
  if (options.output == "-")
    throw std::runtime_error("the input has several modules; name a file with -o, or a kernel with --kernel");
  for (size_t index = 0; index < results.size(); ++index) {
    write_file(index == 0 ? options.output : text("{}.{}", options.output, index), results[index]);
  }
  log::warning(text("the input has {0} modules: wrote {1}, and {1}.1 to {1}.{2}", results.size(),
                    options.output, results.size() - 1));
}

}  // namespace

const jit::Gpu& gpu_named(const std::string& name) {
  if (const jit::Gpu* gpu = jit::find_gpu(name)) return *gpu;
  throw std::runtime_error(
      text("'{}' is not a supported GPU; these are: {}", name, join(jit::gpu_names(), ", ")));
}

void write_output(const std::string& path, std::string_view bytes) {
  path == "-" ? write_all(STDOUT_FILENO, bytes, "standard output") : write_file(path, bytes);
}

int compile(const CompileOptions& options) {
  gpu_named(options.gpu);
  const auto report = [&](const std::exception& error, int status) {
    log::error(text("{}: {}", options.input, error.what()));
    return status;
  };
  const std::string bytes = read_file(options.input);
  std::vector<std::string> results;
  try {
    for (const Job& job : find_jobs(bytes, options.kernels)) {
      results.push_back(
          jit::translate(job.source,
                         {.gpu = options.gpu, .kernels = job.kernels, .output = output_kind(options.emit)})
              .bytes);
    }
  } catch (const jit::Error& error) {
    return report(error, kFailed);
  } catch (const image::NoPtx& error) {
    return report(error, kFailed);
  } catch (const image::Malformed& error) {
    return report(error, kBadInput);
  }
  write_results(options, results);
  return 0;
}

}  // namespace transom::cli
