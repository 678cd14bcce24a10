// The passes over the placeholders of ir/matrices.h. docs/matrices.md has a worked example.
#pragma once
#include "ptx-jit/ir/matrices.h"

namespace transom::jit::matrices {

// Makes one product of two along k, where the GPU has an instruction that deep.
void fuse_products(llvm::Function& function, const Gpu& gpu);

// An attribute of a kernel in which each warp has a wave of 64 to itself.
inline constexpr const char* kMirrored = "transom-mirrored";
bool can_mirror(llvm::Function& kernel);
// Once such a kernel's matrices are placed: finds each thread's index in rows that are twice as long.
void widen_rows(llvm::Function& kernel);

// Lanes may be apart anywhere but at a matrix instruction if the function is scheduled, or is no kernel.
void place_matrices(llvm::Function& function, const Gpu& gpu, bool is_in_lockstep);

// Where MFMA's sums of bytes only become floats, has them start from a number that makes that a subtraction.
void bias_sums(llvm::Function& function);

}  // namespace transom::jit::matrices
