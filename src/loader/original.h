// How a layer reaches the library of NVIDIA's that lies below it.
#pragma once
#include <dlfcn.h>

namespace transom::loader {

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(TRANSOM_ORIGINAL, RTLD_NOW), name));
}

}  // namespace transom::loader

#define ORIGINAL(function) transom::loader::original<decltype(function)>(#function)
#define LAYER_EXPORT extern "C" [[gnu::visibility("default")]]
