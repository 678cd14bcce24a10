// AMD's GPUs have no clusters, so every block is a cluster of its own. The driver refuses larger ones.
#include "ptx-jit/lower/async.h"
#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

void lower_map_address(Context& c) { c.result(c.source(1)); }
void lower_block_rank(Context& c) { c.result(c.u32(0)); }

void lower_cluster_fence(Context& c) {
  emit_fence(c, ordering_of(c, {llvm::AtomicOrdering::AcquireRelease, Scope::kBlock}));
}

// A request to take over a block that has not started may fail, and here each does: all blocks then run.
void lower_try_cancel(Context& c) {
  llvm::Type* response = c.builder().getInt128Ty();
  c.builder().CreateAlignedStore(llvm::Constant::getNullValue(response), c.address(0), llvm::Align(16));
  complete_bytes(c, c.address(1), c.u32(16));
}

void lower_is_canceled(Context& c) { c.result(c.source(1, c.type(1)) != 0); }

// The index is undefined after a request has failed.
void lower_canceled_block(Context& c) {
  c.results(llvm::SmallVector<Expr>(c.operation().vector_length, c.u32(0)));
}

constexpr Form kClusterForms[] = {
    {"mapa {shared::cluster} u32|u64", "d, a, block", lower_map_address},
    {"getctarank {shared::cluster} u32|u64", "d, a", lower_block_rank},
    {"fence {proxy} {async::generic} acquire sync_restrict::shared::cluster cluster", "",
     lower_cluster_fence},
    {"fence {proxy} {async::generic} release sync_restrict::shared::cta cluster", "", lower_cluster_fence},
    {"clusterlaunchcontrol try_cancel async {shared::cta} $bytes {multicast::cluster::all} b128",
     "[a], [mbarrier]", lower_try_cancel},
    {"clusterlaunchcontrol query_cancel is_canceled pred b128", "p, response", lower_is_canceled},
    {"clusterlaunchcontrol query_cancel "
     "get_first_ctaid|get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z {v4} b32 b128",
     "d, response", lower_canceled_block},
    // Every warp keeps the registers that the kernel was compiled with.
    {"setmaxnreg inc|dec sync aligned u32", "n", lower_nothing},
};

}  // namespace

Forms cluster_forms() { return kClusterForms; }

}  // namespace transom::jit::lower
