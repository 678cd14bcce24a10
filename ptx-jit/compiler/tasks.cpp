#include "ptx-jit/compiler/tasks.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Verifier.h>

#include "ptx-jit/compiler/code_generator.h"
#include "ptx-jit/lower/kernel.h"
#include "ptx-jit/lower/source_lines.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/warps/block_shape.h"
#include "support/text.h"

namespace transom::jit {
namespace {

const Gpu& gpu_of(const Request& request) {
  if (const Gpu* gpu = find_gpu(request.gpu)) return *gpu;
  throw Error(Error::Kind::kUnsupported, text("cannot generate code for {}; the GPUs are {}",
                                              ptx::quoted(request.gpu), join(gpu_names(), ", ")));
}

void verify_module(const llvm::Module& module) {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (!llvm::verifyModule(module, &stream)) return;
  std::ranges::replace(complaint, '\n', ' ');
  throw Error(Error::Kind::kCompilerFailed, text("the translator made invalid IR: {:.400}", complaint));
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
  const passes::Target target(gpu);
  std::vector<KernelProblem> problems;
  for (const ptx::Function* function : program.functions()) {
    if (!function->is_kernel) continue;
    try {
      llvm::LLVMContext context;
      const auto module = target.create_module(context);
      lower_kernel(*module, program, *function, gpu,
                   program.reach(*function).static_shared_bytes > gpu.shared_bytes);
      verify_module(*module);
    } catch (const Error& error) {
      problems.emplace_back(std::string(function->name), error.kind(), error.what());
    }
    program.forget(*function);
  }
  return problems;
}

Translation translate_program(Program& program, const Request& request, bool keeps_lines) {
  const Gpu& gpu = gpu_of(request);
  const passes::Target target(gpu);
  llvm::LLVMContext context;
  const auto module = target.create_module(context);
  if (keeps_lines) lower::keep_source_lines(*module);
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
  verify_module(*module);
  passes::optimise(*module, target, request.specialisation);
  for (auto [name, resources] : llvm::zip(request.kernels, translation.kernels))
    resources.blocks = warps::relied_on(*module->getFunction(name));
  passes::prepare_for_back_end(*module, target);
  lower::mark_accesses_with_lines(*module);

  std::string output;
  llvm::raw_string_ostream stream(output);
  if (request.output == Output::kLlvm) {
    verify_module(*module);
    module->print(stream, nullptr);
    translation.bytes = std::move(output);
    return translation;
  }
  MachineCode code = request.output == Output::kAssembly ? generate_assembly(*module, target)
                                                         : generate_code_object(*module, target);
  translation.bytes = std::move(code.bytes);
  for (auto [name, resources] : llvm::zip(request.kernels, translation.kernels)) {
    resources.vector_registers = code.vector_registers[name];
    resources.waves_per_simd = gpu.waves_per_simd(resources.vector_registers);
  }
  return translation;
}

}  // namespace

Reply perform(const Job& job) {
  const std::string version =
      text("transom-jit " TRANSOM_VERSION ", LLVM " LLVM_VERSION_STRING ", {}", code_generator_version());
  if (job.task == Task::kVersion) return {.message = version};
  Program program(job.texts);
  if (job.task == Task::kDescribe) return {.module = describe_program(program)};
  if (job.task == Task::kCheck) return {.problems = check_program(program, gpu_of(job.request))};
  return {.translation = translate_program(program, job.request, job.keeps_lines)};
}

}  // namespace transom::jit
