// How the loader hook reads a library's file name. `transom check` must agree with it. Nothing here allocates
// or throws.
#pragma once
#include <algorithm>
#include <array>
#include <string_view>

namespace transom::loader {

inline std::string_view before(std::string_view whole, size_t end) {
  whole.remove_suffix(whole.size() - std::min(end, whole.size()));
  return whole;
}

inline std::string_view after(std::string_view whole, size_t start) {
  whole.remove_prefix(std::min(start, whole.size()));
  return whole;
}

inline std::string_view file_name(std::string_view path) { return after(path, path.rfind('/') + 1); }

// With its final slash.
inline std::string_view folder_of(std::string_view path) { return before(path, path.rfind('/') + 1); }

// Cuts the text to fit. Only the first part may lie in the result, at its start.
template <size_t kSize>
char* join(std::array<char, kSize>& result, std::initializer_list<std::string_view> parts) {
  char* end = result.data();
  for (const std::string_view part : parts)
    end = std::copy_n(part.begin(), std::min<size_t>(part.size(), &result.back() - end), end);
  *end = '\0';
  return result.data();
}

struct Soname {
  std::string_view stem;
  std::string_view ending;
};

// Drops the minor versions, and the hash that wheels add: libcublas-0a1b2c3d.so.12.4.5 is libcublas.so.12.
inline Soname soname_parts(std::string_view file) {
  constexpr size_t kHashLength = 9;
  const size_t suffix = file.find(".so");
  std::string_view stem = before(file, suffix);
  const size_t dash = stem.find_last_not_of("0123456789abcdef");
  if (dash != std::string_view::npos && stem[dash] == '-' && stem.size() - dash == kHashLength)
    stem = before(stem, dash);
  const std::string_view versions = after(file, suffix);
  const std::string_view major = before(versions, versions.find('.', sizeof ".so"));
  // Two of CUDA 11's sonames have a minor version: that of the first release with their ABI.
  if (major == ".so.11" && stem == "libcudart") return {stem, ".so.11.0"};
  if (major == ".so.11" && stem == "libnvrtc" && after(versions, major.size()) >= ".2")
    return {stem, ".so.11.2"};
  return {stem, major};
}

}  // namespace transom::loader
