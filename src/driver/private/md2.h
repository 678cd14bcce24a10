#pragma once
#include <array>
#include <cstdint>
#include <string_view>

namespace transom::driver {

using Md2Digest = std::array<uint8_t, 16>;

// RFC 1319. The cryptography libraries have dropped it; we need it for a handshake, not for security.
Md2Digest md2(std::string_view message);
// RFC 2104.
Md2Digest hmac_md2(const Md2Digest& key, std::string_view message);

}  // namespace transom::driver
