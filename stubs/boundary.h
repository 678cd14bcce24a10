// Where exceptions stop, in every library: a function of CUDA's returns an int-sized code, and 0 for success.
#pragma once
#include "support/api_error.h"

namespace transom::stubs {

// Each library defines these: its own code for a failure, and who hears of it.
int code_of(const ApiError& error);
void note_failure(int code, const char* line);

// These tell the user the cause, and return the library's code.
int report_failure(const char* function, const ApiError& error);
int report_exception(const char* function);

template <class Body>
int guarded(const char* function, const Body& body) {
  try {
    body();
    return 0;
  } catch (...) {
    return report_exception(function);
  }
}

}  // namespace transom::stubs

// C++ cannot give a template's instance a C name, so an exported name is a jump through the pointer at
// `target`.
// clang-format off
#define TRANSOM_JUMP(name, target)              \
  asm(".pushsection .text\n"                    \
      ".globl " #name "\n"                      \
      ".type " #name ", @function\n"            \
      #name ": jmp *" target "(%rip)\n"         \
      ".size " #name ", . - " #name "\n"        \
      ".popsection")
// clang-format on
