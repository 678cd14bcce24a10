// Makes one kernel of several that have been through the passes. Its kernarg segment is theirs, end to end:
//
//   a(segment) { A }
//   b(segment) { B }     =>     fused(segment) { A; barrier; segment += size of a's; B }
#include "ptx-jit/compiler/fusion.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "ptx-jit/ir/wave.h"
#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"
#include "support/text.h"

namespace transom::jit {
namespace {

llvm::Function& link_part(llvm::Module& module, std::string_view code, const std::string& name) {
  llvm::SMDiagnostic complaint;
  auto part = llvm::parseAssemblyString(std::string(code), complaint, module.getContext());
  if (part == nullptr) throw Error(Error::Kind::kCompilerFailed, complaint.getMessage().str());
  kernels(*part).begin()->setName(name);
  llvm::Linker::linkModules(module, std::move(part));
  return *module.getFunction(name);
}

llvm::Function& declare_like(const llvm::Function& first, llvm::Module& module, uint64_t segment_bytes) {
  llvm::LLVMContext& context = module.getContext();
  auto* fused = llvm::Function::Create(first.getFunctionType(), first.getLinkage(), kFusedKernel, module);
  fused->copyAttributesFrom(&first);
  fused->copyMetadata(&first, 0);
  fused->addParamAttr(0, llvm::Attribute::getWithByRefType(
                             context, llvm::ArrayType::get(llvm::Type::getInt8Ty(context), segment_bytes)));
  // What LLVM found that the first does not need, the others may.
  for (const llvm::Attribute& attribute : first.getAttributes().getFnAttrs()) {
    const llvm::StringRef name = attribute.isStringAttribute() ? attribute.getKindAsString() : "";
    if (name.starts_with("amdgpu-no-") || name == "amdgpu-agpr-alloc") fused->removeFnAttr(name);
  }
  return *fused;
}

// Leaves the builder where the part's threads meet again.
void append(llvm::IRBuilder<>& builder, llvm::Function& part, uint64_t segment_offset) {
  llvm::Function& fused = *builder.GetInsertBlock()->getParent();
  part.getArg(0)->replaceAllUsesWith(builder.CreatePtrAdd(fused.getArg(0), builder.getInt64(segment_offset)));
  builder.CreateBr(&part.getEntryBlock());
  auto* end = llvm::BasicBlock::Create(fused.getContext());
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(part))) {
    // What `ld.global.nc` reads, an earlier part may have written.
    if (passes::is_global_load(instruction))
      instruction.setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
    if (!llvm::isa<llvm::ReturnInst>(instruction)) continue;
    llvm::BranchInst::Create(end, instruction.getIterator());
    instruction.eraseFromParent();
  }
  fused.splice(fused.end(), &part);
  end->insertInto(&fused);
  builder.SetInsertPoint(end);
  part.eraseFromParent();
}

}  // namespace

void fuse_kernels(llvm::Module& module, const Target& target, std::span<const std::string_view> parts) {
  std::vector<llvm::Function*> functions;
  std::vector<uint64_t> offsets{0};
  for (const std::string_view code : parts) {
    functions.push_back(&link_part(module, code, text("transom.part.{}", functions.size())));
    offsets.push_back(offsets.back() +
                      llvm::alignTo(4 * passes::segment_words(*functions.back()), kFusedAlignment));
  }
  llvm::Function& fused = declare_like(*functions.at(0), module, offsets.back());
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", &fused));
  for (const auto [function, offset] : llvm::zip(functions, offsets)) {
    if (offset != 0) create_barrier(builder, llvm::Intrinsic::amdgcn_s_barrier, "workgroup");
    append(builder, *function, offset);
  }
  builder.CreateRetVoid();
  passes::gather_argument_reads(fused);
  target.set_attributes(module);
  target.run_llvm_passes(module, "amdgpu-attributor");
}

}  // namespace transom::jit
