#include "ptx-jit/compiler/tasks.h"

#include <llvm/Support/ScopedPrinter.h>

#include <set>

#include "ptx-jit/compiler/code_generator.h"
#include "ptx-jit/compiler/fusion.h"
#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/lower/kernel.h"
#include "ptx-jit/lower/source_lines.h"
#include "ptx-jit/passes/passes.h"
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
    if (function->is_kernel) {
      module.kernels.push_back(Program::describe_kernel(*function, program.reach(*function)));
      module.kernels.back().address = program.address_of(*function);
    } else {
      program.references(*function);
    }
    program.forget(*function);
  }
  return module;
}

KernelResources lower_checked(lower::Kernel kernel) {
  for (const ptx::Function* function : kernel.reach().functions)
    lower::check_names(*function->unit, kernel.program().body(*function));
  return kernel.lower();
}

std::vector<KernelProblem> check_program(Program& program, const Gpu& gpu) {
  const Target target(gpu);
  const auto check = [&](const ptx::Function& function, const auto& how) {
    llvm::LLVMContext context;
    const auto module = target.create_module(context);
    KernelResources resources = lower_checked({*module, program, function, gpu, how});
    verify(*module, Inspection::kLowering);
    return resources;
  };
  std::vector<KernelProblem> problems;
  std::set<const ptx::Function*> sound;  // Deferred functions, which kernels share.
  for (const ptx::Function* function : program.functions()) {
    if (!function->is_kernel) continue;
    try {
      const Reach reach = program.reach(*function);
      const Frame frame = check(*function, reach.static_shared_bytes > gpu.shared_bytes).frame;
      for (const ptx::Function* deferred : reach.deferred) {
        if (sound.contains(deferred)) continue;
        check(*deferred, frame);
        sound.insert(deferred);
        for (const ptx::Function* part : program.reach(*deferred).functions) program.forget(*part);
      }
    } catch (const Error& error) {
      problems.emplace_back(std::string(function->name), error.kind(), error.what());
    }
    program.forget(*function);
  }
  return problems;
}

const ptx::Function& deferred_function(Program& program, uint64_t address) {
  const ptx::Function* function = program.function_at(address);
  if (function == nullptr || function->is_kernel || !function->parameters.empty() ||
      !function->results.empty())
    throw Error(Error::Kind::kUnresolvedSymbol,
                text("a kernel called {:#x}, which is no function that it can call", address));
  return *function;
}

// Fills in the register counts too.
std::string generate_output(const Compilation& c) {
  if (c.request.output == Output::kLlvm) return llvm::to_string(c.module);
  MachineCode code = c.request.output == Output::kAssembly
                         ? generate_assembly(c.module, c.target, machine_passes(c))
                         : generate_code_object(c.module, c.target, machine_passes(c));
  c.inspection.note_time(Inspection::kCodeGeneration);
  for (auto [name, resources] : llvm::zip(c.request.kernels, c.resources)) {
    const RegisterCounts& registers = code.registers[name];
    resources.vector_registers = registers.vector;
    resources.waves_per_simd = c.target.gpu().waves_per_simd(registers.vector, registers.scalar);
  }
  if (c.request.function != 0)
    c.resources.push_back({.vector_registers = code.registers[kDeferredCaller].vector});
  return std::move(code.bytes);
}

Translation translate_program(Program& program, const Job& job, const Target& target, Inspection& inspection,
                              bool may_defer) {
  const Request& request = job.request;
  const Gpu& gpu = target.gpu();
  llvm::LLVMContext context;
  const auto module = target.create_module(context);
  if (job.keeps_lines) lower::keep_source_lines(*module);
  Translation translation;
  if (request.function != 0)
    lower_checked({*module, program, deferred_function(program, request.function), gpu, request.frame});
  for (const std::string& name : request.kernels) {
    const ptx::Function* entry = program.find_kernel(name);
    if (entry == nullptr)
      throw Error(Error::Kind::kUnresolvedSymbol, text("there is no kernel {}", ptx::quoted(name)));
    const size_t first = std::ranges::find(request.kernels, name) - request.kernels.begin();
    translation.kernels.push_back(first < translation.kernels.size()
                                      ? translation.kernels[first]
                                      : lower_checked({*module, program, *entry, gpu, request.spills_shared,
                                                       request.specialisation.block, may_defer}));
  }
  inspection.after(Inspection::kLowering, *module);
  const Compilation compilation{*module, target, request, inspection, translation.kernels};
  run_passes(compilation);
  for (auto [name, resources] : llvm::zip(request.kernels, translation.kernels))
    resources.blocks = relied_on(*module->getFunction(name));
  translation.bytes = generate_output(compilation);
  return translation;
}

Translation translate_parts(const Job& job, const Target& target, Inspection& inspection) {
  llvm::LLVMContext context;
  const auto module = target.create_module(context);
  fuse_kernels(*module, target, job.texts);
  inspection.after(Inspection::kLowering, *module);
  Translation translation{.kernels = {{}}};
  translation.bytes = generate_output({*module, target, job.request, inspection, translation.kernels});
  return translation;
}

Translation translate_texts(const Job& job, const Target& target, Inspection& inspection) {
  if (job.task == Task::kFuse) return translate_parts(job, target, inspection);
  Program program(job.texts);
  try {
    return translate_program(program, job, target, inspection, true);
  } catch (const passes::CannotDefer&) {
    return translate_program(program, job, target, inspection, false);
  }
}

// What has been dumped so far is of most use when a pass fails.
Reply translate_and_report(const Job& job) {
  Inspection inspection(job.passes, pass_names());
  Reply reply;
  try {
    const Target target(gpu_of(job.request), inspection.llvm_options());
    reply.translation = translate_texts(job, target, inspection);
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
  if (job.task == Task::kTranslate || job.task == Task::kFuse) return translate_and_report(job);
  Program program(job.texts);
  if (job.task == Task::kDescribe) return {.module = describe_program(program)};
  return {.problems = check_program(program, gpu_of(job.request))};
}

}  // namespace transom::jit
