// The bodies of the functions that give a library's version.
#pragma once
#include <library_types.h>

#include <initializer_list>
#include <utility>

#include "libraries/common/status.h"

namespace transom::maths {

// The version that goes with this library's soname, from pairs of the two.
inline int version_for_soname(std::initializer_list<std::pair<int, int>> earlier, int latest) {
  for (const auto& [soversion, version] : earlier) {
    if (soversion == kSoversion) return version;
  }
  return latest;
}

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
