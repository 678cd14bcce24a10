#include "ptx-jit/client/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/text.h"

namespace transom::jit {

std::string digest_of(const std::vector<std::string_view>& parts) {
  std::vector<XXH128_hash_t> hashes;
  hashes.reserve(parts.size());
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace transom::jit
