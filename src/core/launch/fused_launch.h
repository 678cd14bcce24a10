// Small kernels that follow one another in a graph, as one dispatch: a packet costs more than such a kernel.
// Only a barrier of the block lies between them, so no block may depend on another.
#pragma once
#include "core/code/fused_kernels.h"
#include "core/launch/launch.h"

namespace transom::core {

class FusedLaunch {
 public:
  // Returns false, and changes nothing, if it cannot follow the others. `launch` must outlast our use of it.
  bool add(const KernelLaunch& launch, const PrebuiltLaunch& prebuilt);
  size_t size() const { return launches_.size(); }
  // Returns false until the code has been compiled, which this asks for.
  bool prepare();
  // The result lasts as long as this.
  Dispatch dispatch(Stream& stream) const;

 private:
  // A footprint, at its addresses.
  struct Region {
    bool writes;
    int64_t first, end, stride, limit;
  };

  bool suits(const KernelLaunch& launch, const PrebuiltLaunch& prebuilt) const;
  static bool crosses_blocks(const Region& a, const Region& b);

  std::vector<const KernelLaunch*> launches_;
  std::vector<FusedPart> parts_;
  std::vector<Region> regions_;
  std::vector<uint32_t> segment_;
  hsa::DispatchShape shape_;
};

}  // namespace transom::core
