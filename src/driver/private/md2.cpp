#include "driver/private/md2.h"

#include <algorithm>
#include <string>

namespace transom::driver {
namespace {

constexpr size_t kBlock = 16;

// The RFC's permutation, made from the digits of pi.
constexpr std::array<uint8_t, 256> kPermutation{
    41,  46,  67,  201, 162, 216, 124, 1,   61,  54,  84,  161, 236, 240, 6,   19,  98,  167, 5,   243,
    192, 199, 115, 140, 152, 147, 43,  217, 188, 76,  130, 202, 30,  155, 87,  60,  253, 212, 224, 22,
    103, 66,  111, 24,  138, 23,  229, 18,  190, 78,  196, 214, 218, 158, 222, 73,  160, 251, 245, 142,
    187, 47,  238, 122, 169, 104, 121, 145, 21,  178, 7,   63,  148, 194, 16,  137, 11,  34,  95,  33,
    128, 127, 93,  154, 90,  144, 50,  39,  53,  62,  204, 231, 191, 247, 151, 3,   255, 25,  48,  179,
    72,  165, 181, 209, 215, 94,  146, 42,  172, 86,  170, 198, 79,  184, 56,  210, 150, 164, 125, 182,
    118, 252, 107, 226, 156, 116, 4,   241, 69,  157, 112, 89,  100, 113, 135, 32,  134, 91,  207, 101,
    230, 45,  168, 2,   27,  96,  37,  173, 174, 176, 185, 246, 28,  70,  97,  105, 52,  64,  126, 15,
    85,  71,  163, 35,  221, 81,  175, 58,  195, 92,  249, 206, 186, 197, 234, 38,  44,  83,  13,  110,
    133, 40,  132, 9,   211, 223, 205, 244, 65,  129, 77,  82,  106, 220, 55,  200, 108, 193, 171, 250,
    36,  225, 123, 8,   12,  189, 177, 74,  120, 136, 149, 139, 227, 99,  232, 109, 233, 203, 213, 254,
    59,  0,   29,  57,  242, 239, 183, 14,  102, 88,  208, 228, 166, 119, 114, 248, 235, 117, 75,  10,
    49,  68,  80,  180, 143, 237, 31,  26,  219, 153, 141, 51,  159, 17,  131, 20};

}  // namespace

Md2Digest md2(std::string_view message) {
  std::string padded(message);
  const size_t padding = kBlock - message.size() % kBlock;
  padded.append(padding, static_cast<char>(padding));

  Md2Digest checksum{};
  uint8_t last = 0;
  for (size_t index = 0; index < padded.size(); ++index) {
    last = checksum[index % kBlock] ^= kPermutation[static_cast<uint8_t>(padded[index]) ^ last];
  }
  padded.append(checksum.begin(), checksum.end());

  std::array<uint8_t, 3 * kBlock> state{};
  for (size_t block = 0; block < padded.size(); block += kBlock) {
    for (size_t index = 0; index < kBlock; ++index) {
      state[kBlock + index] = padded[block + index];
      state[2 * kBlock + index] = state[kBlock + index] ^ state[index];
    }
    uint8_t carried = 0;
    for (int round = 0; round < 18; ++round) {
      for (uint8_t& byte : state) carried = byte ^= kPermutation[carried];
      carried += round;
    }
  }
  Md2Digest digest;
  std::copy_n(state.begin(), kBlock, digest.begin());
  return digest;
}

Md2Digest hmac_md2(const Md2Digest& key, std::string_view message) {
  const auto keyed = [&](uint8_t pad, std::string_view rest) {
    std::string bytes;
    for (const uint8_t byte : key) bytes += static_cast<char>(byte ^ pad);
    return md2(bytes.append(rest));
  };
  const Md2Digest inner = keyed(0x36, message);
  return keyed(0x5c, {reinterpret_cast<const char*>(inner.data()), inner.size()});
}

}  // namespace transom::driver
