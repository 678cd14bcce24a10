// Bounds-checked reading of untrusted bytes.
#pragma once
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace transom::image {

class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Malformed(std::string(what) + " runs past the end of its container");
  }
  return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, uint64_t offset, const char* what) {
  T value;
  slice(bytes, offset, sizeof value, what).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace transom::image
