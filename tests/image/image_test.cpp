#include "image/image.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "support/files.h"
#include "support/settings.h"

namespace {

using namespace transom::image;
using Catch::Matchers::ContainsSubstring;

std::string built(const char* name) {
  return transom::read_file(transom::library_directory() / "../../tests/image" / name);
}

std::string ptx_of(const std::string& bytes, unsigned capability = 89) {
  return choose_ptx(image_at(bytes.data()), capability).at(0).read();
}

}  // namespace

TEST_CASE("PTX comes out of each kind of image") {
  for (const auto& [name, compression] : {std::pair{"zstd.fatbin", Compression::kZstd},
                                          {"lz4.fatbin", Compression::kLz4},
                                          {"grouped.fatbin", Compression::kZstd},
                                          {"plain.fatbin", Compression::kNone},
                                          {"lineinfo.cubin", Compression::kNone}}) {
    const std::string bytes = built(name);
    CHECK(choose_ptx(images_in_file(bytes).at(0), 89).at(0).payload.compression == compression);
    CHECK_THAT(ptx_of(bytes), ContainsSubstring(".entry store_one("));
    CHECK(ptx_of(bytes).find('\0') == std::string::npos);
  }
}

TEST_CASE("the newest PTX that the capability allows is chosen, or else the oldest") {
  const std::string bytes = built(GENERATE("zstd.fatbin", "grouped.fatbin"));
  CHECK_THAT(ptx_of(bytes, 89), ContainsSubstring(".target sm_80\n"));
  CHECK_THAT(ptx_of(bytes, 120), ContainsSubstring(".target sm_90\n"));
  CHECK_THAT(ptx_of(bytes, 50), ContainsSubstring(".target sm_75\n"));
}

TEST_CASE("an image with only SASS names it, and the remedy") {
  CHECK_THROWS_WITH(ptx_of(built("sass.fatbin")),
                    ContainsSubstring("sm_80") && ContainsSubstring("code=compute_80"));
}

TEST_CASE("a damaged file is read or refused, and nothing else") {
  std::mt19937 random(5);
  int refused = 0;
  for (const char* name : {"zstd.fatbin", "lz4.fatbin", "grouped.fatbin", "lineinfo.cubin"}) {
    const std::string whole = built(name);
    for (int round = 0; round < 500; ++round) {
      std::string bytes = round % 5 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
      bytes[random() % std::min<size_t>(bytes.size(), round % 2 == 0 ? 100 : SIZE_MAX)] ^=
          static_cast<char>(1 << random() % 8);
      try {
        for (const Image& image : images_in_file(bytes)) choose_ptx(image, 89).at(0).read();
      } catch (const Malformed&) {
        ++refused;
      } catch (const NoPtx&) {
        ++refused;
      }
    }
  }
  CHECK(refused >= 300);
}
