#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "support/files.h"
#include "support/text.h"

TEST_CASE("joining undoes splitting") {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string input(random() % 8, ' ');
    for (char& c : input) c = "a,"[random() % 2];
    CHECK(transom::join(transom::split(input, ','), ",") == input);
  }
}

TEST_CASE("a file that cannot be read is named") {
  CHECK_THROWS_WITH(transom::read_file("/no/such file"), Catch::Matchers::ContainsSubstring("/no/such file"));
}
