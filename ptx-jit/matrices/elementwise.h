// Arithmetic that treats all sums alike does not care where they are, so it can be done in the hardware's
// layout, if its other operands are cheap to have there. Quantised products and attention are made of it:
//
//   loop: c[i] = product(a, b, 0)[i]                     loop: c = wmma(b, a, 0)
//         total[i] += scale[column of i] * c[i]    =>          total[j] += scale[column of j] * c[j]
#pragma once
#include <set>

#include "ptx-jit/matrices/fragment.h"
#include "ptx-jit/matrices/other_lanes.h"

namespace transom::jit::matrices {

class Elementwise {
 public:
  // Gives the words of a product's results, or of a join, in the hardware's layout.
  using Holder = std::function<Exprs(const Fragment&)>;

  Elementwise(const Wave& wave, const Sites& sites, OtherLanes& lanes, const std::set<Fragment>& results,
              Holder holder)
      : wave_(wave), sites_(sites), lanes_(lanes), results_(results), holder_(std::move(holder)) {}

  // Whether it is made from products' results, and nothing costly.
  bool follows_sums(const Fragment& fragment) { return origin_of(fragment) == Origin::kSums; }
  // Whether the words are plain loads from shared memory that could all be made at once.
  bool is_loaded(const Fragment& fragment) const;
  // The phis that such arithmetic leads to from a product's results.
  std::vector<Fragment> accumulators_of(const Fragment& results);
  // For a fragment that is loaded, or that follows sums and is no join. The code goes just before its last
  // word.
  Exprs repeat(const Fragment& fragment);
  // What has been repeated and follows sums, in order.
  const std::vector<Fragment>& repeated() const { return repeated_sums_; }

 private:
  enum class Origin : uint8_t { kCheap, kSums, kCostly };

  Origin origin_of(const Fragment& fragment);
  Origin origin_of_join(const Fragment& fragment);
  Origin origin_of_operation(const Fragment& fragment);
  bool is_operation(const Fragment& fragment) const;
  Exprs load(const Fragment& fragment);
  Exprs fetch(const Fragment& fragment, llvm::Type* type);
  Exprs words_of(const Fragment& fragment, llvm::Type* type, llvm::Instruction* site);

  const Wave& wave_;
  const Sites& sites_;
  OtherLanes& lanes_;
  const std::set<Fragment>& results_;
  const Holder holder_;
  std::map<Fragment, Origin> origins_;
  std::set<Fragment> operations_, visited_;
  std::map<Fragment, Exprs> made_;
  std::vector<Fragment> repeated_sums_;
};

}  // namespace transom::jit::matrices
