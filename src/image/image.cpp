#include "image/image.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include "image/code_object.h"
#include "image/elf.h"
#include "support/text.h"

namespace transom::image {
namespace {

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kLinkedMagic = "\x7fTRANSOM";
constexpr std::string_view kStaticLibraryMagic = "!<arch>\n";
constexpr uint32_t kLinkedVersion = 1;

struct Wrapper {
  static constexpr uint32_t kSeparatelyCompiled = 2;

  uint32_t magic;
  uint32_t version;
  const char* fatbin;
  const char* const* object_fatbins;  // Ends with null.
};

struct LinkedHeader {
  char magic[kLinkedMagic.size()];
  uint32_t version;
  uint32_t text_count;
  uint64_t total_size;
};

// Compares no further than the first difference, as the image may be shorter than the magic.
bool has_magic(const char* start, std::string_view magic) {
  return std::string_view(start, strnlen(start, magic.size())) == magic;
}

std::string_view part_at(const char* start) {
  if (start == nullptr) throw Malformed("the fatbin's wrapper points to nothing");
  if (has_magic(start, kLinkedMagic)) {
    return {start, read_at<LinkedHeader>({start, sizeof(LinkedHeader)}, 0, "the header").total_size};
  }
  const std::string_view prefix(start, strnlen(start, 4));
  if (is_fatbin(prefix)) return fatbin_at(start);
  return is_elf(prefix) ? elf_at(start) : start;
}

std::vector<Ptx> linked_texts(std::string_view bytes) {
  const auto header = read_at<LinkedHeader>(bytes, 0, "the linked image's header");
  if (header.version != kLinkedVersion) {
    throw Malformed(text("the linked image has version {}, from a newer Transom", header.version));
  }
  std::vector<Ptx> texts;
  uint64_t offset = sizeof header;
  for (uint32_t index = 0; index < header.text_count; ++index) {
    const auto size = read_at<uint64_t>(bytes, offset, "the linked image");
    texts.push_back({{slice(bytes, offset + sizeof size, size, "the linked image")}});
    offset += sizeof size + size;
  }
  return texts;
}

// -lineinfo and -G leave the PTX in the cubin, with a NUL for each line end. A linked one has a section for
// each of its inputs.
std::vector<Section> ptx_sections(std::string_view cubin) {
  std::vector<Section> sections = elf_sections(cubin);
  std::erase_if(sections,
                [](const Section& section) { return !section.name.starts_with(".nv_debug_ptx_txt"); });
  return sections;
}

std::vector<Ptx> ptx_in_cubin(const Payload& cubin) {
  std::vector<Ptx> texts(ptx_sections(cubin.read()).size(), {cubin});
  for (size_t index = 0; index < texts.size(); ++index) texts[index].index_in_cubin = index;
  return texts;
}

// Also notes in `sass_targets` what a fatbin has instead of PTX.
std::vector<Ptx> ptx_in_part(std::string_view part, unsigned capability, std::set<unsigned>& sass_targets) {
  if (part.starts_with(kLinkedMagic)) return linked_texts(part);
  if (is_ptx_text(part)) return {{{part}}};
  if (is_elf(part)) {
    if (!is_cubin(part)) throw Malformed("the image is an ELF file, but not a cubin");
    return ptx_in_cubin({part});
  }
  auto entries = fatbin_entries(part);
  sort_by_preference(entries, capability);
  const auto best = std::ranges::find(entries, FatbinEntry::Kind::kPtx, &FatbinEntry::kind);
  if (best != entries.end()) return {{best->payload}};
  const char* searched = nullptr;
  for (const FatbinEntry& entry : entries) {
    if (entry.kind != FatbinEntry::Kind::kCubin) continue;
    sass_targets.insert(entry.target);
    // A group's cubins were built alike, and reading each would decompress them all again.
    if (std::exchange(searched, entry.payload.stored.data()) == entry.payload.stored.data()) continue;
    if (auto texts = ptx_in_cubin(entry.payload); !texts.empty()) return texts;
  }
  return {};
}

// Each member of a static library follows a header, which has its size in decimal.
std::vector<std::string_view> objects_in_library(std::string_view library) {
  constexpr size_t kHeaderBytes = 60, kSizeOffset = 48, kSizeDigits = 10;
  std::vector<std::string_view> objects;
  for (uint64_t offset = kStaticLibraryMagic.size(); offset < library.size();) {
    const std::string_view digits = slice(library, offset + kSizeOffset, kSizeDigits, "a member's header");
    uint64_t size = 0;
    std::from_chars(digits.begin(), digits.end(), size);
    const std::string_view member = slice(library, offset + kHeaderBytes, size, "a library's member");
    if (is_elf(member)) objects.push_back(member);
    offset += kHeaderBytes + size + size % 2;
  }
  return objects;
}

template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

Image image_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  if (!has_magic(start, kWrapperMagic)) return {{part_at(start)}};
  const auto wrapper = read_at<Wrapper>({start, sizeof(Wrapper)}, 0, "the wrapper");
  Image image;
  // The device linker's output is SASS, so we link the objects' PTX again.
  if (wrapper.version == Wrapper::kSeparatelyCompiled && wrapper.object_fatbins != nullptr) {
    for (const auto* object = wrapper.object_fatbins; *object != nullptr; ++object) {
      image.parts.push_back(part_at(*object));
    }
  }
  if (image.parts.empty()) image.parts.push_back(part_at(wrapper.fatbin));
  return image;
}

std::vector<Image> images_in_file(std::string_view bytes) {
  std::vector<Image> images;
  const auto add_each = [&](std::string_view fatbins) {
    for (const std::string_view fatbin : split_fatbins(fatbins)) images.push_back({{fatbin}});
  };
  if (is_fatbin(bytes)) {
    add_each(bytes);
  } else if (is_elf(bytes) && !is_cubin(bytes) && !is_code_object(bytes)) {
    for (const Section& section : elf_sections(bytes)) {
      if (section.name == ".nv_fatbin") add_each(section.bytes);
      if (section.name == "__nv_relfatbin") images.push_back({split_fatbins(section.bytes)});
    }
  } else if (bytes.starts_with(kStaticLibraryMagic)) {
    for (const std::string_view object : objects_in_library(bytes))
      std::ranges::copy(images_in_file(object), std::back_inserter(images));
  } else {
    images.push_back({{bytes}});
  }
  return images;
}

bool is_ptx_text(std::string_view part) {
  return !is_fatbin(part) && !is_elf(part) && !part.starts_with(kLinkedMagic);
}

// It is the code that makes system calls to NVIDIA's driver.
bool is_device_runtime(std::string_view ptx) { return ptx.find("__cuda_sys") != std::string_view::npos; }

std::string Ptx::read() const {
  std::string bytes = payload.read();
  if (index_in_cubin) {
    bytes = std::string(ptx_sections(bytes).at(*index_in_cubin).bytes);
    std::ranges::replace(bytes, '\0', '\n');
  }
  bytes.erase(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

std::vector<Ptx> choose_ptx(const Image& image, unsigned capability) {
  std::vector<Ptx> chosen;
  std::set<unsigned> sass_targets;
  for (const std::string_view part : image.parts) {
    std::ranges::copy(ptx_in_part(part, capability, sass_targets), std::back_inserter(chosen));
  }
  if (chosen.empty()) {
    std::vector<std::string> sass;
    sass.reserve(sass_targets.size());
    for (const unsigned target : sass_targets) sass.push_back(text("sm_{}", target));
    throw NoPtx(
        text("the module has no PTX, only SASS{}, which runs on NVIDIA GPUs alone; get a build that "
             "embeds PTX (nvcc -gencode arch=compute_80,code=compute_80)",
             sass.empty() ? "" : " for " + join(sass, ", ")),
        std::ranges::none_of(sass_targets, [&](unsigned target) { return target / 10 == capability / 10; }));
  }
  return chosen;
}

bool has_several_targets(const Image& image) {
  return std::ranges::any_of(image.parts, [](std::string_view part) {
    if (!is_fatbin(part)) return false;
    const auto entries = fatbin_entries(part);
    const auto texts = std::ranges::count(entries, FatbinEntry::Kind::kPtx, &FatbinEntry::kind);
    return (texts != 0 ? texts : std::ssize(entries)) > 1;
  });
}

std::vector<std::string> sass_kernels(const Image& image) {
  std::vector<std::string> names;
  const auto add_from = [&](std::string_view cubin) {
    for (const Symbol& symbol : elf_symbols(cubin, SymbolTable::kFull)) {
      if (symbol.is_kernel && symbol.is_defined) names.emplace_back(symbol.name);
    }
  };
  for (const std::string_view part : image.parts) {
    if (is_elf(part)) add_from(part);
    if (!is_fatbin(part)) continue;
    const auto entries = fatbin_entries(part);
    const auto cubin = std::ranges::find(entries, FatbinEntry::Kind::kCubin, &FatbinEntry::kind);
    if (cubin != entries.end()) add_from(cubin->payload.read());
  }
  return names;
}

std::string link_image(const std::vector<std::string>& ptx_texts) {
  std::string body;
  for (const std::string& ptx : ptx_texts) {
    append_bytes(body, uint64_t{ptx.size()});
    body += ptx;
  }
  LinkedHeader header{
      {}, kLinkedVersion, static_cast<uint32_t>(ptx_texts.size()), sizeof header + body.size()};
  kLinkedMagic.copy(header.magic, sizeof header.magic);
  std::string bytes;
  append_bytes(bytes, header);
  return bytes + body;
}

}  // namespace transom::image
