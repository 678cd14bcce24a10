// The translator's general passes. pipeline.cpp has their order.
#pragma once
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "ptx-jit/ir/expr.h"
#include "ptx-jit/ir/machine_pass.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit::passes {

// Marks the functions that are worth inlining, and those that cannot recurse.
void plan_inlining(llvm::Module& module);

// PTX computes addresses as integers. Where one plainly derives from a single pointer, this computes it as a
// pointer instead, in that pointer's address space. Returns whether anything changed.
bool recover_pointers(llvm::Function& function);
// Makes a generic access global if no address of shared or local memory can flow into it.
void narrow_generic_accesses(llvm::Module& module);

// Decides which products fuse with sums, and keeps approximations and flushing from being folded.
void settle_floats(llvm::Function& function);
// Until this, nothing folds into the arithmetic of doubles, or into what LLVM would fold without flushing.
void unshield_floats(llvm::Function& function);

// A load from a fixed place in the kernarg segment.
struct ArgumentRead {
  llvm::LoadInst* load;
  uint64_t first_word;
  uint64_t end_word;
  unsigned first_byte;  // Within the first word.
};

std::vector<ArgumentRead> argument_reads(llvm::Function& kernel);
uint64_t segment_words(const llvm::Function& kernel);
// These take the offset of a field of abi::LaunchArguments. The builder must be in a kernel.
uint64_t launch_argument_offset(const llvm::Function& kernel, size_t field);
Expr read_launch_argument(llvm::IRBuilderBase& builder, size_t field, unsigned bits);

// Replaces a kernel's reads of the kernarg segment with the values that the caller has promised.
void fold_known_words(llvm::Function& kernel, llvm::ArrayRef<KnownWord> words);

// A small kernel reads all its arguments at its start, in a few wide loads, and so waits for them once.
void gather_argument_reads(llvm::Function& kernel);
void shorten_addresses(llvm::Function& function, const Target& target);
void shorten_divisions(llvm::Function& function, const Target& target);
void group_loads(llvm::Function& kernel);
void batch_copies(llvm::Function& function);
void expose_local_arrays(llvm::Function& function);
// Has the back end order the function's instructions with our scheduler, if that suits it.
void hide_latencies(llvm::Function& function, const Gpu& gpu, bool is_specialised);
void widen_byte_loops(llvm::Function& function);
// Returns KernelResources::spill_boundary. The parts of a partial kernel are compiled apart, and must agree
// on it.
uint32_t spill_shared_memory(llvm::Module& module, const Gpu& gpu, bool is_partial);
// Returns KernelResources::atomic_pointers.
std::vector<uint32_t> use_native_atomics(llvm::Function& kernel, const Target& target);
std::vector<Footprint> find_footprints(llvm::Function& kernel);
// Returns KernelResources::writes_through.
bool write_through(llvm::Function& kernel, llvm::ArrayRef<KnownWord> words);

// Links the functions that the module calls and whose names start with `prefix`.
void link_device_library(llvm::Module& module, llvm::StringRef prefix = {});
void divide_long_blocks(llvm::Function& function);
void hoist_vectorised_code(llvm::Function& function);
void mix_precisions(llvm::Function& function);

// Thrown unless whole waves make each deferred call, with one address. The kernel must be lowered again.
struct CannotDefer {};
void check_deferred_calls(llvm::Module& module, unsigned wave_size);
void expand_deferred_calls(llvm::Module& module);
void make_deferred_function(llvm::Module& module);

llvm::Pass* create_offset_pass(const Gpu& gpu);
llvm::Pass* create_quieting_pass(const Gpu& gpu);
llvm::Pass* create_nan_choice_pass(const Gpu& gpu);
llvm::Pass* create_wait_pass(const Gpu& gpu);
// Expands the statements of ir/rounded.h.
llvm::Pass* create_rounding_pass(const Gpu& gpu);

// Call it before anything that asks scalar evolution about loops.
void cut_guard_chains(llvm::Function& function);

}  // namespace transom::jit::passes
