// Last changes to the IR, for what LLVM's AMDGPU back end gets wrong or does not know.
#pragma once
#include <llvm/IR/Function.h>

#include "ptx-jit/ir/machine_pass.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit::workarounds {

void hide_constants(llvm::Function& function);
void guide_selection(llvm::Function& function);
bool has_irreducible_loop(llvm::Function& function);
void keep_single_latches(llvm::Function& function);
void serialise_whole_wave_code(llvm::Function& function);
void keep_positive_zeros(llvm::Function& function);
void keep_divisions_wide(llvm::Function& function);
void wait_for_write_backs(llvm::Function& function);
void unpack_vectors(llvm::Function& function);
void avoid_float_folds(llvm::Function& function, const Target& target);
void avoid_integer_folds(llvm::Function& function, const Target& target);
void keep_masked_indices_divergent(llvm::Function& function);
llvm::Pass* create_feature_pass(const Gpu& gpu);
llvm::Pass* create_unhoisted_value_pass(const Gpu& gpu);
llvm::Pass* create_temporal_divergence_pass(const Gpu& gpu);
llvm::Pass* create_undefined_lane_pass(const Gpu& gpu);
llvm::Pass* create_vcc_wait_pass(const Gpu& gpu);
llvm::Pass* create_narrowed_product_pass(const Gpu& gpu);
llvm::Pass* create_fenced_load_pass(const Gpu& gpu);
llvm::Pass* create_uniform_carry_pass(const Gpu& gpu);
llvm::Pass* create_long_literal_pass(const Gpu& gpu);
llvm::Pass* create_reversed_dpp_pass(const Gpu& gpu);
llvm::Pass* create_short_shift_pass(const Gpu& gpu);
llvm::Pass* create_extended_float_pass(const Gpu& gpu);
llvm::Pass* create_early_spill_pass(const Gpu& gpu);
llvm::Pass* create_loop_wait_pass(const Gpu& gpu);
llvm::Pass* create_branch_flag_pass(const Gpu& gpu);
llvm::Pass* create_dual_issue_pass(const Gpu& gpu);
llvm::Pass* create_mixed_product_pass(const Gpu& gpu);
llvm::Pass* create_last_register_pass(const Gpu& gpu);
llvm::Pass* create_wide_store_pass(const Gpu& gpu);
llvm::Pass* create_late_one_pass(const Gpu& gpu);
llvm::Pass* create_short_way_pass(const Gpu& gpu);

}  // namespace transom::jit::workarounds
