// wmma, which runs on the GPU's matrix unit if it has one for the type.
#include "tests/conformance/numbers.h"
#include "tests/selftest/memory.h"
#include "tests/selftest/values.h"

namespace transom::selftest {
namespace {

struct TileShape {
  const char* factors;
  const char* sums;
  unsigned side;
  unsigned depth;
  unsigned factor_registers;
};

constexpr TileShape kTileShapes[] = {{"f16", "f32", 16, 16, 8},
                                     {"bf16", "f32", 16, 16, 4},
                                     {"tf32", "f32", 16, 8, 4},
                                     {"s8", "s32", 16, 16, 2},
                                     {"f64", "f64", 8, 4, 1}};

constexpr unsigned kTileSteps = 4;

std::string register_list(char name, unsigned count) {
  std::vector<std::string> names(count);
  for (unsigned index = 0; index < count; ++index) names[index] = text("{}{}", name, index);
  return "{" + join(names, ", ") + "}";
}

// Warp w makes tile w of a row of tiles, in a loop along k. All three matrices are stored by columns.
std::string product_kernel(const TileShape& tile) {
  const unsigned bytes = conformance::find_type(tile.factors)->bits / 8;
  const unsigned word_bytes = std::max(bytes, 4U);
  const std::string types =
      tile.factors == std::string_view("f16") ? "f32.f32" : text("{0}.{1}.{1}.{0}", tile.sums, tile.factors);
  return text(R"(.version 7.0
.target sm_80
.address_size 64
.entry product(.param .u64 left, .param .u64 right, .param .u64 result) {{
  .reg .pred p;
  .reg .b32 warp, step;
  .reg .b64 x, y, z;
  .reg .b{0} a<8>, b<8>, c<8>;
  mov.u32 warp, %tid.x; shr.u32 warp, warp, 5;
  ld.param.u64 x, [left];
  ld.param.u64 y, [right]; mad.wide.u32 y, warp, {1}, y;
  ld.param.u64 z, [result]; mad.wide.u32 z, warp, {2}, z;
  wmma.load.c.sync.aligned.col.{3}.{4} {5}, [z];
  mov.u32 step, 0;
again:
  wmma.load.a.sync.aligned.col.{3}.{6} {7}, [x]; add.u64 x, x, {8};
  wmma.load.b.sync.aligned.col.{3}.{6} {9}, [y], {10}; add.u64 y, y, {11};
  wmma.mma.sync.aligned.col.col.{3}.{12} {5}, {7}, {9}, {5};
  add.u32 step, step, 1; setp.lt.u32 p, step, {13}; @p bra again;
  wmma.store.d.sync.aligned.col.{3}.{4} [z], {5};
  ret;
}}
)",
              8 * word_bytes, tile.side * tile.depth * kTileSteps * bytes, tile.side * tile.side * word_bytes,
              text("m{0}n{0}k{1}", tile.side, tile.depth), tile.sums,
              register_list('c', tile.side * tile.side / 32), tile.factors,
              register_list('a', tile.factor_registers), tile.side * tile.depth * bytes,
              register_list('b', tile.factor_registers), tile.depth * kTileSteps, tile.depth * bytes, types,
              kTileSteps);
}

void check_tiles(const TileShape& tile, Effort effort) {
  const testing::LoadedModule module(product_kernel(tile));
  // An odd number of warps leaves half of a 64-lane wave empty, which takes other code.
  for (unsigned warps = 2; warps <= (effort == Effort::kQuick ? 2 : 3); ++warps) {
    const Values left = small_integers(tile.side * tile.depth * kTileSteps, 1);
    const Values right = small_integers(left.size() * warps, 2);
    const Values wanted = matrix_product(left, right, tile.side);
    const char* result = upload(encode(Values(wanted.size()), tile.sums));
    const auto address = [](const char* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); };
    module.launch("product", {{1, 1, 1}, {32 * warps, 1, 1}},
                  {address(upload(encode(left, tile.factors))), address(upload(encode(right, tile.factors))),
                   address(result)});
    expect_equal(text("{} warps", warps), download_values(result, wanted.size(), tile.sums), wanted);
  }
}

}  // namespace

void add_matrix_checks(Checks& checks) {
  for (const TileShape& tile : kTileShapes)
    checks.push_back({text("matrices/{}", tile.factors), std::bind_front(check_tiles, tile)});
}

}  // namespace transom::selftest
