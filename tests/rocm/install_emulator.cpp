// Preloaded into a program that uses HIP, this puts the GPUs of TRANSOM_EMULATE under its ROCr.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "transom/emulator.h"

namespace {

[[gnu::constructor]] void install() {
  const char* failure =
      transom_emulator_install(dlopen(std::getenv("TRANSOM_ROCR"), RTLD_NOW), std::getenv("TRANSOM_EMULATE"));
  if (failure == nullptr) return;
  std::fprintf(stderr, "%s\n", failure);
  std::exit(1);
}

}  // namespace
