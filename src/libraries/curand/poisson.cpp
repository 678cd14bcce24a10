#include "libraries/curand/poisson.h"

#include <curand_discrete.h>

#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>

#include "libraries/common/status.h"
#include "support/lifetime.h"

namespace transom::curand {
namespace {

template <class T>
T* upload(maths::DeviceMemory& memory, const T* values, size_t count = 1) {
  memory = maths::DeviceMemory(count * sizeof(T), values);
  return memory.as<T>();
}

// The structures that cuRAND's device functions follow, each pointing to the one before.
struct Discrete {
  std::optional<PoissonTable> table;
  maths::DeviceMemory histogram, shifted, distribution;
};

struct Discretes {
  std::mutex mutex;
  std::map<curandDiscreteDistribution_t, std::unique_ptr<Discrete>> by_address;
};

}  // namespace

void check_poisson_mean(double mean) {
  require(mean > 0 && mean <= 400000, "lambda is not above 0 and at most 400,000");
}

PoissonTable::PoissonTable(double mean, bool with_aliases, bool on_host) : mean_(mean) {
  const auto probability = [&](double count) {
    int sign = 0;
    return std::exp(count * std::log(mean) - mean - lgamma_r(count + 1, &sign));
  };
  auto first = static_cast<uint32_t>(mean);
  while (first > 0 && probability(first - 1) > 0) --first;
  for (uint32_t count = first; probability(count) > 0; ++count) limits_.push_back(probability(count));
  if (with_aliases) {
    square_off();
  } else {
    std::partial_sum(limits_.begin(), limits_.end(), limits_.begin());
  }
  distribution_ = {on_host ? limits_.data() : upload(device_limits_, limits_.data(), limits_.size()),
                   on_host ? aliases_.data() : upload(device_aliases_, aliases_.data(), aliases_.size()),
                   first, static_cast<uint32_t>(limits_.size())};
}

// Sweeps the columns, topping each short one up from the last tall one. Any order gives the distribution;
// this one gives cuRAND's sequence.
void PoissonTable::square_off() {
  std::vector<double> heights = limits_;
  const double mean_height = 1.0 / heights.size();
  std::vector<uint32_t> tall;
  for (uint32_t column = 0; column < heights.size(); ++column) {
    aliases_.push_back(column);
    limits_[column] = (column + 1) * mean_height;
    if (heights[column] >= mean_height) tall.push_back(column);
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t column = 0; column < heights.size() && !tall.empty(); ++column) {
      if (heights[column] >= mean_height || aliases_[column] != column) continue;
      changed = true;
      aliases_[column] = tall.back();
      limits_[column] = column * mean_height + heights[column];
      heights[tall.back()] -= mean_height - heights[column];
      if (heights[tall.back()] < mean_height) tall.pop_back();
    }
  }
}

void create_poisson_distribution(double mean, curandDiscreteDistribution_t* distribution) {
  curandDiscreteDistribution_t& address = deref(distribution);
  check_poisson_mean(mean);
  auto discrete = std::make_unique<Discrete>();
  curandDiscreteDistribution_st root{
      .stddev = std::sqrt(mean), .mean = mean, .method = CURAND_DISCRETE_GAUSS};
  if (mean < kSmallestNormalPoisson) {
    const Tabulated& table = discrete->table.emplace(mean, true, false).distribution();
    const curandHistogramM2_st histogram{.V = const_cast<double*>(table.limits),
                                         .K = const_cast<uint32_t*>(table.aliases)};
    const curandDistributionM2Shift_st shifted{
        .histogram = upload(discrete->histogram, &histogram), .shift = table.first, .length = table.length};
    root.M2 = upload(discrete->shifted, &shifted);
    root.method = CURAND_M2;
  }
  address = upload(discrete->distribution, &root);
  auto& discretes = immortal<Discretes>();
  const std::lock_guard lock(discretes.mutex);
  discretes.by_address[address] = std::move(discrete);
}

void destroy_distribution(curandDiscreteDistribution_t distribution) {
  auto& discretes = immortal<Discretes>();
  const std::lock_guard lock(discretes.mutex);
  if (discretes.by_address.erase(distribution) == 0)
    maths::fail_with(CURAND_STATUS_NOT_INITIALIZED, "the distribution is null or destroyed");
}

}  // namespace transom::curand
