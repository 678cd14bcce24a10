// %tid and the other registers that the launch or the hardware provides.
#pragma once
#include <string_view>
#include <vector>

#include "ptx-jit/ir/expr.h"
#include "ptx-jit/syntax/tree.h"

namespace transom::jit::lower {

class Context;

// Whether PTX has it, supported or not.
bool is_special_register(std::string_view name);
std::vector<std::string_view> supported_special_registers();
Expr read_special_register(Context& c, const ptx::Operand& operand);

// Axes are 0 for x, 1 for y and 2 for z.
Expr thread_index(Context& c, int axis);
Expr block_size(Context& c, int axis);
Expr block_index(Context& c, int axis);
Expr flat_thread_index(Context& c);
// A wave of 64 lanes carries two warps, so these two differ there.
Expr lane_in_wave(Context& c);
Expr lane_in_warp(Context& c);

}  // namespace transom::jit::lower
