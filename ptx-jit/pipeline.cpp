// nvcc has already optimised the PTX, so LLVM's default pipelines would mostly cost time. What runs here
// removes what lowering adds, and undoes what only suits NVIDIA's hardware.
#include "ptx-jit/pipeline.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/lower/flushing.h"
#include "ptx-jit/lower/half_away.h"
#include "ptx-jit/lower/nans.h"
#include "ptx-jit/lower/source_lines.h"
#include "ptx-jit/matrices/matrices.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/warps/scheduling.h"
#include "ptx-jit/workarounds/workarounds.h"
#include "support/text.h"

namespace transom::jit {
namespace {

using enum PassKind;
using Step = void (*)(const Compilation&);

// Its parts run in the order of the fields.
struct Pass {
  std::string_view name;
  PassKind kind;
  std::string_view purpose;
  bool (*applies)(const Compilation&) = nullptr;
  Step run = nullptr;
  const char* llvm = nullptr;  // In the notation of `opt -passes`.
  MachinePass on_machine_code = {};
};

template <void (*kPass)(llvm::Function&)>
void on_functions(const Compilation& c) {
  for (llvm::Function& function : definitions(c.module)) kPass(function);
}

template <void (*kPass)(llvm::Function&, const Target&)>
void on_functions(const Compilation& c) {
  for (llvm::Function& function : definitions(c.module)) kPass(function, c.target);
}

template <void (*kPass)(llvm::Function&)>
void on_kernels(const Compilation& c) {
  for (llvm::Function& kernel : kernels(c.module)) kPass(kernel);
}

template <void (*kPass)(llvm::Module&)>
void on_module(const Compilation& c) {
  kPass(c.module);
}

bool is_specialised(const Compilation& c) { return !c.request.specialisation.words.empty(); }
bool has_packed_floats(const Compilation& c) { return c.target.gpu().has_packed_floats; }
bool is_instinct(const Compilation& c) { return c.target.gpu().is_instinct(); }
bool is_cdna3_or_later(const Compilation& c) {
  return llvm::is_contained({MatrixUnit::kCdna3, MatrixUnit::kCdna4}, c.target.gpu().matrix_unit);
}
bool has_sdwa(const Compilation& c) {
  return !llvm::is_contained({MatrixUnit::kRdna3, MatrixUnit::kRdna4}, c.target.gpu().matrix_unit);
}

void settle_flushing(const Compilation& c) {
  lower::remove_nan_marks(c.module);
  lower::settle_flushing(c.module);
}

void link_textures(const Compilation& c) {
  passes::link_device_library(c.module, "transom.texture.");
  c.target.set_attributes(c.module);
}

void plan_inlining(const Compilation& c) {
  passes::plan_inlining(c.module);
  warps::inline_waiting_functions(c.module);
}

void recover_address_spaces(const Compilation& c) {
  // Each round can free a local variable that holds a pointer for the next.
  constexpr int kMaxRounds = 3;
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    for (llvm::Function& function : definitions(c.module)) changed |= passes::recover_pointers(function);
    if (!changed) break;
    c.target.run_llvm_passes(c.module, "function(adce,sroa)");
  }
  passes::narrow_generic_accesses(c.module);
}

void fuse_products(const Compilation& c) {
  for (llvm::Function& function : definitions(c.module)) matrices::fuse_products(function, c.target.gpu());
}

void fold_known_words(const Compilation& c) {
  for (llvm::Function& kernel : kernels(c.module))
    passes::fold_known_words(kernel, c.request.specialisation.words);
}

// Leaves the loops ready for LLVM's loop passes.
void prepare_loops(const Compilation& c, const char* llvm_passes) {
  c.target.run_llvm_passes(c.module, llvm_passes);
  on_functions<passes::cut_guard_chains>(c);
}

void simplify(const Compilation& c) {
  prepare_loops(
      c, "function(infer-address-spaces,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>)");
}

void propagate_constants(const Compilation& c) {
  prepare_loops(c, "function(correlated-propagation,sccp,simplifycfg)");
}

void combine(const Compilation& c) {
  prepare_loops(c,
                "function(early-cse,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,adce,"
                "infer-alignment)");
}

// A request may name a kernel twice.
void for_requested_kernels(const Compilation& c,
                           llvm::function_ref<void(llvm::Function&, KernelResources&)> pass) {
  for (const auto [index, name] : llvm::enumerate(c.request.kernels)) {
    const size_t first = llvm::find(c.request.kernels, name) - c.request.kernels.begin();
    if (first == index) pass(*c.module.getFunction(name), c.resources[index]);
    c.resources[index] = c.resources[first];
  }
}

void mirror_warps(const Compilation& c) {
  for (llvm::Function& kernel : kernels(c.module)) {
    if (matrices::can_mirror(kernel)) kernel.addFnAttr(matrices::kMirrored);
  }
}

void schedule_threads(const Compilation& c) {
  const Gpu& gpu = c.target.gpu();
  for (llvm::Function& function : definitions(c.module)) llvm::EliminateUnreachableBlocks(function);
  passes::check_deferred_calls(c.module, gpu.wave_size);
  for (llvm::Function& kernel : kernels(c.module)) {
    const warps::Stops stops = warps::choose_stops(kernel, gpu.wave_size, c.inspection.schedules_all());
    if (stops.size() != 0) kernel.removeFnAttr(matrices::kMirrored);
    // Between the two, since it needs to know of the stops, and needs the loops that the state machine cuts.
    matrices::place_matrices(kernel, gpu, stops.size() == 0);
    if (stops.size() != 0) warps::build_state_machine(kernel, stops, gpu.wave_size);
    if (kernel.hasFnAttribute(matrices::kMirrored)) matrices::widen_rows(kernel);
  }
  for_requested_kernels(c, [](llvm::Function& kernel, KernelResources& resources) {
    resources.is_mirrored = kernel.hasFnAttribute(matrices::kMirrored);
  });
}

void expand_collectives(const Compilation& c) {
  for (llvm::Function& function : c.module) {
    matrices::place_matrices(function, c.target.gpu(), false);
    warps::expand_collectives(function, c.target.gpu().wave_size);
  }
}

void spill_shared_memory(const Compilation& c) {
  passes::link_device_library(c.module);
  c.target.set_attributes(c.module);
  const bool is_partial =
      c.request.function != 0 || c.module.getFunction(kDeferredCallPlaceholder) != nullptr;
  const uint32_t boundary = passes::spill_shared_memory(c.module, c.target.gpu(), is_partial);
  for (KernelResources& resources : c.resources) resources.spill_boundary = boundary;
}

void use_native_atomics(const Compilation& c) {
  for_requested_kernels(c, [&](llvm::Function& kernel, KernelResources& resources) {
    resources.atomic_pointers = passes::use_native_atomics(kernel, c.target);
  });
}

void find_footprints(const Compilation& c) {
  for_requested_kernels(c, [&](llvm::Function& kernel, KernelResources& resources) {
    resources.footprints = passes::find_footprints(kernel);
  });
}

void write_through(const Compilation& c) {
  for_requested_kernels(c, [&](llvm::Function& kernel, KernelResources& resources) {
    resources.writes_through = passes::write_through(kernel, c.request.specialisation.words);
  });
}

void hide_latencies(const Compilation& c) {
  for (llvm::Function& function : definitions(c.module))
    passes::hide_latencies(function, c.target.gpu(), is_specialised(c));
}

void link_services(const Compilation& c) {
  if (llvm::Function* trap = c.module.getFunction(kTrapPlaceholder)) {
    trap->replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(&c.module, llvm::Intrinsic::trap));
    trap->eraseFromParent();
  }
  passes::expand_deferred_calls(c.module);
  passes::link_device_library(c.module);
  if (c.request.function != 0) passes::make_deferred_function(c.module);
  c.target.set_attributes(c.module);
}

void keep_single_latches(const Compilation& c) {
  if (llvm::any_of(c.module, workarounds::has_irreducible_loop))
    c.target.run_llvm_passes(c.module, "function(lower-switch,fix-irreducible,loop-simplify)");
  on_functions<workarounds::keep_single_latches>(c);
}

// clang-format off
constexpr Pass kPasses[] = {
    {.name = "round-half-away", .kind = kOptimisation,
     .purpose = "Does `round` and `roundf` without a change of the rounding mode.",
     .run = on_functions<lower::round_half_away>},
    {.name = "canonical-nans", .kind = kSemantics,
     .purpose = "Gives a NaN from arithmetic NVIDIA's bits, wherever the program can see them.",
     .run = on_functions<lower::canonicalise_visible_nans>},
    {.name = "settle-flushing", .kind = kRequired,
     .purpose = "Leaves `.ftz` to the wave's mode, or makes instructions of it.",
     .run = settle_flushing},
    {.name = "settle-floats", .kind = kSemantics,
     .purpose = "Fuses products with sums, and keeps approximations, flushing and doubles from being folded.",
     .run = on_functions<passes::settle_floats>},
    {.name = "link-textures", .kind = kRequired,
     .purpose = "Adds the code that samples textures.",
     .run = link_textures},
    {.name = "inline", .kind = kOptimisation,
     .purpose = "Inlines all that does not multiply the code too much, and puts variables in registers.",
     .run = plan_inlining, .llvm = "function(sroa),always-inline,globaldce,function(sroa,instsimplify)"},
    {.name = "recover-address-spaces", .kind = kOptimisation,
     .purpose = "Turns integer addresses into pointers, and generic accesses into specific ones.",
     .run = recover_address_spaces},
    {.name = "fuse-products", .kind = kOptimisation,
     .purpose = "Makes one matrix product of two along k, where the GPU has an instruction that deep.",
     .run = fuse_products},
    {.name = "fold-arguments", .kind = kOptimisation,
     .purpose = "Folds in the arguments that a specialised kernel is promised.",
     .applies = is_specialised, .run = fold_known_words},
    {.name = "simplify", .kind = kOptimisation,
     .purpose = "Removes what lowering adds, and unrolls short loops, such as those that count to `warpSize`.",
     .run = simplify, .llvm = "function(loop(loop-unroll-full),sroa,instsimplify,simplifycfg)"},
    {.name = "mirror-warps", .kind = kOptimisation,
     .purpose = "Gives each warp a wave of 64 to itself, if the launch would leave SIMDs idle and has matrix products.",
     .applies = [](const Compilation& c) { return c.request.mirrors_warps; }, .run = mirror_warps},
    {.name = "schedule-threads", .kind = kSemantics,
     .purpose = "Lets the threads of a warp wait for one another, and keeps matrices in the hardware's layout.",
     .run = schedule_threads},
    {.name = "expand-collectives", .kind = kRequired,
     .purpose = "Gives warp operations, barriers and the remaining matrix instructions their code.",
     .run = expand_collectives},
    {.name = "serial-borrowing", .kind = kRemedy,
     .purpose = "LLVM crashes if whole-wave mode needs too many registers. Makes such products take turns.",
     .run = on_functions<workarounds::serialise_whole_wave_code>},
    {.name = "widen-byte-loops", .kind = kOptimisation,
     .purpose = "Moves 16 bytes at a time in the loops that nvcc makes of `memset` and `memcpy`.",
     .run = on_functions<passes::widen_byte_loops>},
    {.name = "unroll-specialised", .kind = kOptimisation,
     .purpose = "Unrolls loops whose length specialisation has made known.",
     .applies = is_specialised, .run = propagate_constants,
     .llvm = "function(loop(indvars,loop-deletion),loop-unroll<O3;no-runtime;no-peeling>,sroa)"},
    {.name = "combine", .kind = kOptimisation,
     .purpose = "Simplifies again, now that all code is there.",
     .run = combine},
    {.name = "find-footprints", .kind = kOptimisation,
     .purpose = "Finds which bytes each block of a small, specialised kernel may reach, so that a graph can fuse it.",
     .applies = is_specialised, .run = find_footprints},
    {.name = "native-atomics", .kind = kOptimisation,
     .purpose = "Uses the hardware's atomics where the launch says that an address is in the GPU's own memory.",
     .run = use_native_atomics},
    {.name = "spill-shared", .kind = kRequired,
     .purpose = "For a launch with more shared memory than the GPU has, sends the rest to global memory.",
     .applies = [](const Compilation& c) { return c.request.spills_shared || c.request.frame.spills_shared; },
     .run = spill_shared_memory},
    {.name = "divide-long-blocks", .kind = kOptimisation,
     .purpose = "Puts a scheduling barrier after every 192 accesses, to keep compile time about linear.",
     .run = on_functions<passes::divide_long_blocks>},
    {.name = "bias-sums", .kind = kOptimisation,
     .purpose = "Converts a matrix product's small integer sums to floats by a subtraction, which can be done in pairs.",
     .applies = has_packed_floats, .run = on_functions<matrices::bias_sums>},
    {.name = "pack-floats", .kind = kOptimisation,
     .purpose = "Uses the `v_pk_` instructions for pairs of floats, where the GPU has them.",
     .applies = has_packed_floats,
     .llvm = "function(slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>)"},
    {.name = "hoist-packed-floats", .kind = kOptimisation,
     .purpose = "Moves those back to their inputs, which then need not live across many barriers.",
     .applies = has_packed_floats, .run = on_functions<passes::hoist_vectorised_code>},
    // Nothing may combine instructions from here on, as that would undo these.
    {.name = "unshield-floats", .kind = kRequired,
     .purpose = "Folds constants into doubles, but for those that could change a NaN, and flushed ones into floats.",
     .run = on_functions<passes::unshield_floats>},
    {.name = "unpack-vectors", .kind = kRemedy,
     .purpose = "LLVM loses a negation, or crashes, in choices between pairs. Takes apart what has no packed instruction.",
     .run = on_functions<workarounds::unpack_vectors>},
    {.name = "masked-indices", .kind = kRemedy,
     .purpose = "LLVM takes `threadIdx.x & mask` for uniform, even if the mask diverges. Hides the index from it.",
     .run = on_functions<workarounds::keep_masked_indices_divergent>},
    {.name = "mix-precisions", .kind = kOptimisation,
     .purpose = "Uses `v_fma_mix` where it saves conversions from and to halves, even if that unpacks a pair.",
     .run = on_functions<passes::mix_precisions>},
    {.name = "merge-accesses", .kind = kOptimisation,
     .purpose = "Merges neighbouring loads, and neighbouring stores.",
     .llvm = "function(load-store-vectorizer)"},
    {.name = "group-loads", .kind = kOptimisation,
     .purpose = "Where the first cache is small, has a loop read the fields of one array before those of the next.",
     .applies = is_instinct, .run = on_kernels<passes::group_loads>},
    {.name = "shorten-addresses", .kind = kOptimisation,
     .purpose = "Uses a 32-bit offset where the distance from a uniform base is proved to be below 4 GiB, and adds uniform terms first.",
     .run = on_functions<passes::shorten_addresses>},
    {.name = "expose-local-arrays", .kind = kOptimisation,
     .purpose = "Keeps an array of up to 16 elements in registers, even if its index varies.",
     .run = on_functions<passes::expose_local_arrays>},
    {.name = "gather-arguments", .kind = kOptimisation,
     .purpose = "Loads up to 32 words of arguments at the start of a kernel of up to 4,000 instructions.",
     .run = on_kernels<passes::gather_argument_reads>},
    {.name = "shorten-divisions", .kind = kOptimisation,
     .purpose = "Divides integers below 2²¹ in single precision. A uniform dividend is tested for that as the kernel runs.",
     .run = on_functions<passes::shorten_divisions>},
    {.name = "clean-up", .kind = kOptimisation,
     .purpose = "Removes what those leave repeated or unused.",
     .llvm = "function(early-cse,adce)"},
    {.name = "batch-copies", .kind = kOptimisation,
     .purpose = "Starts up to 32 words of loads for copies into shared memory before it stores any.",
     .run = on_functions<passes::batch_copies>},
    {.name = "write-through", .kind = kOptimisation,
     .purpose = "On a GPU of several dies, lets a specialised kernel with few stores do without a release.",
     .applies = [](const Compilation& c) { return is_specialised(c) && c.target.gpu().has_several_dies; },
     .run = write_through},
    {.name = "hide-latencies", .kind = kOptimisation,
     .purpose = "Orders instructions for a wave that is alone, in a kernel with matrix products or a small specialised one.",
     .run = hide_latencies},
    {.name = "link-services", .kind = kRequired,
     .purpose = "Adds `printf`, `malloc`, launches, traps and deferred calls, and finds which inputs each kernel needs.",
     .run = link_services, .llvm = "globaldce,amdgpu-attributor"},
    {.name = "hide-constants", .kind = kSemantics,
     .purpose = "Keeps the back end from computing an approximation exactly.",
     .run = on_functions<workarounds::hide_constants>},
    {.name = "guide-selection", .kind = kOptimisation,
     .purpose = "Rewrites conversions, and choices between predicates, into forms that take fewer instructions.",
     .run = on_functions<workarounds::guide_selection>},
    {.name = "single-latches", .kind = kRemedy,
     .purpose = "LLVM loses a predicate in a loop with several ways in or back. Gives it one header and one latch.",
     .run = keep_single_latches},
    {.name = "cut-guard-chains", .kind = kOptimisation,
     .purpose = "Keeps the back end's analysis of a loop from going back through more than 16 earlier ones.",
     .run = on_functions<passes::cut_guard_chains>},
    {.name = "positive-zeros", .kind = kRemedy,
     .purpose = "LLVM selects `0 - x` as `-x`, so a zero gets the wrong sign. Hides the zero from it.",
     .run = on_functions<workarounds::keep_positive_zeros>},
    {.name = "wide-divisions", .kind = kRemedy,
     .purpose = "LLVM divides 23- and 24-bit integers inexactly, and cuts short signed quotients. Hides the dividend's range from it.",
     .run = on_functions<workarounds::keep_divisions_wide>},
    {.name = "float-folds", .kind = kRemedy,
     .purpose = "LLVM folds some choices, extremes and pairs of halves wrongly for a NaN or a zero. Hides an operand of each.",
     .run = on_functions<workarounds::avoid_float_folds>},
    {.name = "integer-folds", .kind = kRemedy,
     .purpose = "LLVM folds some carries, 24-bit products and bytes of signed shifts wrongly. Hides an operand of each.",
     .run = on_functions<workarounds::avoid_integer_folds>},
    {.name = "write-back-waits", .kind = kRemedy,
     .purpose = "On gfx9, LLVM drops a release's wait for its write-back if nothing else is in flight. Adds one.",
     .applies = [](const Compilation& c) { return c.target.gpu().counts_write_backs_as_loads; },
     .run = on_functions<workarounds::wait_for_write_backs>},
    {.name = "mark-lines", .kind = kSemantics,
     .purpose = "Under `--memcheck`, marks each access with its source line.",
     .run = on_module<lower::mark_accesses_with_lines>},
    {.name = "withheld-features", .kind = kRemedy,
     .purpose = "LLVM misuses `v_dot4`, `v_bitop3` and 16-bit registers, and gfx950 errs on pairs of `f32`. Tells it that the GPU lacks them.",
     .on_machine_code = {workarounds::create_feature_pass, kFeatureCheck}},
    {.name = "sink-offsets", .kind = kOptimisation,
     .purpose = "Lets an access in a loop add an unchanging 32-bit offset to a uniform base itself.",
     .on_machine_code = {passes::create_offset_pass, kStructuriser}},
    {.name = "unhoisted-values", .kind = kRemedy,
     .purpose = "LLVM hoists a phi's value out of an `else`, and gives it to lanes on other paths. Keeps it there.",
     .on_machine_code = {workarounds::create_unhoisted_value_pass, kStructuriser}},
    {.name = "narrowed-products", .kind = kRemedy,
     .purpose = "LLVM adds +0 to a product that is narrowed to a half, so a zero loses its sign. Makes that -0.",
     .on_machine_code = {workarounds::create_narrowed_product_pass, kCopyFixer}},
    {.name = "loads-before-fences", .kind = kRemedy,
     .purpose = "LLVM sinks a load past a barrier or a fence. Puts an empty statement that may store there.",
     .on_machine_code = {workarounds::create_fenced_load_pass, kCopyFixer}},
    {.name = "uniform-carries", .kind = kRemedy,
     .purpose = "LLVM adds a uniform predicate if it holds in any lane, even one that is not running. Clears those.",
     .on_machine_code = {workarounds::create_uniform_carry_pass, kPseudoExpansion}},
    {.name = "drop-quieting", .kind = kOptimisation,
     .purpose = "Keeps a minimum or maximum from quieting NaNs that come from arithmetic, through shuffles or round a loop.",
     .on_machine_code = {passes::create_quieting_pass, kDppCombiner}},
    {.name = "shorten-nan-choices", .kind = kOptimisation,
     .purpose = "Gives a quiet NaN NVIDIA's bits by one maximum, instead of a comparison and a choice.",
     .on_machine_code = {passes::create_nan_choice_pass, kDppCombiner}},
    {.name = "late-ones", .kind = kRemedy,
     .purpose = "LLVM folds `x` or all ones to `x`, if it finds the constant late. Keeps it from folding that.",
     .on_machine_code = {workarounds::create_late_one_pass, kOperandFolder}},
    {.name = "reversed-dpp", .kind = kRemedy,
     .purpose = "LLVM merges a shuffle into a reversed subtraction or shift, where it takes the wrong operand. Keeps them apart.",
     .on_machine_code = {workarounds::create_reversed_dpp_pass, kDppCombiner}},
    {.name = "short-shifts", .kind = kRemedy,
     .purpose = "On gfx9, LLVM extends the sign of a 16-bit shift by 8 to all 32 bits. Writes the count as 24.",
     .applies = is_instinct,
     .on_machine_code = {workarounds::create_short_shift_pass, kSdwaCombiner}},
    {.name = "extended-floats", .kind = kRemedy,
     .purpose = "On gfx9 and gfx10, LLVM drops the extension of a sign into the bits of a float. Keeps it apart.",
     .applies = has_sdwa,
     .on_machine_code = {workarounds::create_extended_float_pass, kSdwaCombiner}},
    {.name = "long-literals", .kind = kRemedy,
     .purpose = "LLVM moves a negative 64-bit constant as a 32-bit literal, which loses its upper half. Moves each half.",
     .on_machine_code = {workarounds::create_long_literal_pass, kDeadLanes}},
    {.name = "temporal-divergence", .kind = kRemedy,
     .purpose = "LLVM reads a loop's scalar result after lanes have left in different rounds. Copies it in the loop.",
     .on_machine_code = {workarounds::create_temporal_divergence_pass, kDeadLanes}},
    {.name = "undefined-lanes", .kind = kRemedy,
     .purpose = "LLVM hangs on an array in registers with an element that is never written. Marks its reads as undefined.",
     .on_machine_code = {workarounds::create_undefined_lane_pass, kLiveVariables}},
    {.name = "early-spills", .kind = kRemedy,
     .purpose = "Short of registers, LLVM spills or copies at a join before its lanes are on again. Moves that after.",
     .on_machine_code = {workarounds::create_early_spill_pass, kExecOptimiser}},
    {.name = "dual-issue", .kind = kRemedy,
     .purpose = "On gfx11, LLVM issues pairs that may read a register before it is ready. Keeps those apart.",
     .applies = [](const Compilation& c) { return c.target.gpu().matrix_unit == MatrixUnit::kRdna3; },
     .on_machine_code = {workarounds::create_dual_issue_pass, kDualIssue}},
    {.name = "last-registers", .kind = kRemedy,
     .purpose = "On gfx942 and gfx950, LLVM gives a 64-bit shift its count in the wave's last register. Swaps that with another.",
     .applies = is_cdna3_or_later, .on_machine_code = {workarounds::create_last_register_pass, kWaits}},
    {.name = "loop-waits", .kind = kRemedy,
     .purpose = "LLVM drops a barrier's or a fence's wait for an access in the last round of a loop. Keeps it.",
     .on_machine_code = {workarounds::create_loop_wait_pass, kWaits}},
    {.name = "merge-waits", .kind = kOptimisation,
     .purpose = "Waits once for loads whose first uses are only a few instructions apart.",
     .on_machine_code = {passes::create_wait_pass, kLastPeephole}},
    {.name = "branch-flags", .kind = kRemedy,
     .purpose = "LLVM drops an instruction before a branch, though a choice reads its flag. Hides it from the branch.",
     .on_machine_code = {workarounds::create_branch_flag_pass, kLastPeephole}},
    {.name = "mixed-products", .kind = kRemedy,
     .purpose = "LLVM does not wait between two kinds of MFMA that share their sums. Waits there.",
     .applies = is_instinct,
     .on_machine_code = {workarounds::create_mixed_product_pass}},
    {.name = "expand-rounding", .kind = kRequired,
     .purpose = "In machine code, switches the rounding mode around directed arithmetic.",
     .on_machine_code = {passes::create_rounding_pass}},
    {.name = "wide-stores", .kind = kRemedy,
     .purpose = "On gfx942 and gfx950, LLVM overwrites the data of a wide store to a buffer too soon. Waits there.",
     .applies = is_cdna3_or_later, .on_machine_code = {workarounds::create_wide_store_pass}},
    {.name = "vcc-waits", .kind = kRemedy,
     .purpose = "On gfx12, LLVM forgets to wait for a scalar write to VCC where paths join. Waits before the join.",
     .applies = [](const Compilation& c) { return c.target.gpu().has_scalar_read_hazard; },
     .on_machine_code = {workarounds::create_vcc_wait_pass}},
    {.name = "short-ways", .kind = kRemedy,
     .purpose = "On gfx9, LLVM counts wait states along one way to a join, which may be the longer. Adds what the shortest lacks.",
     .applies = is_instinct,
     .on_machine_code = {workarounds::create_short_way_pass, kScalarHazards}},
};
// clang-format on

bool is_wanted(const Pass& pass, const Compilation& c) {
  return !c.inspection.skips(pass.name) && (pass.applies == nullptr || pass.applies(c));
}

}  // namespace

std::vector<PassName> pass_names() {
  std::vector<PassName> names;
  for (const Pass& pass : kPasses) names.push_back({pass.name, pass.kind});
  return names;
}

std::string pass_table() {
  std::string table = "| Pass | Kind | What it does |\n|---|---|---|\n";
  for (const Pass& pass : kPasses)
    table += text("| `{}` | {} | {} |\n", pass.name, name_of(pass.kind), pass.purpose);
  return table;
}

void run_passes(const Compilation& c) {
  for (const Pass& pass : kPasses) {
    const bool runs = is_wanted(pass, c);
    if (runs && pass.run != nullptr) pass.run(c);
    if (runs && pass.llvm != nullptr) c.target.run_llvm_passes(c.module, pass.llvm);
    c.inspection.after(pass.name, c.module, runs && pass.on_machine_code.make == nullptr);
  }
}

std::vector<MachinePass> machine_passes(const Compilation& c) {
  std::vector<MachinePass> found;
  for (const Pass& pass : kPasses) {
    if (pass.on_machine_code.make != nullptr && is_wanted(pass, c)) found.push_back(pass.on_machine_code);
  }
  return found;
}

}  // namespace transom::jit
