// Links the parts of ptx-jit/device that a module calls, which are built into the compiler as bitcode:
//
//   declare @transom.malloc(i64)   =>   define internal @transom.malloc(i64) { ... }
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include "ptx-jit/passes/passes.h"

// The build defines TRANSOM_DEVICE_LIBRARY as the path of the bitcode.
asm(".pushsection .rodata\n.balign 16\n"
    "transom_device_library:\n.incbin \"" TRANSOM_DEVICE_LIBRARY
    "\"\n"
    "transom_device_library_end:\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char transom_device_library[], transom_device_library_end[];

namespace transom::jit::passes {

void link_device_library(llvm::Module& module, llvm::StringRef prefix) {
  const auto is_wanted = [&](const llvm::Function& function) {
    return function.isDeclaration() && !function.isIntrinsic() && function.getName().starts_with(prefix);
  };
  if (llvm::none_of(module, is_wanted)) return;
  const llvm::StringRef bitcode(transom_device_library,
                                reinterpret_cast<uintptr_t>(transom_device_library_end) -
                                    reinterpret_cast<uintptr_t>(transom_device_library));
  auto library = llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, "device library"}, module.getContext()));
  for (llvm::Function& function : *library) {
    if (!function.isDeclaration() && !function.getName().starts_with(prefix))
      function.setLinkage(llvm::Function::InternalLinkage);
  }
  llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded);
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL) continue;
    function.setLinkage(llvm::Function::InternalLinkage);
  }
}

}  // namespace transom::jit::passes
