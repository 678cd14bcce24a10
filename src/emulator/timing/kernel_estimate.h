// From a few timed workgroups to the time of the whole grid.
#pragma once
#include <list>

#include "emulator/timing/group_timer.h"

namespace transom::emulator::timing {

struct GridShape {
  u64 groups = 0;
  unsigned waves_per_group = 0;
  unsigned groups_per_processor = 0;  // That fit at once.
  unsigned processors = 0;
  u64 arguments = 0;
  bool has_local_arguments = false;
  bool has_whole_lds =
      false;  // In RDNA's WGP mode, the halves of a processor's LDS do not work side by side.
};

// What earlier kernels have left in the large caches.
class CacheHistory {
 public:
  // Returns the bytes that were touched from the range's last use on, its own included; infinite if it is
  // new.
  double use(u64 first, u64 end, double bytes);

 private:
  struct Range {
    u64 first;
    u64 end;
    double bytes;
  };

  std::list<Range> ranges_;  // The most recent comes first.
};

class GridSamples {
 public:
  GridSamples(const GpuModel& model, const GridShape& shape);

  // Evenly spaced, from the first to the last.
  const std::vector<u64>& groups() const { return groups_; }
  // Null unless the workgroup is a sample.
  std::unique_ptr<Observer> timer_for(u64 group);
  // Call it once they have all finished.
  KernelEstimate estimate(CacheHistory& history) const;

 private:
  const GpuModel& model_;
  const GridShape shape_;
  std::vector<u64> groups_;
  std::vector<GroupSample> samples_;
};

}  // namespace transom::emulator::timing
