// What the instructions for textures and for surfaces share. Their descriptor is in transom/texture_abi.h.
#pragma once
#include <cstddef>

#include "ptx-jit/lower/context.h"
#include "transom/texture_abi.h"

namespace transom::jit::lower {

class Image {
 public:
  // The operand is `[a]`, `[a, coordinates]`, or `a` alone.
  Image(Context& c, size_t operand_index);

  const Expr& handle() const { return handle_; }
  Expr field(size_t offset, unsigned bits = 32) const;
  Expr has(abi::Texture::Flag flag) const;

  // As the instruction's geometry names them: "2d" for .2d and .a2d.
  std::string_view geometry() const { return geometry_; }
  unsigned axes() const { return geometry_ == "cube" ? 3 : geometry_[0] - '0'; }
  bool is_layered() const { return is_layered_; }
  // Three of them, with zero for the axes that the geometry lacks.
  llvm::SmallVector<Expr> coordinates(ptx::Type type) const;
  Expr layer() const;
  // The same for offsets and gradients.
  llvm::SmallVector<Expr> along_axes(size_t operand_index, ptx::Type type) const;

  // Calls a function of ../device/textures.cpp, with the handle as its first argument.
  Expr call(const std::string& name, llvm::Type* result, llvm::ArrayRef<Expr> arguments) const;
  llvm::Type* texel_type() const;

 private:
  llvm::ArrayRef<ptx::Operand> parts_of(const ptx::Operand& vector, size_t needed) const;
  llvm::ArrayRef<ptx::Operand> place() const;
  llvm::SmallVector<Expr> read_axes(llvm::ArrayRef<ptx::Operand> parts, ptx::Type type) const;

  Context& c_;
  const ptx::Operand& operand_;
  Expr handle_;
  std::string_view geometry_;
  bool is_layered_ = false;
};

// For txq and suq.
void lower_image_query(Context& c);

Forms texture_forms();
Forms surface_forms();

}  // namespace transom::jit::lower
