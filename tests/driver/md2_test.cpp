#include "driver/private/md2.h"

#include <catch2/catch_test_macros.hpp>

#include "support/text.h"

TEST_CASE("MD2 gives the digests in RFC 1319") {
  const auto digest = [](std::string_view message) {
    std::string digits;
    for (const uint8_t byte : transom::driver::md2(message)) digits += transom::text("{:02x}", byte);
    return digits;
  };
  CHECK(digest("") == "8350e5a3e24c153df2275c9f80692773");
  CHECK(digest("abc") == "da853b0d3f88d99b30283a69e6ded6bb");
  CHECK(digest("abcdefghijklmnopqrstuvwxyz") == "4e8ddff3650292ab5a4108c3aa47940b");
}
