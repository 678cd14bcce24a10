// Tiles leave room for few waves, so a wave has to hide its own latencies. LLVM's instruction scheduler does
// not, and this one takes its place in a function with matrix instructions, or a small one that is hot:
//
//   a = load; c = product(a); scale(c)           a = load; b = load; c = product(a)
//   b = load; d = product(b); scale(d)     =>    d = product(b); scale(c); scale(d)
//
// It first finds an order that needs few registers: the products as written, each with its operands just
// before it and its users just after. From that, every instruction gets the time by which it is due. It then
// plays the hardware's part, and takes the most urgent instruction that would not stall.
#include <llvm/CodeGen/MachineScheduler.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Target/TargetMachine.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::SUnit;

// In cycles.
struct Timing {
  int issue;
  int vector_latency;
  int lds_latency;
  int global_latency;
  // How much later than the most urgent instruction another may be due, and still go first.
  int window;
  int window_with_products;
};
constexpr Timing kCdnaTiming{4, 4, 128, 512, 192, 192};
// Less than the hardware's: with no second file of registers, loads that start early cause spills.
constexpr Timing kRdnaTiming{1, 5, 32, 100, 24, 8};

enum class Kind : uint8_t { kArithmetic, kProduct, kLds, kGlobal };

struct Node {
  Kind kind = Kind::kArithmetic;
  int issue = 0;            // For how long it keeps the wave from issuing another.
  int busy = 0;             // For how long it occupies the matrix unit.
  int latency = 0;          // Until its result can be used.
  bool has_hazard = false;  // Its latency is then also a count of instructions.
  bool follows_product = false;
  bool is_free = false;  // To wait for its first user.
  unsigned place = 0;    // Of the instruction that it goes with in the frugal order.
  int due = 0;
  int ready = 0;
  int ready_count = 0;  // Of instructions issued. Until then, the back end would fill in with `s_nop`.
};

bool carries_value(const llvm::SDep& edge) { return edge.getKind() == llvm::SDep::Data; }

auto within_region(const llvm::SmallVectorImpl<llvm::SDep>& edges) {
  return llvm::make_filter_range(edges,
                                 [](const llvm::SDep& edge) { return !edge.getSUnit()->isBoundaryNode(); });
}

class Interleaving : public llvm::MachineSchedStrategy {
 public:
  explicit Interleaving(const Gpu& gpu) : timing_(gpu.is_instinct() ? kCdnaTiming : kRdnaTiming) {}

  bool shouldTrackLaneMasks() const override { return true; }

  void initialize(llvm::ScheduleDAGMI* region) override {
    region_ = region;
    nodes_.clear();
    for (const SUnit& unit : region_->SUnits) nodes_.push_back(describe(unit));
    const bool has_products =
        llvm::any_of(nodes_, [](const Node& each) { return each.kind == Kind::kProduct; });
    window_ = has_products ? timing_.window_with_products : timing_.window;
    find_places();
    find_due_times();
    available_.clear();
    now_ = unit_free_ = issued_ = 0;
  }

  SUnit* pickNode(bool& is_top) override {
    is_top = true;
    if (available_.empty()) return nullptr;
    const auto chosen = soonest();
    SUnit* unit = *chosen;
    available_.erase(chosen);
    return unit;
  }

  void schedNode(SUnit* unit, bool /*is_top*/) override {
    const Node& issued = node(*unit);
    const int start = start_of(issued);
    now_ = start + issued.issue;
    if (issued.kind == Kind::kProduct) unit_free_ = start + issued.busy;
    issued_ += issued.issue != 0 ? 1 : 0;
    for (const llvm::SDep& edge : within_region(unit->Succs)) {
      Node& user = node(*edge.getSUnit());
      user.ready = std::max(user.ready, start + delay(issued, edge));
      if (issued.has_hazard && carries_value(edge) && user.kind != Kind::kProduct)
        user.ready_count = std::max(user.ready_count, issued_ + issued.latency / timing_.issue);
    }
  }

  void releaseTopNode(SUnit* unit) override { available_.push_back(unit); }
  void releaseBottomNode(SUnit* /*unit*/) override {}

 private:
  Node& node(const SUnit& unit) { return nodes_[unit.NodeNum]; }

  Node describe(const SUnit& unit) const {
    const llvm::MachineInstr& instruction = *unit.getInstr();
    const llvm::StringRef name = region_->TII->getName(instruction.getOpcode());
    if (name.starts_with("V_MFMA")) {
      const int busy = unit.Latency * timing_.issue;  // LLVM counts its passes.
      return {Kind::kProduct, timing_.issue, busy, busy + 3 * timing_.issue, true};
    }
    if (name.starts_with("V_WMMA")) return {Kind::kProduct, 16, 16, 32};
    if (name.starts_with("DS_")) return {Kind::kLds, timing_.issue, 0, timing_.lds_latency};
    if (instruction.mayLoadOrStore()) return {Kind::kGlobal, timing_.issue, 0, timing_.global_latency};
    if (instruction.isTransient() || instruction.isInlineAsm()) return {};
    return {Kind::kArithmetic, timing_.issue, 0, timing_.vector_latency};
  }

  // A product takes the sums of the one before without waiting.
  int delay(const Node& from, const llvm::SDep& edge) {
    if (!carries_value(edge)) return 0;
    const bool is_chained = from.kind == Kind::kProduct && node(*edge.getSUnit()).kind == Kind::kProduct;
    return is_chained ? from.busy : from.latency;
  }

  void find_places() {
    for (const SUnit& unit : region_->SUnits) {
      Node& own = node(unit);
      for (const llvm::SDep& edge : within_region(unit.Preds)) {
        const Node& before = node(*edge.getSUnit());
        own.place = std::max(own.place, before.place);
        own.follows_product |=
            carries_value(edge) && (before.follows_product || before.kind == Kind::kProduct);
      }
      const bool is_fixed = own.kind == Kind::kProduct || own.kind == Kind::kGlobal ||
                            unit.getInstr()->mayStore() || unit.getInstr()->hasUnmodeledSideEffects();
      own.is_free = !is_fixed && !own.follows_product && !within_region(unit.Succs).empty();
      if (is_fixed || (!own.follows_product && !own.is_free)) own.place = std::max(own.place, unit.NodeNum);
    }
    for (const SUnit& unit : llvm::reverse(region_->SUnits)) {
      if (!node(unit).is_free) continue;
      node(unit).place = UINT_MAX;
      for (const llvm::SDep& edge : within_region(unit.Succs))
        node(unit).place = std::min(node(unit).place, node(*edge.getSUnit()).place);
    }
  }

  void find_due_times() {
    std::vector<Node*> order;
    order.reserve(nodes_.size());
    for (Node& each : nodes_) order.push_back(&each);
    std::ranges::stable_sort(order, {}, &Node::place);
    int time = 0, unit_free = 0;
    for (Node* each : order) {
      if (each->kind == Kind::kProduct) {
        time = std::max(time, unit_free);
        unit_free = time + each->busy;
      }
      each->due = time;
      time += each->issue;
    }
    for (const SUnit& unit : llvm::reverse(region_->SUnits)) {
      Node& own = node(unit);
      for (const llvm::SDep& edge : within_region(unit.Succs))
        own.due = std::min(own.due, node(*edge.getSUnit()).due - delay(own, edge));
    }
  }

  int start_of(const Node& next) const {
    return std::max({now_ + std::max(next.ready_count - issued_, 0) * timing_.issue, next.ready,
                     next.kind == Kind::kProduct ? unit_free_ : 0});
  }

  std::vector<SUnit*>::iterator soonest() {
    int most_urgent = INT_MAX;
    for (const SUnit* unit : available_) most_urgent = std::min(most_urgent, node(*unit).due);
    return std::ranges::min_element(available_, {}, [&](const SUnit* unit) {
      const Node& next = node(*unit);
      return std::tuple(next.due > most_urgent + window_, start_of(next), next.due, unit->NodeNum);
    });
  }

  const Timing timing_;
  llvm::ScheduleDAGMI* region_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<SUnit*> available_;
  int window_ = 0;
  int now_ = 0;
  int unit_free_ = 0;
  int issued_ = 0;
};

llvm::ScheduleDAGInstrs* create_scheduler(llvm::MachineSchedContext* context) {
  const llvm::Function& function = context->MF->getFunction();
  if (!function.hasFnAttribute(kHidesLatencies)) return context->TM->createMachineScheduler(context);
  return new llvm::ScheduleDAGMILive(context,
                                     std::make_unique<Interleaving>(*find_gpu(context->TM->getTargetCPU())));
}

// ir/target.cpp chooses it.
const llvm::MachineSchedRegistry kRegistration("transom", "Hides latencies within a wave", create_scheduler);

}  // namespace

void hide_latencies(llvm::Function& function, const Gpu& gpu, bool is_specialised) {
  constexpr unsigned kSmallKernel = 1000;  // A larger one could lose waves to its registers.
  unsigned products = 0, multiply_adds = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const llvm::StringRef name = llvm::Intrinsic::getBaseName(intrinsic_of(&instruction));
    products += name.starts_with("llvm.amdgcn.mfma") || name.starts_with("llvm.amdgcn.wmma");
    multiply_adds += name == "llvm.fma";
  }
  const unsigned size = function.getInstructionCount();
  // LLVM's order leaves a Radeon more pairs to issue together.
  const bool needs_dual_issue = !gpu.is_instinct() && 4 * multiply_adds > size;
  if (products != 0 || (is_specialised && size <= kSmallKernel && !needs_dual_issue))
    function.addFnAttr(kHidesLatencies, products != 0 ? kOfProducts : "");
}

}  // namespace transom::jit::passes
