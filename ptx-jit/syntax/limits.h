// Bounds on PTX input, far above what compilers write. docs/translator.md lists them.
#pragma once
#include <cstdint>

namespace transom::jit::ptx {

inline constexpr unsigned kMaxNesting = 256;           // Of scopes, operands, expressions and dimensions.
inline constexpr uint64_t kMaxDeclarations = 1 << 20;  // In a module, and in each function.
inline constexpr uint64_t kMaxRegisters = 1 << 28;     // In a function; only those in use cost anything.
inline constexpr uint64_t kMaxOperands = 1 << 23;      // In a function.
inline constexpr uint64_t kMaxVariableBytes = 1ULL << 40;
inline constexpr uint64_t kMaxInitialisedBytes = 1 << 29;  // In a module.
inline constexpr uint64_t kMaxParameterBytes = 32764;      // As in CUDA.

}  // namespace transom::jit::ptx
