// Independent thread scheduling, for the kernels that can need it. docs/scheduling.md has the whole scheme.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include "ptx-jit/client/translator.h"

namespace transom::jit::warps {

// Marks for inlining the functions in which a thread may wait, as it cannot be set aside within a call.
void inline_waiting_functions(llvm::Module& module);

// Schedules the kernels that need it, or all of them, and gives their matrix instructions their code.
void schedule_threads(llvm::Module& module, const Gpu& gpu, bool schedules_all);
// Gives every collective, and each matrix instruction that is left, its code.
void expand_collectives(llvm::Module& module, const Gpu& gpu);

// Where threads stop, to go on in a later round. Every cycle through one of these has its entries among them.
struct Stops {
  llvm::SetVector<llvm::BasicBlock*> yields;  // At the start of these, until the next round.
  llvm::SetVector<llvm::CallInst*> waits;     // At these collectives, until the members have arrived.

  size_t size() const { return yields.size() + waits.size(); }
};

// Moves the bodies of functions that only the kernel and they call into the kernel, and leaves them empty.
void merge_into_kernel(llvm::Function& kernel, llvm::ArrayRef<llvm::Function*> functions);

void build_state_machine(llvm::Function& function, const Stops& stops, unsigned wave_size);

}  // namespace transom::jit::warps
