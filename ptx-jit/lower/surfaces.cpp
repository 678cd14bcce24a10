// A surface is rows of bytes in global memory, so these are plain accesses behind a check of the bounds.
#include "ptx-jit/lower/calls.h"
#include "ptx-jit/lower/images.h"
#include "ptx-jit/lower/ordering.h"

namespace transom::jit::lower {
namespace {

using abi::Texture;

struct SurfacePlace {
  llvm::Value* pointer;
  Expr is_inside;
};

// An access has 2 to the power `shift` of bytes. Traps where the instruction says so.
SurfacePlace locate_in_surface(Context& c, const Image& surface, const Expr& shift) {
  auto at = surface.coordinates(ptx::kS32);
  if (!c.has("p")) at[0] = at[0] >> shift;
  if (surface.is_layered()) at[2] = surface.layer();
  const Expr row_bytes = surface.field(offsetof(Texture, width))
                         << surface.field(offsetof(Texture, texel_shift));
  const Expr height = surface.field(offsetof(Texture, height));
  const Expr sizes[] = {row_bytes >> shift, height, surface.field(offsetof(Texture, depth))};
  Expr is_inside = c.truth(true);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (axis >= surface.axes() && (axis != 2 || !surface.is_layered())) continue;
    if (c.has("clamp")) at[axis] = minimum(maximum(at[axis], 0), sizes[axis] - 1);
    at[axis] = at[axis].as_unsigned();
    is_inside = is_inside & (at[axis] < sizes[axis]);
  }
  if (!c.has("clamp") && !c.has("zero")) c.when(~is_inside, [&] { lower_trap(c); });
  const Expr row = (at[2].as_unsigned() * height + at[1]).resize(64);
  const Expr offset = row * surface.field(offsetof(Texture, pitch)).resize(64) + (at[0] << shift).resize(64);
  return {c.offset(c.pointer(Space::kGlobal, surface.field(offsetof(Texture, address), 64)), offset),
          is_inside};
}

SurfacePlace locate_in_surface(Context& c, const Image& surface) {
  return locate_in_surface(c, surface,
                           c.u32(std::countr_zero(c.type().bytes() * c.operation().vector_length)));
}

// Rows have no gaps between them, so an access that is wider than a texel may be unaligned.
const llvm::Align kSurfaceAlignment(1);

bool bypasses_cache(const Context& c) { return c.has("cg") || c.has("cv") || c.has("wt"); }

void lower_surface_load(Context& c) {
  const SurfacePlace place = locate_in_surface(c, Image(c, 1));
  const unsigned length = c.operation().vector_length;
  llvm::Type* type = c.llvm_type(c.type());
  if (length > 1) type = llvm::FixedVectorType::get(type, length);
  const Expr loaded = c.choose(
      place.is_inside,
      [&] {
        return c.wrap(
            c.builder().CreateAlignedLoad(type, place.pointer, kSurfaceAlignment, bypasses_cache(c)));
      },
      c.wrap(llvm::Constant::getNullValue(type)));
  llvm::SmallVector<Expr> elements;
  for (unsigned index = 0; index < length; ++index) elements.push_back(loaded.lane(index));
  c.results(elements);
}

void lower_surface_store(Context& c) {
  const SurfacePlace place = locate_in_surface(c, Image(c, 0));
  const Expr value = make_vector(c.sources(1, c.type(), c.operation().vector_length));
  c.when(place.is_inside, [&] {
    c.builder().CreateAlignedStore(value.ir(), place.pointer, kSurfaceAlignment, bypasses_cache(c));
  });
}

void lower_formatted_store(Context& c) {
  const Image surface(c, 0);
  const Expr shift = surface.field(offsetof(Texture, texel_shift));
  const SurfacePlace place = locate_in_surface(c, surface, shift);
  auto values = c.sources(1, c.type(), c.operation().vector_length);
  values.resize(4, c.u32(0));
  const Expr texel =
      surface.call("encode", surface.texel_type(), {make_vector(values)}).as(c.builder().getInt128Ty());
  for (unsigned size = 0; size <= 4; ++size) {
    c.when(place.is_inside & (shift == size), [&] {
      c.builder().CreateAlignedStore(texel.resize(8 << size).ir(), place.pointer, llvm::Align(1 << size));
    });
  }
}

void lower_surface_reduction(Context& c) {
  using Rmw = llvm::AtomicRMWInst;
  const Image surface(c, 0);
  const SurfacePlace place = locate_in_surface(c, surface);
  const Expr value = c.sources(1, c.type(), 1)[0];
  const auto reduce = [&](const Expr& condition, Rmw::BinOp operation) {
    c.when(place.is_inside & condition, [&] {
      emit_atomic(c, operation, place.pointer, value, {llvm::AtomicOrdering::Monotonic, Scope::kDevice});
    });
  };
  if (!c.has("min") && !c.has("max")) {
    return reduce(c.truth(true), c.has("add") ? Rmw::Add : c.has("and") ? Rmw::And : Rmw::Or);
  }
  const Expr is_signed = c.has("p") ? surface.has(Texture::kSigned) : c.truth(c.type().is_signed());
  reduce(is_signed, c.has("min") ? Rmw::Min : Rmw::Max);
  reduce(~is_signed, c.has("min") ? Rmw::UMin : Rmw::UMax);
}

constexpr Form kSurfaceForms[] = {
    {"suld b 1d|2d|3d|a1d|a2d {ca|cg|cs|cv} {v2|v4} b8|$bits {trap|clamp|zero}", "d, [a]",
     lower_surface_load},
    {"sust b 1d|2d|3d|a1d|a2d {wb|cg|cs|wt} {v2|v4} b8|$bits {trap|clamp|zero}", "[a], c",
     lower_surface_store},
    {"sust p 1d|2d|3d {v2|v4} b32 {trap|clamp|zero}", "[a], c", lower_formatted_store},
    {"sured b add|min|max 1d|2d|3d $words {trap|clamp|zero}", "[a], c", lower_surface_reduction},
    {"sured b and|or 1d|2d|3d b32 {trap|clamp|zero}", "[a], c", lower_surface_reduction},
    {"sured p add|min|max|and|or 1d|2d|3d b32 {trap|clamp|zero}", "[a], c", lower_surface_reduction},
    {"sured p min|max 1d|2d|3d b64 {trap|clamp|zero}", "[a], c", lower_surface_reduction},
    {"suq width|height|depth|channel_data_type|channel_order|array_size|memory_layout b32", "d, [a]",
     lower_image_query},
};

}  // namespace

Forms surface_forms() { return kSurfaceForms; }

}  // namespace transom::jit::lower
