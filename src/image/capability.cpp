#include "image/capability.h"

#include <algorithm>
#include <charconv>
#include <climits>

#include "image/elf.h"
#include "support/text.h"

namespace transom::image {
namespace {

constexpr unsigned kNoCode = UINT_MAX;

// The least capabilities that admit some fatbins, by the kind of their PTX.
class Needs {
 public:
  void add(std::string_view fatbin) {
    const std::vector<FatbinEntry> entries = fatbin_entries(fatbin);
    const auto least = [&](FatbinEntry::Kind kind, bool is_general) {
      unsigned target = kNoCode;
      for (const FatbinEntry& entry : entries) {
        if (entry.kind == kind && (!is_general || entry.scope == FatbinEntry::Scope::kLaterGpus))
          target = std::min(target, entry.target);
      }
      return target;
    };
    if (const unsigned target = least(FatbinEntry::Kind::kPtx, true); target != kNoCode) {
      // Looking decompresses the PTX, so only what would raise the capability is looked at.
      const bool raises = capability_for_target(target) > std::max(general_, kCapabilities[0]);
      if (!raises || !is_device_runtime(choose_ptx({{fatbin}}, target).front().read()))
        raise(general_, target);
      return;
    }
    if (const unsigned target = least(FatbinEntry::Kind::kPtx, false); target != kNoCode)
      return raise(other_, target);
    const unsigned target = least(FatbinEntry::Kind::kCubin, false);
    if (capability_for_target(target) > std::max(other_, kCapabilities[0]) && has_ptx_in_cubin(fatbin))
      raise(other_, target);
  }

  // Beside general PTX, a module for one GPU alone is a fast path, which the program takes only on that GPU.
  unsigned capability() const { return general_ != 0 ? general_ : std::max(other_, kCapabilities[0]); }
  bool has_ptx() const { return general_ != 0 || other_ != 0; }

 private:
  static void raise(unsigned& capability, unsigned target) {
    capability = std::max(capability, capability_for_target(target));
  }

  // Looking decompresses a cubin, and a library may have thousands, which were all built alike.
  bool has_ptx_in_cubin(std::string_view fatbin) try {
    constexpr unsigned kMaxLooks = 8;
    return looks_++ < kMaxLooks && !choose_ptx({{fatbin}}, kCapabilities[0]).empty();
  } catch (const NoPtx&) {
    return false;
  }

  unsigned general_ = 0;
  unsigned other_ = 0;
  unsigned looks_ = 0;
};

// A program on the driver API keeps PTX or fatbins among its other data. If it has several, they are taken
// for alternatives.
unsigned least_capability_in(std::string_view data) {
  unsigned least = kNoCode;
  constexpr std::string_view kDirective = ".target sm_";
  for (size_t at = 0; (at = data.find(kDirective, at)) != std::string_view::npos;) {
    at += kDirective.size();
    unsigned target = 0;
    if (std::from_chars(data.data() + at, data.data() + data.size(), target).ec == std::errc())
      least = std::min(least, capability_for_target(target));
  }
  for (size_t at = 0; (at = data.find(kFatbinMagic, at)) != std::string_view::npos; ++at) {
    try {
      Needs needs;
      needs.add(data.substr(at));
      if (needs.has_ptx()) least = std::min(least, needs.capability());
    } catch (const Malformed&) {
      continue;  // The bytes only looked like a fatbin's.
    }
  }
  return least;
}

bool may_load_modules(std::string_view elf, const std::vector<Section>& sections) {
  const auto names = std::ranges::find(sections, ".dynstr", &Section::name);
  const auto is_named = [&](std::string_view function) {
    return names != sections.end() && names->bytes.find(function) != std::string_view::npos;
  };
  return elf_linkage(elf).is_program ||
         std::ranges::any_of(std::array{"cuModuleLoad", "LibraryLoadData", "cuLinkAddData"}, is_named);
}

}  // namespace

unsigned capability_for_target(unsigned target) {
  const auto* found = std::ranges::lower_bound(kCapabilities, target);
  return found == kCapabilities.end() ? kCapabilities[0] : *found;
}

unsigned capability_for_image(const Image& image) {
  Needs needs;
  for (const std::string_view part : image.parts) {
    if (is_fatbin(part)) needs.add(part);
  }
  return needs.capability();
}

unsigned capability_for_file(std::string_view bytes) {
  Needs needs;
  for (const Image& image : images_in_file(bytes)) {
    for (const std::string_view part : image.parts) {
      if (is_fatbin(part)) needs.add(part);
    }
  }
  if (needs.has_ptx() || is_fatbin(bytes)) return needs.capability();

  unsigned least = kNoCode;
  const std::vector<Section> sections =
      is_elf(bytes) && !is_cubin(bytes) ? elf_sections(bytes) : std::vector<Section>();
  if (sections.empty()) {
    least = least_capability_in(bytes);
  } else if (may_load_modules(bytes, sections)) {
    for (const Section& section : sections) {
      if (section.name == ".rodata" || section.name == ".data")
        least = std::min(least, least_capability_in(section.bytes));
    }
  }
  return least == kNoCode ? kCapabilities[0] : least;
}

std::string capability_text(unsigned capability) { return text("{}.{}", capability / 10, capability % 10); }

std::string capability_flag(unsigned target) {
  return "--compute-capability " + capability_text(std::max(target, capability_for_target(target)));
}

}  // namespace transom::image
