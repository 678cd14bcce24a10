// Used by the generated exports alone.
#pragma once
#include "stubs/entry_point.h"
#include "support/recording.h"

namespace transom::stubs {

extern const EntryPoint kEntryPoints[];

template <int kIndex, auto kBody>
struct Entry;

// Exceptions stop here. Both APIs return an int-sized code, and 0 for success.
template <int kIndex, class... Arguments, void (*kBody)(Arguments...)>
struct Entry<kIndex, kBody> {
  static int call(Arguments... arguments) {
    const recording::Span span(recording::Kind::kCall, kEntryPoints[kIndex].function);
    try {
      enter(kEntryPoints[kIndex]);
      kBody(arguments...);
      return 0;
    } catch (...) {
      return report_exception(kEntryPoints[kIndex]);
    }
  }
};

template <int kIndex>
int not_supported() {
  return report_gap(kEntryPoints[kIndex]);
}

}  // namespace transom::stubs

// C++ cannot give a template's instance a C name, so each exported name is a jump to one.
// clang-format off
#define TRANSOM_EXPORT(index, name)                             \
  asm(".pushsection .text\n"                                    \
      ".globl " #name "\n"                                      \
      ".type " #name ", @function\n"                            \
      #name ": jmp *transom_export_targets+8*" #index "(%rip)\n" \
      ".size " #name ", . - " #name "\n"                        \
      ".popsection");                                           \
  [[gnu::visibility("default")]] void export_##index() asm(#name);
// clang-format on
