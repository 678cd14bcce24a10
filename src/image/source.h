#pragma once
#include "image/image.h"
#include "ptx-jit/client/translator.h"

namespace transom::image {

// An image's PTX for the translator, which decompresses it only if the cache misses. The image's bytes must
// outlive the result.
inline jit::Source source_of(const std::vector<Ptx>& texts) {
  std::vector<std::string_view> identity;
  identity.reserve(texts.size());
  for (const Ptx& ptx : texts) {
    identity.push_back(ptx.payload.stored);
    if (const auto& member = ptx.payload.member)
      identity.emplace_back(reinterpret_cast<const char*>(&*member), sizeof *member);
  }
  return {identity, [texts] {
            std::vector<std::string> read;
            read.reserve(texts.size());
            for (const Ptx& ptx : texts) read.push_back(ptx.read());
            return read;
          }};
}

inline jit::Source source_of(const Image& image, unsigned capability) {
  return source_of(choose_ptx(image, capability));
}

}  // namespace transom::image
