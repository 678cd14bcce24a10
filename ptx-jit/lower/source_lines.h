// Carries PTX's .loc directives through the optimiser, as debug locations, to markers that the emulator
// reads when it reports a bad access. None of this happens unless a module asks for it.
//
//   load p, !dbg kernel.cu:7   =>   marker of line 7; load p
#pragma once
#include <llvm/IR/DebugLoc.h>
#include <llvm/IR/Module.h>

#include <map>

#include "ptx-jit/syntax/tree.h"

namespace transom::jit::lower {

// Call it before lowering.
void keep_source_lines(llvm::Module& module);

class SourceLines {
 public:
  SourceLines(llvm::Function& function, const ptx::Function& source);

  // Of a place in the function's text.
  llvm::DebugLoc at(std::string_view where) const;

 private:
  std::map<const char*, llvm::DebugLoc> locations_;
};

// Call it after optimising. It leaves no debug information.
void mark_accesses_with_lines(llvm::Module& module);

}  // namespace transom::jit::lower
