// Independent thread scheduling, for the kernels that can need it. docs/scheduling.md has the whole scheme.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

namespace transom::jit::warps {

// Marks for inlining the functions in which a thread may wait, as it cannot be set aside within a call.
void inline_waiting_functions(llvm::Module& module);

// Where threads stop, to go on in a later round. Every cycle through one of these has its entries among them.
struct Stops {
  llvm::SetVector<llvm::BasicBlock*> yields;  // At the start of these, until the next round.
  llvm::SetVector<llvm::CallInst*> waits;     // At these collectives, until the members have arrived.

  size_t size() const { return yields.size() + waits.size(); }
};

// None if lockstep is proved to be enough, unless it `schedules_all`. May merge callees into the kernel.
Stops choose_stops(llvm::Function& kernel, unsigned wave_size, bool schedules_all);

// Moves the bodies of functions that only the kernel and they call into the kernel, and leaves them empty.
void merge_into_kernel(llvm::Function& kernel, llvm::ArrayRef<llvm::Function*> functions);

void build_state_machine(llvm::Function& function, const Stops& stops, unsigned wave_size);

// Gives every collective its code.
void expand_collectives(llvm::Function& function, unsigned wave_size);

}  // namespace transom::jit::warps
