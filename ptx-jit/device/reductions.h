// Atomic reductions whose type and operation are known only at run time, as in a tensor copy.
#pragma once
#include "transom/tensor_abi.h"

namespace transom::device {

// Whether PTX defines the operation for such elements.
bool can_reduce(abi::ElementType type, abi::Reduction operation);

// `value` holds the operand in its low bits.
void reduce_element(char* target, abi::U64 value, abi::ElementType type, abi::Reduction operation);

}  // namespace transom::device
