#pragma once
#include <curand.h>

#include <vector>

#include "libraries/common/device_memory.h"
#include "libraries/curand/distributions.h"

namespace transom::curand {

// From this mean upwards, most generators round a normal distribution.
inline constexpr double kSmallestNormalPoisson = 2000;

void check_poisson_mean(double mean);

// Covers every count whose probability a double can hold.
class PoissonTable {
 public:
  PoissonTable(double mean, bool with_aliases, bool on_host);
  PoissonTable(const PoissonTable&) = delete;
  PoissonTable& operator=(const PoissonTable&) = delete;

  double mean() const { return mean_; }
  const Tabulated& distribution() const { return distribution_; }

 private:
  void square_off();

  double mean_;
  std::vector<double> limits_;
  std::vector<uint32_t> aliases_;
  maths::DeviceMemory device_limits_, device_aliases_;
  Tabulated distribution_;
};

// A distribution in device memory, for curand_discrete() in the application's own kernels.
void create_poisson_distribution(double mean, curandDiscreteDistribution_t* distribution);
void destroy_distribution(curandDiscreteDistribution_t distribution);

}  // namespace transom::curand
