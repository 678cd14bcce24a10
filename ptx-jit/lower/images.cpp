#include "ptx-jit/lower/images.h"

#include "ptx-jit/lower/device_library.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

using abi::Texture;

Expr image_handle(Context& c, const ptx::Operand& named) {
  const ptx::Variable* variable = named.variable();
  if (variable == nullptr) return c.read(named, ptx::kU64);
  if (variable->type.kind != ptx::Type::Kind::kOpaque) c.invalid(named, "must be a texture or a surface");
  if (variable->space == Space::kGlobal) return c.address_of(named);
  if (!c.is_kernel_parameter(*variable)) c.invalid(named, "must be .global, or a kernel's parameter");
  return c.wrap(
      c.builder().CreateLoad(c.builder().getInt64Ty(), c.offset(c.arguments(), c.address_of(named))));
}

}  // namespace

Image::Image(Context& c, size_t operand_index) : c_(c), operand_(c.operand(operand_index)) {
  const bool has_brackets = operand_.kind == OperandKind::kAddress;
  if (has_brackets && operand_.parts.size() > 2) c.unsupported("a sampler apart from its texture");
  handle_ = image_handle(c, has_brackets ? operand_.parts[0] : operand_);
  for (const std::string_view geometry : {"1d", "2d", "3d", "cube"}) {
    const bool is_layered = c.has(text("a{}", geometry));
    if (is_layered || c.has(geometry)) std::tie(geometry_, is_layered_) = std::pair(geometry, is_layered);
  }
}

Expr Image::field(size_t offset, unsigned bits) const {
  llvm::IRBuilderBase& builder = c_.builder();
  llvm::Value* start =
      builder.CreateIntToPtr(handle_.ir(), builder.getPtrTy(llvm::AMDGPUAS::CONSTANT_ADDRESS));
  return c_.wrap(builder.CreateLoad(builder.getIntNTy(bits), c_.offset(start, offset)));
}

Expr Image::has(Texture::Flag flag) const { return (field(offsetof(Texture, flags)) & uint32_t{flag}) != 0; }

// Any geometry may be padded to four parts.
llvm::ArrayRef<ptx::Operand> Image::parts_of(const ptx::Operand& vector, size_t needed) const {
  const auto parts =
      vector.kind == OperandKind::kVector ? llvm::ArrayRef(vector.parts) : llvm::ArrayRef(vector);
  if (parts.size() < needed || parts.size() > 4)
    c_.invalid(vector, text("must be a vector of {} to 4", needed));
  return parts;
}

llvm::ArrayRef<ptx::Operand> Image::place() const {
  if (operand_.kind != OperandKind::kAddress || operand_.parts.size() != 2) {
    c_.invalid(operand_, "must be a handle and coordinates, in brackets");
  }
  return parts_of(operand_.parts[1], axes() + is_layered_);
}

llvm::SmallVector<Expr> Image::read_axes(llvm::ArrayRef<ptx::Operand> parts, ptx::Type type) const {
  llvm::SmallVector<Expr> values;
  for (const ptx::Operand& part : parts.take_front(axes())) values.push_back(c_.read(part, type));
  const Expr zero = values[0].like(0);
  values.resize(3, zero);
  return values;
}

llvm::SmallVector<Expr> Image::coordinates(ptx::Type type) const {
  return read_axes(place().drop_front(is_layered_), type);
}

Expr Image::layer() const { return is_layered_ ? c_.read(place()[0], ptx::kU32) : c_.u32(0); }

llvm::SmallVector<Expr> Image::along_axes(size_t operand_index, ptx::Type type) const {
  return read_axes(parts_of(c_.operand(operand_index), axes()), type);
}

Expr Image::call(const std::string& name, llvm::Type* result, llvm::ArrayRef<Expr> arguments) const {
  llvm::SmallVector<Expr> all{handle_};
  all.append(arguments.begin(), arguments.end());
  return call_library(c_, text("transom.texture.{}", name).c_str(), result, all);
}

llvm::Type* Image::texel_type() const { return llvm::FixedVectorType::get(c_.builder().getInt32Ty(), 4); }

void lower_image_query(Context& c) {
  constexpr size_t kModes = offsetof(Texture, address_modes);
  constexpr std::pair<std::string_view, size_t> kFields[] = {
      {"width", offsetof(Texture, width)},
      {"height", offsetof(Texture, height)},
      {"depth", offsetof(Texture, depth)},
      {"channel_data_type", offsetof(Texture, channel_data_type)},
      {"channel_order", offsetof(Texture, channel_order)},
      {"array_size", offsetof(Texture, array_size)},
      {"num_mipmap_levels", offsetof(Texture, levels)},
      {"addr_mode_0", kModes},
      {"addr_mode_1", kModes + 4},
      {"addr_mode_2", kModes + 8}};
  constexpr std::pair<std::string_view, Texture::Flag> kFlags[] = {
      {"normalized_coords", Texture::kNormalizedCoordinates},
      {"filter_mode", Texture::kLinear},
      {"memory_layout", Texture::kPitched}};
  const Image image(c, 1);
  Expr answer = c.u32(0);  // No texture has several samples, or a sampler that overrides its coordinates.
  for (const auto& [query, offset] : kFields) {
    if (c.has(query)) answer = image.field(offset);
  }
  for (const auto& [query, flag] : kFlags) {
    if (c.has(query)) answer = image.has(flag).resize(32);
  }
  if (c.has("num_mipmap_levels")) answer = select(image.has(Texture::kMipmapped), answer, 0);
  if (c.has("depth")) answer = select(image.has(Texture::kVolume), answer, 1);
  if (c.has("level")) answer = maximum(answer >> minimum(c.source(2), 31), 1);
  c.result(answer);
}

}  // namespace transom::jit::lower
