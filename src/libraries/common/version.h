// The bodies of the functions that give a library's version.
#pragma once
#include <library_types.h>

#include "libraries/common/status.h"

namespace transom::maths {

template <int (*kVersion)()>
void get_version(int* value) {
  out(value).set(kVersion());
}

template <int (*kVersion)()>
void get_version_of(const void* /*handle_or_null*/, int* value) {
  get_version<kVersion>(value);
}

// A version is the major number times kMajorUnit, plus the minor number times 100, plus the patch level.
template <int (*kVersion)(), int kMajorUnit = 1000>
void get_property(libraryPropertyType property, int* value) {
  require(property >= MAJOR_VERSION && property <= PATCH_LEVEL, "the property is unknown");
  const int parts[] = {kVersion() / kMajorUnit, kVersion() % kMajorUnit / 100, kVersion() % 100};
  out(value).set(parts[property]);
}

}  // namespace transom::maths
