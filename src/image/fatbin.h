// Fatbins: the containers in which nvcc keeps one module's PTX and SASS for several targets.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace transom::image {

inline constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

enum class Compression { kNone, kLz4, kZstd };

// Bytes as they are stored, not yet decompressed.
struct Payload {
  struct Member {
    uint64_t offset, size;
  };

  std::string_view stored;
  Compression compression = Compression::kNone;
  uint64_t size = 0;             // Once decompressed.
  std::optional<Member> member;  // Its place in the decompressed bytes, if other entries share them.

  std::string read() const;
};

struct FatbinEntry {
  enum class Kind { kPtx = 1, kCubin = 2 };           // There are others, such as LTO IR.
  enum class Scope { kLaterGpus, kFamily, kOneGpu };  // As in compute_120, compute_120f and compute_120a.
  Kind kind;
  unsigned target;  // 80 for sm_80 or compute_80.
  Scope scope;
  Payload payload;
};

bool is_fatbin(std::string_view bytes);
std::vector<FatbinEntry> fatbin_entries(std::string_view fatbin);

// The fatbins that lie one after another in a section or a file.
std::vector<std::string_view> split_fatbins(std::string_view bytes);

// The extent of a fatbin that is known only by its address.
std::string_view fatbin_at(const char* start);

// First come those that CUDA lets a GPU of this compute capability have, the newest first; then those for an
// earlier GPU or family alone; then those for later GPUs, the nearest first.
void sort_by_preference(std::vector<FatbinEntry>& entries, unsigned capability);

}  // namespace transom::image
