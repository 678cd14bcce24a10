#pragma once
#include <cstdint>
#include <vector>

namespace transom::curand {

inline constexpr uint32_t kMaxSobolDimensions = 20000;

// A row of kSobolRow<Word> for each dimension. It warns if they differ from NVIDIA's.
template <class Word>
std::vector<Word> sobol_table(uint32_t dimensions, bool scrambled);

}  // namespace transom::curand
