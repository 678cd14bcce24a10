#include "ptx-jit/compiler/tasks.h"

#include "ptx-jit/compiler/code_generator.h"
#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/lower/kernel.h"
#include "ptx-jit/lower/source_lines.h"
#include "ptx-jit/pipeline.h"
#include "support/text.h"

namespace transom::jit {
namespace {

const Gpu& gpu_of(const Request& request) {
  if (const Gpu* gpu = find_gpu(request.gpu)) return *gpu;
  throw Error(Error::Kind::kUnsupported, text("cannot generate code for {}; the GPUs are {}",
                                              ptx::quoted(request.gpu), join(gpu_names(), ", ")));
}

ModuleInterface describe_program(Program& program) {
  ModuleInterface module = program.describe_variables();
  for (const ptx::Function* function : program.functions()) {
    lower::check_names(*function->unit, program.body(*function));
    if (!function->is_kernel) continue;
    module.kernels.push_back(Program::describe_kernel(*function, program.reach(*function)));
    module.kernels.back().address = program.address_of(*function);
    program.forget(*function);
  }
  return module;
}

KernelResources lower_kernel(llvm::Module& module, Program& program, const ptx::Function& entry,
                             const Gpu& gpu, bool shared_in_global, const std::vector<uint32_t>& block = {}) {
  lower::Kernel kernel(module, program, entry, gpu, shared_in_global, block);
  for (const ptx::Function* function : kernel.reach().functions)
    lower::check_names(*function->unit, program.body(*function));
  return kernel.lower();
}

std::vector<KernelProblem> check_program(Program& program, const Gpu& gpu) {
  const Target target(gpu);
  std::vector<KernelProblem> problems;
  for (const ptx::Function* function : program.functions()) {
    if (!function->is_kernel) continue;
    try {
      llvm::LLVMContext context;
      const auto module = target.create_module(context);
      lower_kernel(*module, program, *function, gpu,
                   program.reach(*function).static_shared_bytes > gpu.shared_bytes);
      verify(*module, Inspection::kLowering);
    } catch (const Error& error) {
      problems.emplace_back(std::string(function->name), error.kind(), error.what());
    }
    program.forget(*function);
  }
  return problems;
}

Translation translate_program(Program& program, const Job& job, Inspection& inspection) {
  const Request& request = job.request;
  const Gpu& gpu = gpu_of(request);
  const Target target(gpu, inspection.llvm_options());
  llvm::LLVMContext context;
  const auto module = target.create_module(context);
  if (job.keeps_lines) lower::keep_source_lines(*module);
  Translation translation;
  for (const std::string& name : request.kernels) {
    const ptx::Function* entry = program.find_kernel(name);
    if (entry == nullptr)
      throw Error(Error::Kind::kUnresolvedSymbol, text("there is no kernel {}", ptx::quoted(name)));
    const size_t first = std::ranges::find(request.kernels, name) - request.kernels.begin();
    translation.kernels.push_back(first < translation.kernels.size()
                                      ? translation.kernels[first]
                                      : lower_kernel(*module, program, *entry, gpu, request.shared_in_global,
                                                     request.specialisation.block));
  }
  inspection.after(Inspection::kLowering, *module);
  const auto machine_passes = run_passes({*module, target, request.specialisation, inspection});
  for (auto [name, resources] : llvm::zip(request.kernels, translation.kernels))
    resources.blocks = relied_on(*module->getFunction(name));

  if (request.output == Output::kLlvm) {
    llvm::raw_string_ostream(translation.bytes) << *module;
    return translation;
  }
  MachineCode code = request.output == Output::kAssembly
                         ? generate_assembly(*module, target, machine_passes)
                         : generate_code_object(*module, target, machine_passes);
  inspection.note_time(Inspection::kCodeGeneration);
  translation.bytes = std::move(code.bytes);
  for (auto [name, resources] : llvm::zip(request.kernels, translation.kernels)) {
    const RegisterCounts& registers = code.registers[name];
    resources.vector_registers = registers.vector;
    resources.waves_per_simd = gpu.waves_per_simd(registers.vector, registers.scalar);
  }
  return translation;
}

// What has been dumped so far is of most use when a pass fails.
Reply translate_and_report(Program& program, const Job& job) {
  Inspection inspection(job.passes, pass_names());
  Reply reply;
  try {
    reply.translation = translate_program(program, job, inspection);
  } catch (const Error& error) {
    reply = {.failed = true, .error = error.kind(), .message = error.what()};
  }
  reply.report = inspection.report(join(job.request.kernels, ", "));
  return reply;
}

}  // namespace

Reply perform(const Job& job) {
  const std::string version = text("transom-jit " TRANSOM_VERSION ", {}", code_generator_version());
  if (job.task == Task::kVersion) return {.message = version};
  Program program(job.texts);
  if (job.task == Task::kDescribe) return {.module = describe_program(program)};
  if (job.task == Task::kCheck) return {.problems = check_program(program, gpu_of(job.request))};
  return translate_and_report(program, job);
}

}  // namespace transom::jit
