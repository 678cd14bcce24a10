#include "check/kernels.h"
#include "check/report.h"
#include "cli/commands.h"
#include "core/device/platform.h"

namespace transom::cli {

int check_inputs(const CheckOptions& options) {
  const jit::Gpu& gpu = gpu_named(options.gpu);
  if (options.json && options.junit == "-")
    throw std::runtime_error("--json and --junit cannot both go to standard output");
  check::Report report{options.gpu, check::survey(options.inputs, core::requested_capability())};
  const check::Analyses analyses = check::analyse_modules(report.surveys, &gpu, options.jobs);
  for (check::Survey& survey : report.surveys) check::record_kernels(analyses, survey);

  if (!options.junit.empty()) write_output(options.junit, report.junit());
  if (options.junit != "-") write_output("-", options.json ? report.json() : report.summary());
  return static_cast<int>(report.verdict());
}

}  // namespace transom::cli
