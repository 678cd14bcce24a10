#include <sys/stat.h>

#include <algorithm>
#include <iostream>
#include <mutex>

#include "check/kernels.h"
#include "check/libraries.h"
#include "check/parallel.h"
#include "check/report.h"
#include "cli/commands.h"
#include "core/device/gpu_list.h"
#include "core/device/platform.h"
#include "core/launch/transfer_ptx.h"
#include "image/capability.h"
#include "image/elf.h"
#include "ptx-jit/client/cache.h"
#include "support/files.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::cli {
namespace {

struct Compilation {
  const jit::Source* source;
  const jit::KernelInterface* kernel;
  const jit::Gpu* gpu;
  const std::string* file;
};

// The GPUs that `transom run` would use, if none is named.
std::set<const jit::Gpu*> chosen_gpus(const std::vector<std::string>& names) {
  std::set<const jit::Gpu*> gpus;
  for (const std::string& name : names) gpus.insert(&gpu_named(name));
  if (!gpus.empty()) return gpus;
  core::start_platform(core::choose_platform(), [](hsa_agent_t, uint64_t) {});
  for (const hsa::Gpu& gpu : hsa::system().gpus) {
    if (!core::why_unusable(gpu)) gpus.insert(&gpu_named(gpu.isa));
  }
  if (gpus.empty()) throw std::runtime_error("no GPU is supported; name one with --gpu");
  return gpus;
}

// What Transom's libraries launch on a program's behalf. A library's own dependencies count too.
check::Survey own_kernels(const std::vector<check::Survey>& surveys) {
  const auto own = std::make_shared<check::Binary>();
  std::vector<check::Module>& modules = own->modules[image::kCapabilities[0]];
  modules.push_back({jit::Source(core::transfer_ptx())});
  std::vector<std::string> pending;
  for (const check::Survey& survey : surveys)
    pending.insert(pending.end(), survey.replaced.begin(), survey.replaced.end());
  std::set<std::string> seen;
  for (size_t next = 0; next < pending.size(); ++next) {
    const auto library = check::replacements().find(pending[next]);
    if (library == check::replacements().end() || !seen.insert(library->first).second) continue;
    const std::string bytes = read_file(library->second.path);
    for (const std::string_view needed : image::elf_linkage(bytes).needed) pending.emplace_back(needed);
    for (const image::Section& section : image::elf_sections(bytes)) {
      if (section.name != "transom_ptx") continue;
      for (std::string& ptx : split(section.bytes, '\0')) {
        if (!ptx.empty()) modules.push_back({jit::Source(std::move(ptx))});
      }
    }
  }
  return {.input = "Transom", .files = {{"Transom's own kernels", own, image::kCapabilities[0]}}};
}

std::vector<Compilation> plan(const std::vector<check::Survey>& surveys, const check::Analyses& analyses,
                              const std::set<const jit::Gpu*>& gpus, const std::vector<std::string>& parts) {
  std::vector<Compilation> compilations;
  std::set<std::string> planned;
  std::set<std::string> unmatched(parts.begin(), parts.end());
  const auto is_wanted = [&](const std::string& name) {
    const auto matches = [&](const std::string& part) { return name.find(part) != std::string::npos; };
    std::erase_if(unmatched, matches);
    return parts.empty() || name == core::kTransferName || std::ranges::any_of(parts, matches);
  };
  for (const check::Survey& survey : surveys) {
    for (const check::CudaFile& file : survey.files) {
      for (const check::Module& module : file.modules()) {
        if (!planned.insert(module.source.digest).second) continue;
        for (const jit::KernelInterface& kernel : analyses.at(module.source.digest).kernels) {
          if (!is_wanted(kernel.name)) continue;
          for (const jit::Gpu* gpu : gpus) compilations.push_back({&module.source, &kernel, gpu, &file.name});
        }
      }
    }
  }
  if (!unmatched.empty())
    throw std::runtime_error(text("no kernel has '{}' in its name", *unmatched.begin()));
  return compilations;
}

// Returns how many failed. The requests must be those of a launch, since they are the cache's keys.
size_t compile_all(const std::vector<Compilation>& compilations, unsigned jobs, check::Findings& findings) {
  std::mutex mutex;
  size_t failures = 0;
  check::run_in_parallel("Compiling kernels", compilations.size(), jobs, [&](size_t index) {
    const auto& [source, kernel, gpu, file] = compilations[index];
    try {
      jit::Request request{.gpu = std::string(gpu->name),
                           .kernels = {kernel->name},
                           .spills_shared = kernel->static_shared_bytes > gpu->shared_bytes};
      jit::translate(*source, request);
      request.mirrors_warps = kernel->has_products && gpu->is_instinct();
      if (request.mirrors_warps) jit::translate(*source, request);
    } catch (const jit::Error& error) {
      check::Finding finding = check::finding_of(error, kernel->name);
      finding.files = {*file};
      const std::lock_guard lock(mutex);
      findings.add(std::move(finding));
      ++failures;
    }
    if (jit::CodeCache::has_failed_to_store()) throw std::runtime_error("the cache is not complete");
  });
  return failures;
}

// Missing libraries and functions are for `transom check` to judge.
bool stops_compilation(const check::Finding& finding) {
  using check::Kind;
  constexpr Kind kOfHostCode[] = {Kind::kWrongMachine, Kind::kMissingLibrary, Kind::kUnsupportedLibrary,
                                  Kind::kMissingFunction, Kind::kUnsupportedFunction};
  return finding.severity == check::Severity::kError && std::ranges::count(kOfHostCode, finding.kind) == 0;
}

}  // namespace

int precompile(const PrecompileOptions& options) {
  const auto cache = jit::CodeCache::from_settings();
  if (!cache || !cache->is_writable())
    throw std::runtime_error("there is no cache to write to; name a folder with --cache-dir");
  const std::set<const jit::Gpu*> gpus = chosen_gpus(options.gpus);
  // Every user trusts root's entries, and an image is built by root to be run by others.
  if (geteuid() == 0) umask(022);

  std::vector<check::Survey> surveys = check::survey(options.inputs, core::requested_capability());
  if (std::ranges::any_of(surveys, [](const check::Survey& survey) { return !survey.files.empty(); }))
    surveys.push_back(own_kernels(surveys));
  const check::Analyses analyses = check::analyse_modules(surveys, nullptr, options.jobs);
  check::Findings findings;
  for (check::Survey& survey : surveys) {
    check::record_kernels(analyses, survey);
    for (check::Finding& finding : survey.findings.sorted()) {
      if (finding.kind == check::Kind::kMissingLibrary) log::warning(finding.message);
      if (stops_compilation(finding)) findings.add(std::move(finding));
    }
  }
  const std::vector<Compilation> compilations = plan(surveys, analyses, gpus, options.kernels);
  const size_t failures = compile_all(compilations, options.jobs, findings);
  if (geteuid() == 0) chmod(cache->folder().c_str(), 0755);

  for (const check::Finding& finding : findings.sorted()) std::cerr << check::summarise(finding);
  if (cache->trim(cache->max_bytes()).bytes > cache->max_bytes() / 10 * 9)
    log::warning("the cache is full, so some kernels may have left it; raise TRANSOM_CACHE_MAX_MB");
  std::cout << text("Compiled {} of {} kernels into ", compilations.size() - failures, compilations.size());
  show_cache();
  return static_cast<int>(findings.verdict());
}

}  // namespace transom::cli
