#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace transom::jit {

inline constexpr size_t kDigestLength = 32;

// A 128-bit hash in hexadecimal. Moving bytes from one part to the next changes it.
std::string digest_of(const std::vector<std::string_view>& parts);

}  // namespace transom::jit
