#include "image/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <tuple>

#include "image/bytes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::image {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
// The largest module seen in real software has 28 MB.
constexpr uint64_t kLargestPayload = uint64_t{1} << 30;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;
  static constexpr uint64_t kOneGpu = 0x100000;
  static constexpr uint64_t kOneFamily = 0x200000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t target;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t decompressed_size;
};
static_assert(sizeof(EntryHeader) == 64);

uint64_t fatbin_size(std::string_view bytes) {
  const auto header = read_at<FatbinHeader>(bytes, 0, "the fatbin's header");
  if (header.version != 1)
    throw Malformed(text("the fatbin has version {}; only 1 is known", header.version));
  if (header.header_size < sizeof header) throw Malformed("the fatbin's header is too short");
  return saturating_sum(header.header_size, header.entries_size);
}

Payload payload_of(const EntryHeader& header, std::string_view padded) {
  if ((header.flags & (EntryHeader::kLz4 | EntryHeader::kZstd)) == 0) return {padded};
  return {slice(padded, 0, header.compressed_size, "a compressed fatbin entry"),
          (header.flags & EntryHeader::kZstd) != 0 ? Compression::kZstd : Compression::kLz4,
          header.decompressed_size};
}

}  // namespace

std::string Payload::read() const {
  if (compression == Compression::kNone) return std::string(stored);
  if (size > kLargestPayload || stored.size() > kLargestPayload) {
    throw Malformed(text("a fatbin entry claims {} bytes; the limit is {}", size, kLargestPayload));
  }
  // Neither format can expand further, so a damaged size costs no memory.
  if (size > stored.size() * (compression == Compression::kZstd ? 1 << 15 : 1 << 8))
    throw Malformed(text("a fatbin entry claims {} bytes, more than its data can hold", size));
  std::string bytes(size, '\0');
  if (compression == Compression::kZstd) {
    const size_t result = ZSTD_decompress(bytes.data(), size, stored.data(), stored.size());
    if (ZSTD_isError(result) != 0) {
      throw Malformed(text("a fatbin entry's zstd data is damaged: {}", ZSTD_getErrorName(result)));
    }
    bytes.resize(result);
  } else {
    const int result = LZ4_decompress_safe(stored.data(), bytes.data(), stored.size(), size);
    if (result < 0) throw Malformed("a fatbin entry's LZ4 data is damaged");
    bytes.resize(result);
  }
  return bytes;
}

bool is_fatbin(std::string_view bytes) { return bytes.starts_with(kFatbinMagic); }

std::vector<FatbinEntry> fatbin_entries(std::string_view fatbin) {
  auto rest = slice(fatbin, 0, fatbin_size(fatbin), "the fatbin");
  rest.remove_prefix(read_at<FatbinHeader>(rest, 0, "the fatbin's header").header_size);
  std::vector<FatbinEntry> entries;
  while (!rest.empty()) {
    const auto header = read_at<EntryHeader>(rest, 0, "a fatbin entry");
    if (header.header_size < sizeof header) throw Malformed("a fatbin entry's header is too short");
    const auto padded = slice(rest, header.header_size, header.padded_size, "a fatbin entry");
    entries.push_back({static_cast<FatbinEntry::Kind>(header.kind), header.target,
                       (header.flags & (EntryHeader::kOneGpu | EntryHeader::kOneFamily)) != 0,
                       payload_of(header, padded)});
    rest.remove_prefix(header.header_size + padded.size());
  }
  return entries;
}

std::vector<std::string_view> split_fatbins(std::string_view bytes) {
  std::vector<std::string_view> fatbins;
  for (size_t start = 0; (start = bytes.find(kFatbinMagic, start)) != std::string_view::npos;) {
    fatbins.push_back(slice(bytes, start, fatbin_size(bytes.substr(start)), "a fatbin"));
    start += fatbins.back().size();
  }
  return fatbins;
}

std::string_view fatbin_at(const char* start) {
  constexpr uint64_t kLargestFatbin = uint64_t{1} << 33;
  const uint64_t size = fatbin_size({start, sizeof(FatbinHeader)});
  if (size > kLargestFatbin) throw Malformed(text("the fatbin claims {} bytes", size));
  return {start, size};
}

const FatbinEntry* best_ptx(const std::vector<FatbinEntry>& entries, unsigned capability) {
  // Specialised PTX comes last, since it exists to use instructions that AMD's GPUs lack.
  const auto rank = [&](const FatbinEntry& entry) {
    const bool is_newer = entry.target > capability;
    return std::tuple(entry.is_specialised, is_newer, is_newer ? entry.target : capability - entry.target);
  };
  const FatbinEntry* best = nullptr;
  for (const FatbinEntry& entry : entries) {
    if (entry.kind == FatbinEntry::Kind::kPtx && (best == nullptr || rank(entry) < rank(*best)))
      best = &entry;
  }
  return best;
}

}  // namespace transom::image
