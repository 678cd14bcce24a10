// The few functions of the C library that the compiler and std::string_view call.
#include <cstddef>

extern "C" {

void* memmove(void* to, const void* from, size_t size) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  for (size_t done = 0; done < size; ++done) {
    const size_t at = target < source ? done : size - 1 - done;
    target[at] = source[at];
  }
  return to;
}

void* memcpy(void* to, const void* from, size_t size) { return memmove(to, from, size); }

void* memset(void* to, int value, size_t size) {
  for (size_t at = 0; at < size; ++at) static_cast<char*>(to)[at] = static_cast<char>(value);
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  for (size_t at = 0; at < size; ++at) {
    if (const int difference =
            static_cast<const unsigned char*>(left)[at] - static_cast<const unsigned char*>(right)[at])
      return difference;
  }
  return 0;
}

const void* memchr(const void* bytes, int value, size_t size) {
  for (const auto* at = static_cast<const char*>(bytes); size != 0; ++at, --size) {
    if (*at == static_cast<char>(value)) return at;
  }
  return nullptr;
}

size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}
}
