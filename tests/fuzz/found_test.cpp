#include <catch2/catch_test_macros.hpp>

#include "support/files.h"
#include "tests/fuzz/targets.h"

TEST_CASE("inputs that once broke a reader are read or refused") {
  using namespace transom;
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(TRANSOM_FOUND_INPUTS)) {
    INFO(file.path());
    for (auto* read : {fuzz::elf, fuzz::fatbin, fuzz::archive, fuzz::ptx})
      CHECK_NOTHROW(read(read_file(file)));
    ++count;
  }
  CHECK(count > 0);
}
