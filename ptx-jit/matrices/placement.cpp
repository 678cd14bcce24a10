// Keeps matrices in the hardware's layout wherever it can, because a change of layout costs more than a
// product. A factor is loaded in that layout, sums pass in it from one product to the next and round loops,
// and only other uses get PTX's. docs/matrices.md has more.
//
//   loop: c = phi(0, d)                    loop: c = phi(0, d)
//         a = tile(p); b = tile(q)    =>         a = load p[...]; b = load q[...]    by the hardware's layout
//         d = product(a, b, c)                   d = wmma(b, a, c)
//   store d                                store to_ptx_layout(d)
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <set>

#include "ptx-jit/matrices/elementwise.h"
#include "ptx-jit/matrices/matrices.h"
#include "ptx-jit/matrices/tiles.h"
#include "ptx-jit/matrices/units.h"
#include "ptx-jit/matrices/versioning.h"

namespace transom::jit::matrices {
namespace {

using llvm::Instruction;
using llvm::Value;
using Part = OperandForm::Part;

// What must move behind `second` for `first` to happen there, in order. Nothing, if that cannot be.
std::optional<std::vector<Instruction*>> dependents_between(Instruction* first, const Instruction* second) {
  llvm::SetVector<Instruction*> found;
  found.insert(first);
  const auto depends = [&](const Instruction* user) {
    return llvm::any_of(user->operands(),
                        [&](Value* operand) { return found.contains(llvm::dyn_cast<Instruction>(operand)); });
  };
  for (Instruction* next = first->getNextNode(); next != second; next = next->getNextNode()) {
    if (!depends(next)) continue;
    if (next->mayReadOrWriteMemory() && !is_result(*next) && !product_of(*next)) return std::nullopt;
    found.insert(next);
  }
  if (depends(second)) return std::nullopt;
  return std::vector(found.begin() + 1, found.end());
}

// A product of eight columns would leave half of the hardware idle, so two with the same rows become one.
void pair_products(BasicBlock& block) {
  std::vector<Instruction*> products;
  for (Instruction& instruction : block) {
    if (product_of(instruction)) products.push_back(&instruction);
  }
  std::map<std::pair<uint64_t, Words>, Instruction*> single;
  for (Instruction* second : products) {
    const Product added = product_of(*second).value();
    Instruction*& first = single[{std::bit_cast<uint64_t>(added.kind), added.left}];
    const auto dependents = first != nullptr ? dependents_between(first, second) : std::nullopt;
    if (!dependents) {
      first = second;
      continue;
    }
    for (Instruction* dependent : llvm::reverse(*dependents)) dependent->moveAfter(second);
    Product both = product_of(*first).value();
    both.kind.column_blocks = 2;
    both.right.append(added.right);
    both.sums.append(added.sums);
    llvm::IRBuilder<> builder(second);
    const Words results = emit_product(builder, both);
    replace_product(std::exchange(first, nullptr), llvm::ArrayRef(results).drop_back(added.sums.size()));
    replace_product(second, llvm::ArrayRef(results).take_back(added.sums.size()));
  }
}

// Sums then have a place to change their layout between a loop and the phis that follow it.
void give_exits_own_blocks(llvm::Function& function) {
  const ControlFlow flow(function);
  std::vector<std::pair<Instruction*, unsigned>> exits;
  for (BasicBlock* branch : flow.branches()) {
    const llvm::Cycle* loop = flow.cycle_of(branch);
    for (const auto [index, successor] : llvm::enumerate(llvm::successors(branch))) {
      if (loop != nullptr && !loop->contains(successor)) exits.emplace_back(branch->getTerminator(), index);
    }
  }
  for (const auto& [branch, index] : exits) llvm::SplitCriticalEdge(branch, index);
}

// LLVM agrees only if the function leaves room for two waves, which halves its registers.
void forgo_accumulation_registers(llvm::Function& function) {
  function.addFnAttr("amdgpu-agpr-alloc", "0");
  function.addFnAttr("amdgpu-waves-per-eu", "2");
}

// The parts take turns, in runs of this length.
Words words_of_part(const Words& words, unsigned part, unsigned parts, unsigned run) {
  Words own;
  for (const auto [index, word] : llvm::enumerate(words)) {
    if (index / run % parts == part) own.push_back(word);
  }
  return own;
}

class Placement {
 public:
  Placement(llvm::Function& function, const Gpu& gpu, bool is_in_lockstep)
      : function_(function),
        gpu_(gpu),
        builder_(function.getContext()),
        wave_(builder_, gpu.wave_size, function.hasFnAttribute(kMirrored)),
        sites_(function, 32 * wave_.warps(), is_in_lockstep),
        lanes_(wave_, sites_),
        elementwise_(wave_, sites_, lanes_, results_, [this](const Fragment& sums) {
          const auto site = builder_.saveIP();
          const Held held = hold(sums, nullptr);
          builder_.restoreIP(site);
          return sums.form.words_of(wave_, held);
        }) {}

  void run() {
    std::vector<std::pair<Instruction*, Product>> products;
    std::vector<Instruction*> tiles;
    for (BasicBlock* block : sites_.flow().blocks()) {
      for (Instruction& instruction : *block) {
        if (tile_of(instruction)) tiles.push_back(&instruction);
        if (const auto product = product_of(instruction)) products.emplace_back(&instruction, *product);
      }
    }
    for (const auto& [call, product] : products) {
      if (sites_.is_whole_at(*call)) results_.emplace(form_of(product, Part::kSums), results_of(*call));
    }
    for (const auto& [call, product] : products) {
      sites_.is_whole_at(*call) ? multiply_in_place(*call, product)
                                : multiply_with_idle_lanes(*call, product);
    }
    for (const auto& [call, product] : products) {
      if (!sites_.is_whole_at(*call)) continue;
      for (const Fragment& total :
           elementwise_.accumulators_of({form_of(product, Part::kSums), results_of(*call)}))
        hold(total, nullptr);
    }
    for (size_t next = 0; next < joins_.size();) complete(Fragment(joins_[next++]));
    for (const Fragment& sums : elementwise_.repeated()) {
      if (!sums.has_word_size() ||
          llvm::all_of(sums.words, [](const Value* word) { return word->hasOneUse(); }))
        continue;
      held_sums_.emplace_back(sums, sites_.last_of(sums.words));
      hold(sums, nullptr);
    }

    for (const auto& [call, product] : products) call->dropAllReferences();
    for (Instruction* tile : tiles) {
      if (tile->use_empty()) continue;
      replacements_.emplace_back(
          tile, load_tiles(wave_, sites_, lanes_, {tile}, {}, fragment_layout(wave_, {}))[0].ir());
    }
    for (const auto& [old, replacement] : replacements_) old->replaceAllUsesWith(replacement);
    for (const auto& [sums, made] : held_sums_) serve_other_uses(sums, made);
    for (Instruction* tile : tiles) tile->eraseFromParent();
    for (const auto& [call, product] : products) {
      replace_product(call, Words(product.sums.size(), llvm::PoisonValue::get(call->user_back()->getType())));
    }
  }

 private:
  OperandForm form_of(const Product& product, Part part) const {
    return {*find_unit(gpu_, product.kind.elements), product.kind, part};
  }

  Exprs wrapped(const Words& words) {
    Exprs values;
    for (Value* word : words) values.emplace_back(builder_, word);
    return values;
  }

  Held emit_multiplication(Instruction& call, const Product& product,
                           llvm::function_ref<Held(const Fragment&)> operand) {
    llvm::SmallVector<Held, 2> left;
    llvm::SmallVector<Held, 2> right;
    const ProductKind& kind = product.kind;
    for (unsigned part = 0; part < kind.parts; ++part) {
      left.push_back(operand({form_of(product, Part::kLeft),
                              words_of_part(product.left, part, kind.parts, kind.row_blocks * kind.steps)}));
      right.push_back(operand(
          {form_of(product, Part::kRight), words_of_part(product.right, part, kind.parts, kind.steps)}));
    }
    const Fragment initial(form_of(product, Part::kSums), product.sums);
    const Held sums = operand(initial);
    builder_.SetInsertPoint(&call);
    return multiply(wave_, *initial.form.unit, product.kind, left, right, sums);
  }

  void multiply_in_place(Instruction& call, const Product& product) {
    const Fragment result(form_of(product, Part::kSums), results_of(call));
    held_[result] =
        emit_multiplication(call, product, [&](const Fragment& operand) { return hold(operand, &call); });
    held_sums_.emplace_back(result, &call);
  }

  // The other warp of the wave may be elsewhere, or not exist. LLVM's whole-wave mode lends us its lanes, in
  // registers that are set aside for that. It sets aside none of the accumulation registers.
  void multiply_with_idle_lanes(Instruction& call, const Product& product) {
    forgo_accumulation_registers(function_);
    builder_.SetInsertPoint(&call);
    const Held sums = emit_multiplication(call, product, [&](const Fragment& operand) {
      Exprs words = wrapped(operand.words);
      for (Expr& word : words) {
        word = word.as(call.user_back()->getType());
        if (llvm::isa<llvm::Constant>(word.ir())) continue;
        word = word.apply(llvm::Intrinsic::amdgcn_set_inactive,
                          {word.with(llvm::PoisonValue::get(word.type()))});
      }
      return operand.form.to_hardware(wave_, words);
    });
    for (const auto [result, word] :
         llvm::zip(results_of(call), form_of(product, Part::kSums).to_ptx(wave_, sums))) {
      replacements_.emplace_back(result, word.apply(llvm::Intrinsic::amdgcn_strict_wwm).ir());
    }
  }

  bool is_loadable(const Fragment& fragment) const {
    const Instruction* last =
        fragment.form.part != Part::kSums ? last_of_tiles(sites_, fragment.words) : nullptr;
    return last != nullptr && sites_.is_whole_at(*last);
  }

  // Whether it is a join that saves a change of layout on one of its ways in.
  bool is_worth_joining(const Fragment& fragment, std::set<Fragment>& seen) const {
    const BasicBlock* join = fragment.join();
    if (join == nullptr || !seen.insert(fragment).second || !sites_.is_whole_with_predecessors(join))
      return false;
    return llvm::any_of(llvm::predecessors(join), [&](const BasicBlock* predecessor) {
      const Fragment incoming = fragment.coming_from(predecessor);
      return results_.contains(incoming) || is_loadable(incoming) || is_worth_joining(incoming, seen);
    });
  }

  Held hold(const Fragment& fragment, Instruction* needed) {
    if (const auto found = held_.find(fragment); found != held_.end()) return found->second;
    const OperandForm& form = fragment.form;
    if (is_loadable(fragment)) {
      return held_[fragment] =
                 form.hold(wave_, load_tiles(wave_, sites_, lanes_, fragment.words,
                                             form.in_ptx(wave_).registers, form.in_hardware(wave_)));
    }
    const bool follows_sums = form.part == Part::kSums && elementwise_.follows_sums(fragment);
    if (std::set<Fragment> seen;
        (follows_sums && fragment.join() != nullptr) || is_worth_joining(fragment, seen))
      return held_[fragment] = join(fragment);
    if (follows_sums || elementwise_.is_loaded(fragment)) {
      Exprs words = elementwise_.repeat(fragment);
      builder_.SetInsertPoint(sites_.last_of(fragment.words));
      for (Expr& word : words) word = word.as(builder_.getIntNTy(form.word_bits()));
      return held_[fragment] = form.hold(wave_, words);
    }

    Instruction* site = sites_.before_loops(needed, fragment.words);
    Held& changed = changed_[{site->getParent(), fragment}];
    builder_.SetInsertPoint(site);
    if (changed.empty()) changed = form.to_hardware(wave_, wrapped(fragment.words));
    return changed;
  }

  // The phis get their operands once all products have their code.
  Held join(const Fragment& fragment) {
    builder_.SetInsertPoint(&fragment.join()->front());
    Held phis(wave_.warps());
    for (Value*& phi : phis) phi = builder_.CreatePHI(fragment.form.held_type(wave_), 2);
    joins_.push_back(fragment);
    if (fragment.form.part == Part::kSums) held_sums_.emplace_back(fragment, nullptr);
    return phis;
  }

  void complete(const Fragment& joined) {
    for (BasicBlock* predecessor : llvm::predecessors(joined.join())) {
      const Held incoming = hold(joined.coming_from(predecessor), predecessor->getTerminator());
      for (const auto [phi, value] : llvm::zip(held_[joined], incoming)) {
        llvm::cast<llvm::PHINode>(phi)->addIncoming(value, predecessor);
      }
    }
  }

  // Among those uses are the phis that ours have replaced. They die, along with what is made for them here.
  void serve_other_uses(const Fragment& sums, Instruction* product) {
    Instruction* made = product != nullptr ? product : &*sums.join()->getFirstNonPHIIt();
    std::vector<std::tuple<llvm::Use*, size_t, Instruction*>> wanted;
    llvm::DenseMap<const BasicBlock*, Instruction*> sites;
    for (const auto [index, word] : llvm::enumerate(sums.words)) {
      std::vector<llvm::Use*> uses;
      collect_uses(word, uses);
      for (llvm::Use* use : uses) {
        // Arithmetic that was repeated has its last word here. Until then, the original must serve.
        if (place_of(*use)->getParent() == made->getParent() && place_of(*use)->comesBefore(made)) continue;
        Instruction* site = sites_.after_loops(made, *use);
        wanted.emplace_back(use, index, site);
        sites[site->getParent()] = site;
      }
    }
    llvm::DenseMap<const Instruction*, Exprs> changed;
    for (auto [use, index, site] : wanted) {
      // Where each word is stored under a condition of its own, the first change serves them all.
      for (const auto* above = sites_.flow().dominators().getNode(site->getParent());
           above->getBlock() != made->getParent(); above = above->getIDom())
        site = sites.lookup_or(above->getBlock(), site);
      Exprs& words = changed[site];
      builder_.SetInsertPoint(site);
      if (words.empty()) words = sums.form.to_ptx(wave_, held_[sums]);
      builder_.SetInsertPoint(place_of(*use));
      use->set(words[index].as(use->get()->getType()).ir());
    }
  }

  llvm::Function& function_;
  const Gpu& gpu_;
  llvm::IRBuilder<> builder_;
  const Wave wave_;
  const Sites sites_;
  std::set<Fragment> results_;
  OtherLanes lanes_;
  Elementwise elementwise_;
  std::map<Fragment, Held> held_;  // Wherever the fragment itself exists.
  std::map<std::pair<const BasicBlock*, Fragment>, Held> changed_;
  std::vector<Fragment> joins_;
  std::vector<std::pair<Fragment, Instruction*>>
      held_sums_;  // With where they are made, unless they are a join.
  std::vector<std::pair<Value*, Value*>> replacements_;
};

}  // namespace

void place_matrices(llvm::Function& function, const Gpu& gpu, bool is_in_lockstep) {
  const auto is_matrix = [](const Instruction& instruction) {
    return tile_of(instruction) || is_result(instruction);
  };
  if (llvm::none_of(llvm::instructions(function), is_matrix)) return;
  for (BasicBlock& block : function) pair_products(block);
  if (is_in_lockstep && gpu.wave_size == 64 && !function.hasFnAttribute(kMirrored)) version_loops(function);
  if (is_in_lockstep) give_exits_own_blocks(function);
  Placement(function, gpu, is_in_lockstep).run();
}

}  // namespace transom::jit::matrices
