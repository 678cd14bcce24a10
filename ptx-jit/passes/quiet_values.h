#pragma once
#include <llvm/CodeGen/MachineRegisterInfo.h>

namespace transom::jit::passes {

// Whether a float, in machine code of SSA form, is surely no signalling NaN, nor a subnormal that the mode
// would flush. That holds of any result of arithmetic, also through shuffles and round a loop.
bool is_quiet(const llvm::MachineOperand& value, const llvm::MachineRegisterInfo& registers);

}  // namespace transom::jit::passes
