// Used by the generated fallbacks alone.
#pragma once

// Logs the name once, and returns the library's "not supported" status.
extern "C" int transom_not_supported(const char* function);

// Weak, so that an implementation replaces it, and the symbol table tells the two apart. In assembly, since
// a library has up to a thousand.
// clang-format off
#define TRANSOM_FALLBACK(name)                                      \
  asm(".pushsection .text\n"                                        \
      ".weak " #name "\n"                                           \
      ".type " #name ", @function\n"                                \
      #name ": lea 1f(%rip), %rdi; jmp transom_not_supported\n"     \
      ".section .rodata\n"                                          \
      "1: .asciz \"" #name "\"\n"                                   \
      ".popsection");
// clang-format on
