// Where each lane of a pseudorandom generator starts.
#pragma once
#include <curand.h>

#include <vector>

#include "libraries/curand/engines.h"

namespace transom::curand {

// The lanes as they stand after `turns` steps in all, taken by one lane after another.
template <class Engine>
std::vector<Lane<Engine>> seeded_lanes(uint64_t seed, curandOrdering_t ordering, uint64_t turns);

}  // namespace transom::curand
