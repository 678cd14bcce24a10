#include "image/image.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "image/capability.h"
#include "support/files.h"
#include "support/host.h"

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

TEST_CASE("PTX for one GPU or family is preferred only where CUDA would run it") {
  using enum FatbinEntry::Scope;
  const auto first = [](unsigned capability) {
    constexpr auto kPtx = FatbinEntry::Kind::kPtx;
    std::vector<FatbinEntry> entries{{kPtx, 80, kLaterGpus}, {kPtx, 90, kOneGpu}, {kPtx, 100, kFamily}};
    sort_by_preference(entries, capability);
    return entries[0].target;
  };
  CHECK(std::array{first(89), first(90), first(103), first(120)} == std::array{80U, 90U, 100U, 80U});
}

TEST_CASE("a file needs the least capability that admits its PTX") {
  for (const char* name : {"zstd.fatbin", "grouped.fatbin", "sass.fatbin", "lineinfo.cubin"})
    CHECK(capability_for_file(built(name)) == 89);
  for (const auto& [target, capability] : {std::pair{"89", 89U}, {"90a", 120U}, {"103", 120U}, {"121", 121U}})
    CHECK(capability_for_file(std::string(".version 8.8\n.target sm_") + target) == capability);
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
        capability_for_file(bytes);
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
