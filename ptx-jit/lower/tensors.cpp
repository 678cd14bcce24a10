// Copies through tensor maps, which are calls of ../device/tensor_copies.cpp, and changes to the maps.
#include <cstddef>

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/lower/async.h"
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/device_library.h"
#include "ptx-jit/lower/ordering.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

using abi::kMaxTensorRank;
using abi::TensorMap;
using abi::TensorMode;

unsigned tensor_rank(const Context& c) {
  unsigned rank = 1;
  while (!c.has(text("{}d", rank))) ++rank;
  return rank;
}

TensorMode tensor_mode(const Context& c) {
  if (c.has("im2col") || c.has("im2col_no_offs")) return TensorMode::kIm2col;
  if (c.has("im2col::w")) return TensorMode::kIm2colWide;
  return c.has("tile::gather4") ? TensorMode::kGather4 : TensorMode::kTiled;
}

size_t offset_count(const Context& c) {
  return c.has("im2col") ? tensor_rank(c) - 2 : c.has("im2col::w") ? 2 : 0;
}

// The arguments that loads and stores share. Operand `tensor` is `[map, {coordinates}]`.
llvm::SmallVector<Expr> copy_arguments(Context& c, size_t tensor, size_t shared) {
  const ptx::Operand& written = c.operand(tensor);
  const size_t count = c.has("tile::gather4") ? 5 : tensor_rank(c);
  if (written.kind != OperandKind::kAddress || written.parts.size() != 2 ||
      written.parts[1].kind != OperandKind::kVector || written.parts[1].parts.size() != count) {
    c.invalid(written, text("must be a tensor map and a vector of {}", count));
  }
  Expr map = c.read(written.parts[0], ptx::kU64);
  if (const ptx::Variable* variable = written.parts[0].variable()) map = c.to_generic(variable->space, map);

  llvm::SmallVector<Expr> start;
  for (const ptx::Operand& coordinate : written.parts[1].parts)
    start.push_back(c.read(coordinate, ptx::kU32));
  start.resize(kMaxTensorRank, c.u32(0));
  if (offset_count(c) != 0) {
    for (const Expr& offset : c.sources(3, ptx::bits_type(16), offset_count(c)))
      start.push_back(offset.resize(32));
  }
  start.resize(8, c.u32(0));

  const auto integer = [&](llvm::Value* pointer) {
    return c.wrap(c.builder().CreatePtrToInt(pointer, c.builder().getInt32Ty()));
  };
  const Expr offset =
      integer(c.address(shared, Space::kShared)) - integer(c.pointer(Space::kShared, c.u32(0)));
  return {generic_pointer(c, map),
          generic_pointer(c, c.to_generic(Space::kShared, c.u32(0))),
          offset,
          c.u32(tensor_rank(c)),
          c.u32(static_cast<uint32_t>(tensor_mode(c))),
          make_vector(start)};
}

// NVIDIA's GPUs too end the kernel if the map does not suit the instruction.
Expr call_copy(Context& c, const char* name, llvm::ArrayRef<Expr> arguments) {
  const Expr bytes = call_library(c, name, c.builder().getInt32Ty(), arguments);
  c.when(bytes == 0, [&] { lower_trap(c); });
  return bytes;
}

void lower_tensor_load(Context& c) {
  const llvm::SmallVector<Expr> arguments = copy_arguments(c, 1, 0);
  for_destination_block(c, offset_count(c) != 0 ? 4 : 3, [&] {
    complete_bytes(c, c.address(2, Space::kShared), call_copy(c, "transom.load_tensor", arguments));
  });
}

void lower_tensor_store(Context& c) {
  llvm::SmallVector<Expr> arguments = copy_arguments(c, 0, 1);
  arguments.push_back(c.u32(static_cast<uint32_t>(reduction_of(c))));
  if (c.has("reduce")) c.kernel().keep_subnormals();
  call_copy(c, "transom.store_tensor", arguments);
}

struct MapField {
  std::string_view name;
  size_t offset;
  unsigned bytes;
  unsigned count = 1;
  bool is_less_one = false;
  unsigned choices = 0;  // If the value must be a constant below this.
};

constexpr MapField kMapFields[] = {
    {"global_address", offsetof(TensorMap, address), 8},
    {"rank", offsetof(TensorMap, rank_less_one), 1},
    {"box_dim", offsetof(TensorMap, box_less_one), 2, kMaxTensorRank, true},
    {"global_dim", offsetof(TensorMap, sizes_less_one), 4, kMaxTensorRank, true},
    {"global_stride", offsetof(TensorMap, strides), 8, kMaxTensorRank - 1},
    {"element_stride", offsetof(TensorMap, steps_less_one), 1, kMaxTensorRank, true},
    {.name = "elemtype", .offset = offsetof(TensorMap, type), .bytes = 1, .choices = 16},
    {.name = "interleave_layout", .offset = offsetof(TensorMap, interleave), .bytes = 1, .choices = 3},
    {.name = "swizzle_mode", .offset = offsetof(TensorMap, swizzle), .bytes = 1, .choices = 4},
    {.name = "swizzle_atomicity", .offset = offsetof(TensorMap, swizzle_atom), .bytes = 1, .choices = 4},
    {.name = "fill_mode", .offset = offsetof(TensorMap, fills_with_nan), .bytes = 1, .choices = 2},
};

void lower_replace(Context& c) {
  const MapField& field = *llvm::find_if(kMapFields, [&](const MapField& each) { return c.has(each.name); });
  const auto constant_below = [&](unsigned limit) {
    if (c.immediate(1) >= limit) c.invalid(c.operand(1), text("must be less than {}", limit));
    return c.immediate(1);
  };
  const uint64_t index = field.count > 1 ? constant_below(field.count) : 0;
  const Expr value =
      field.choices != 0 ? c.u32(constant_below(field.choices)) : c.source(c.operand_count() - 1);
  c.builder().CreateStore((field.is_less_one ? value - 1 : value).resize(8 * field.bytes).ir(),
                          c.offset(c.address(0), field.offset + index * field.bytes));
}

// Copies read a map with ordinary loads, so ordinary fences order them.
void lower_map_fence(Context& c) {
  emit_fence(c, ordering_of(c, {llvm::AtomicOrdering::Release, Scope::kBlock}));
}

// Every lane copies the whole map, so that each one's fence releases all of it.
void lower_map_copy(Context& c) {
  if (c.immediate(2) != abi::kTensorMapBytes) c.invalid(c.operand(2), "must be 128");
  emit_collective(c.builder(), Collective::kWarpBarrier, {c.u32(kAllLanes)});
  copy_in_steps(c, c.address(0, Space::kGlobal), c.address(1, Space::kShared), c.u32(abi::kTensorMapBytes),
                16);
  lower_map_fence(c);
}

constexpr std::string_view kTensorStore = "[tensor], [from]{, policy}";

constexpr Form kTensorForms[] = {
    {"cp async bulk tensor $rank shared::cta|shared::cluster global {tile} $bytes {multicast::cluster} "
     "{L2::cache_hint}",
     "[to], [tensor], [mbarrier]{, blocks}{, policy}", lower_tensor_load},
    {"cp async bulk tensor 2d shared::cta|shared::cluster global tile::gather4 $bytes {multicast::cluster} "
     "{L2::cache_hint}",
     "[to], [tensor], [mbarrier]{, blocks}{, policy}", lower_tensor_load},
    {"cp async bulk tensor 3d|4d|5d shared::cta|shared::cluster global im2col|im2col::w $bytes "
     "{multicast::cluster} {L2::cache_hint}",
     "[to], [tensor], [mbarrier], offsets{, blocks}{, policy}", lower_tensor_load},
    {"cp async bulk tensor $rank global shared::cta {tile|im2col_no_offs} bulk_group {L2::cache_hint}",
     kTensorStore, lower_tensor_store},
    {"cp reduce async bulk tensor $rank global shared::cta $reduction {tile|im2col_no_offs} bulk_group "
     "{L2::cache_hint}",
     kTensorStore, lower_tensor_store},
    {"cp async bulk prefetch tensor $rank L2 global {tile|tile::gather4|im2col|im2col::w} {L2::cache_hint}",
     "[tensor]{, offsets}{, policy}", lower_nothing},
    {"prefetch {const|param} tensormap", "[a]", lower_nothing},
    {"tensormap replace tile global_address {global|shared::cta} b1024 b64", "[a], value", lower_replace},
    {"tensormap replace tile global_stride {global|shared::cta} b1024 b64", "[a], n, value", lower_replace},
    {"tensormap replace tile box_dim|global_dim|element_stride {global|shared::cta} b1024 b32",
     "[a], n, value", lower_replace},
    {"tensormap replace tile rank|elemtype|interleave_layout|swizzle_mode|swizzle_atomicity|fill_mode "
     "{global|shared::cta} b1024 b32",
     "[a], value", lower_replace},
    {"tensormap cp_fenceproxy global shared::cta tensormap::generic release $scope sync aligned",
     "[to], [from], size", lower_map_copy},
    {"fence proxy tensormap::generic release $scope", "", lower_map_fence},
    {"fence proxy tensormap::generic acquire $scope", "[a], size", lower_map_fence},
};

}  // namespace

Forms tensor_forms() { return kTensorForms; }

}  // namespace transom::jit::lower
