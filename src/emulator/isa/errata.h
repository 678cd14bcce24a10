// Single instructions that hardware is reported to get wrong, although AMD's manuals allow them.
#pragma once
#include "emulator/isa/syntax.h"

namespace transom::emulator {

// Says what is wrong with it, if anything.
std::optional<std::string> erratum_of(const Syntax& syntax);

}  // namespace transom::emulator
