// The declarations that both modules and function bodies contain.
#pragma once
#include <vector>

#include "ptx-jit/syntax/lexer.h"

namespace transom::jit::ptx {

bool at_variable(const Lexer& lexer);
// From the state space to the semicolon.
std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage);
// From the results, through the name and parameters, to the last directive.
void parse_signature(Lexer& lexer, Function& function);
// .pragma, .loc, .file and @@DWARF, none of which changes what a kernel computes.
bool skip_annotation(Lexer& lexer);

}  // namespace transom::jit::ptx
