#include "driver/private/runtime_handshake.h"

#include <pthread.h>
#include <unistd.h>

#include "core/device/device.h"
#include "core/device/device_list.h"
#include "core/device/platform.h"
#include "core/process.h"

namespace transom::driver {

Md2Digest answer(const Challenge& challenge) {
  // The runtime asks three times, adding 0, 1 and 2 to its version. The first two answers are constants.
  constexpr uint64_t kConstantHigh = 0x8ed383aa1f4cd1e8;
  if (challenge.runtime_version % 10 == 0)
    return std::bit_cast<Md2Digest>(std::array{0x3341181c03cb675cUL, kConstantHigh});
  if (challenge.runtime_version % 10 == 1)
    return std::bit_cast<Md2Digest>(std::array{0x1841181c03cb675cUL, kConstantHigh});

  std::string message;
  const auto append = [&](const auto&... fields) {
    (message.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  };
  append(core::driver_version(), challenge.runtime_version, getpid(), static_cast<uint32_t>(pthread_self()),
         challenge.runtime_table, challenge.handshake_table, challenge.handshake_function,
         challenge.unix_seconds);
  for (const auto& device : core::devices()) {
    append(core::uuid_of(device->gpu), device->attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
           device->attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
           device->attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  }
  constexpr Md2Digest kKey{0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52,
                           0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f};
  return hmac_md2(kKey, message);
}

}  // namespace transom::driver
