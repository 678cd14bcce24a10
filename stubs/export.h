// Used by the generated exports alone.
#pragma once
#include "stubs/entry_point.h"
#include "support/recording.h"

namespace transom::stubs {

extern const EntryPoint kEntryPoints[];

template <int kIndex, auto kBody>
struct Entry;

template <int kIndex, class... Arguments, void (*kBody)(Arguments...)>
struct Entry<kIndex, kBody> {
  static int call(Arguments... arguments) {
    const recording::Span span(recording::Kind::kCall, kEntryPoints[kIndex].function);
    return guarded(kEntryPoints[kIndex].function, [&] {
      enter(kEntryPoints[kIndex]);
      kBody(arguments...);
    });
  }
};

template <int kIndex>
int not_supported() {
  return report_gap(kEntryPoints[kIndex]);
}

}  // namespace transom::stubs

#define TRANSOM_EXPORT(index, name)                       \
  TRANSOM_JUMP(name, "transom_export_targets+8*" #index); \
  [[gnu::visibility("default")]] void export_##index() asm(#name);
