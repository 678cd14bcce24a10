// Some of NVIDIA's sequences rest on tables that only its library has. Programs usually bring that library
// along, and its host functions need no GPU, so we ask it.
#pragma once
#include <curand.h>

#include <cstddef>

namespace transom::curand {

// Null if NVIDIA's cuRAND is not to be found.
void* find_original(const char* name);

#define TRANSOM_ORIGINAL_CURAND(name) \
  reinterpret_cast<decltype(&::curand##name)>(transom::curand::find_original("curand" #name))

// Throws any status but success.
void check_original(curandStatus_t status);

// One of NVIDIA's host generators.
class OriginalGenerator {
 public:
  explicit OriginalGenerator(curandRngType_t type);
  OriginalGenerator(const OriginalGenerator&) = delete;
  OriginalGenerator& operator=(const OriginalGenerator&) = delete;
  ~OriginalGenerator();

  curandGenerator_t handle() const { return handle_; }

 private:
  curandGenerator_t handle_ = nullptr;
};

}  // namespace transom::curand
