// Texture instructions gather their operands for ../device/textures.cpp, which does the sampling.
#include "ptx-jit/lower/images.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

Expr as_four(llvm::SmallVector<Expr> three) {
  three.push_back(three[0].like(0));
  return make_vector(three);
}

// The optional operands start at `index`. A depth to compare with is a lone float, and offsets are integers.
llvm::SmallVector<Expr> texel_offsets(Context& c, const Image& image, size_t index) {
  if (c.operand_count() < index) c.operand(index - 1);
  if (c.operand_count() == index) return {c.u32(0), c.u32(0), c.u32(0)};
  if (c.operand_count() > index + 1 || c.operand(index).kind != OperandKind::kVector) {
    c.unsupported("comparing with a depth texture");
  }
  if (image.geometry() == "cube") c.invalid(c.operand(index), "cannot offset a cubemap");
  return image.along_axes(index, ptx::kS32);
}

// A texture's format decides what the bits are, whatever type the instruction names; only halves convert.
void write_texel(Context& c, const Expr& texel) {
  llvm::SmallVector<Expr> values;
  for (unsigned channel = 0; channel < 4; ++channel) {
    values.push_back(c.type().element() == ptx::kF16 ? texel.lane(channel).as_float().to_float(16)
                                                     : texel.lane(channel));
  }
  if (c.type().lanes == 2)
    values = {make_vector({values[0], values[1]}), make_vector({values[2], values[3]})};
  const ptx::Operand& written = c.operand(0);
  const bool asks_residency = written.kind == OperandKind::kPair;
  const ptx::Operand& vector = asks_residency ? written.parts[0] : written;
  if (vector.kind != OperandKind::kVector || vector.parts.size() != values.size()) {
    c.invalid(vector, text("must be a vector of {}", values.size()));
  }
  for (const auto [part, value] : llvm::zip(vector.parts, values)) c.write(part, value);
  if (asks_residency) c.write(written.parts[1], c.truth(true));  // No array is sparse.
}

void lower_texel_fetch(Context& c) {
  const Image image(c, 1);
  const auto at = image.coordinates(ptx::kS32);
  const auto offsets = texel_offsets(c, image, c.has("level") ? 3 : 2);
  write_texel(c, image.call("fetch", image.texel_type(),
                            {at[0] + offsets[0], at[1] + offsets[1],
                             image.is_layered() ? image.layer() : at[2] + offsets[2],
                             c.has("level") ? c.source(2, ptx::kS32) : c.u32(0)}));
}

void lower_sample(Context& c) {
  const Image image(c, 1);
  const Expr point = as_four(image.coordinates(ptx::kF32));
  const Expr offsets = as_four(texel_offsets(c, image, c.has("grad") ? 4 : c.has("level") ? 3 : 2));
  llvm::SmallVector<Expr> arguments{point, image.layer(), offsets};
  if (c.has("level")) arguments.push_back(c.source(2, ptx::kF32));
  if (c.has("grad")) {
    arguments.push_back(image.call(
        text("detail.{}", image.geometry()), c.builder().getFloatTy(),
        {point, as_four(image.along_axes(2, ptx::kF32)), as_four(image.along_axes(3, ptx::kF32))}));
  }
  if (c.is("tld4")) arguments.push_back(c.u32(c.has("r") ? 0 : c.has("g") ? 1 : c.has("b") ? 2 : 3));
  const char* job = c.is("tld4") ? "gather" : c.has("level") || c.has("grad") ? "level" : "base";
  write_texel(c, image.call(text("{}.{}", job, image.geometry()), image.texel_type(), arguments));
}

void lower_opaque_type_test(Context& c) {
  using enum abi::TextureKind;
  const abi::TextureKind kind = c.has("texref") ? kTexture : c.has("surfref") ? kSurface : kSampler;
  c.result(Image(c, 1).field(offsetof(abi::Texture, kind)) == static_cast<uint32_t>(kind));
}

constexpr Form kTextureForms[] = {
    {"tex {base} 1d|2d|3d|a1d|a2d v4 u32|s32|f16|f32 s32", "d, [a]{, e}{, f}", lower_texel_fetch},
    {"tex {base} 1d|2d|3d|a1d|a2d v2 f16x2 s32", "d, [a]{, e}{, f}", lower_texel_fetch},
    {"tex level 1d|2d|3d|a1d|a2d v4 u32|s32|f16|f32 s32", "d, [a], lod{, e}{, f}", lower_texel_fetch},
    {"tex level 1d|2d|3d|a1d|a2d v2 f16x2 s32", "d, [a], lod{, e}{, f}", lower_texel_fetch},
    {"tex {base} $geom v4 u32|s32|f16|f32 f32", "d, [a]{, e}{, f}", lower_sample},
    {"tex {base} $geom v2 f16x2 f32", "d, [a]{, e}{, f}", lower_sample},
    {"tex level $geom v4 u32|s32|f16|f32 f32", "d, [a], lod{, e}{, f}", lower_sample},
    {"tex level $geom v2 f16x2 f32", "d, [a], lod{, e}{, f}", lower_sample},
    {"tex grad $geom v4 u32|s32|f16|f32 f32", "d, [a], dPdx, dPdy{, e}{, f}", lower_sample},
    {"tex grad $geom v2 f16x2 f32", "d, [a], dPdx, dPdy{, e}{, f}", lower_sample},
    {"tld4 r|g|b|a 2d|a2d|cube|acube v4 u32|s32|f32 f32", "d, [a]{, e}{, f}", lower_sample},
    {"txq width|height|depth|channel_data_type|channel_order|array_size|num_mipmap_levels|num_samples b32",
     "d, [a]", lower_image_query},
    {"txq normalized_coords|force_unnormalized_coords|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2 b32",
     "d, [a]", lower_image_query},
    {"txq level width|height|depth b32", "d, [a], lod", lower_image_query},
    {"istypep texref|samplerref|surfref", "p, a", lower_opaque_type_test},
};

}  // namespace

Forms texture_forms() { return kTextureForms; }

}  // namespace transom::jit::lower
