#include "image/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <tuple>

#include "image/bytes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::image {
namespace {

// The largest module seen in real software has 28 MB.
constexpr uint64_t kLargestPayload = uint64_t{1} << 30;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  static constexpr uint16_t kGroup = 0x100;
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;
  static constexpr uint64_t kOneGpu = 0x100000;
  static constexpr uint64_t kOneFamily = 0x200000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;  // In a group's member, the offset of its bytes instead.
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

// What an entry's options_offset leads to.
struct OptionsHeader {
  uint32_t offset;
  uint32_t size;
};

// What it leads to in a group. The members' headers follow.
struct GroupHeader {
  uint32_t member_count;
  uint32_t size;
};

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

FatbinEntry entry_of(const EntryHeader& header, const Payload& payload) {
  auto scope = FatbinEntry::Scope::kLaterGpus;
  if ((header.flags & EntryHeader::kOneFamily) != 0) scope = FatbinEntry::Scope::kFamily;
  if ((header.flags & EntryHeader::kOneGpu) != 0) scope = FatbinEntry::Scope::kOneGpu;
  return {static_cast<FatbinEntry::Kind>(header.kind), header.target, scope, payload};
}

// A member does not state its header's size. That ends with its name or its options, and a NUL.
uint64_t member_header_size(const EntryHeader& header, std::string_view bytes) {
  uint64_t end = sizeof header;
  if (header.name_offset != 0) end = std::max(end, uint64_t{header.name_offset} + header.name_size + 1);
  if (header.options_offset != 0) {
    const auto options = read_at<OptionsHeader>(bytes, header.options_offset, "a fatbin entry's options");
    end = std::max(end, uint64_t{options.offset} + options.size + 1);
  }
  return align_up(end, 8);
}

// `nvcc --concat` compresses the entries for several targets as one.
void add_members(std::string_view table, Payload payload, std::vector<FatbinEntry>& entries) {
  constexpr const char* kWhat = "a group of fatbin entries";
  const auto group = read_at<GroupHeader>(table, 0, kWhat);
  uint64_t offset = sizeof group;
  for (uint32_t index = 0; index < group.member_count; ++index) {
    const auto header = read_at<EntryHeader>(table, offset, kWhat);
    payload.member = {header.header_size, header.padded_size};
    entries.push_back(entry_of(header, payload));
    offset += member_header_size(header, table.substr(offset));
  }
}

std::string decompress(const Payload& payload) {
  const auto& [stored, compression, size, member] = payload;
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

}  // namespace

std::string Payload::read() const {
  std::string bytes = decompress(*this);
  if (member) bytes = std::string(slice(bytes, member->offset, member->size, "a fatbin entry"));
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
    if (header.kind == EntryHeader::kGroup) {
      const uint32_t table_offset = std::min(header.options_offset, header.header_size);
      add_members(rest.substr(table_offset, header.header_size - table_offset), payload_of(header, padded),
                  entries);
    } else {
      entries.push_back(entry_of(header, payload_of(header, padded)));
    }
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

void sort_by_preference(std::vector<FatbinEntry>& entries, unsigned capability) {
  using Scope = FatbinEntry::Scope;
  std::ranges::stable_sort(entries, {}, [&](const FatbinEntry& entry) {
    const bool is_later = entry.target > capability;
    const bool is_for_others = (entry.scope == Scope::kOneGpu && entry.target != capability) ||
                               (entry.scope == Scope::kFamily && entry.target / 10 != capability / 10);
    // Of two with one __CUDA_ARCH__, the wider has fewer instructions that AMD's GPUs lack.
    return std::tuple(is_later, is_for_others, is_later ? entry.target : capability - entry.target,
                      entry.scope);
  });
}

}  // namespace transom::image
