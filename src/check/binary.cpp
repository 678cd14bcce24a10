#include "check/binary.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>

#include "check/libraries.h"
#include "image/capability.h"
#include "image/code_object.h"
#include "image/elf.h"
#include "image/source.h"

namespace transom::check {
namespace {

Module copy_module(std::vector<image::Ptx> texts) {
  // The texts of a linked cubin all lie in the same bytes.
  const auto copies = std::make_shared<std::map<const char*, std::string>>();
  uint64_t bytes = 0;
  for (image::Ptx& ptx : texts) {
    ptx.payload.stored = copies->try_emplace(ptx.payload.stored.data(), ptx.payload.stored).first->second;
    bytes += std::max(ptx.payload.size, ptx.payload.stored.size());
  }
  jit::Source source = image::source_of(texts);
  source.read = [copies, read = std::move(source.read)] { return read(); };
  return {std::move(source), bytes};
}

void read_modules(std::string_view bytes, std::optional<unsigned> requested, Binary& binary) {
  binary.capability = requested.value_or(image::capability_for_file(bytes));
  const auto capabilities = requested ? std::span<const unsigned>(&*requested, 1) : image::kCapabilities;
  for (const image::Image& image : image::images_in_file(bytes)) {
    try {
      std::optional<Module> module;
      for (const unsigned capability : capabilities) {
        if (capability < binary.capability) continue;
        if (!module || image::has_several_targets(image))
          module = copy_module(image::choose_ptx(image, capability));
        binary.modules[capability].push_back(*module);
      }
    } catch (const image::NoPtx& error) {
      const std::vector<std::string> kernels = image::sass_kernels(image);
      binary.sass_kernels.insert(kernels.begin(), kernels.end());
      // nvcc's device linker adds a fatbin with no kernels to most programs.
      if (binary.no_ptx.empty() && (!kernels.empty() || !binary.is_host_code)) binary.no_ptx = error.what();
    }
  }
}

// A static cudart brings all its functions, so only the calls show which are used. Any five bytes that read
// as a call or a jump to a function's first byte count, which is wrong once in billions.
void find_static_calls(const std::vector<image::Section>& sections,
                       const std::map<uint64_t, std::string_view>& functions, Binary& binary) {
  constexpr size_t kCallBytes = 5;
  for (const image::Section& section : sections) {
    for (size_t at = 0; section.is_code && at + kCallBytes <= section.bytes.size(); ++at) {
      if (section.bytes[at] != '\xe8' && section.bytes[at] != '\xe9') continue;
      const int64_t distance = image::read_at<int32_t>(section.bytes, at + 1, "a call");
      const auto callee = functions.find(section.address + at + kCallBytes + distance);
      if (callee != functions.end()) binary.static_calls.emplace(callee->second);
    }
  }
}

void read_symbols(std::string_view elf, const std::vector<image::Section>& sections, Binary& binary) {
  const std::vector<image::Symbol> dynamic = image::elf_symbols(elf, image::SymbolTable::kDynamic);
  const std::vector<image::Symbol> full = image::elf_symbols(elf, image::SymbolTable::kFull);
  // An object file has no dynamic symbols.
  for (const image::Symbol& symbol : dynamic.empty() ? full : dynamic) {
    binary.uses_dlopen |= !symbol.is_defined && symbol.name == "dlopen";
    binary.is_python_module |= symbol.is_defined && symbol.name.starts_with("PyInit_");
    if (family_of(symbol.name).empty() || (symbol.is_weak && !symbol.is_defined)) continue;
    (symbol.is_defined ? binary.exports : binary.imports).emplace(symbol.name);
  }
  std::map<uint64_t, std::string_view> runtime;
  for (const image::Symbol& symbol : full) {
    const std::string_view family = symbol.is_defined ? family_of(symbol.name) : "";
    if (!family.empty()) binary.definitions.emplace(symbol.name);
    if (family == "cuda") runtime.emplace(symbol.address, symbol.name);
  }
  binary.definitions.insert(binary.exports.begin(), binary.exports.end());
  if (!runtime.empty()) find_static_calls(sections, runtime, binary);
  binary.hides_static_calls =
      runtime.empty() && binary.has_device_code() && !binary.imports.contains("__cudaRegisterFatBinary");
}

void find_named_libraries(std::string_view strings, Binary& binary) {
  constexpr size_t kLongestName = 64;
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  for (size_t at = 0; (at = strings.find("lib", at)) != std::string_view::npos; ++at) {
    std::string_view name = strings.substr(at, kLongestName);
    name = name.substr(0, name.find_first_not_of(kLetters));
    if (name.find(".so") != std::string_view::npos && role_of(name) != Role::kOrdinary)
      binary.named_libraries.emplace(name);
  }
}

}  // namespace

bool looks_like_code(std::string_view name, std::string_view head) {
  if (image::is_elf(head))
    return head.size() > EI_DATA && head[EI_CLASS] == ELFCLASS64 && head[EI_DATA] == ELFDATA2LSB;
  // Other formats use this ending too. In PTX, only comments can precede the version.
  const auto has = [&](std::string_view word) { return head.find(word) != std::string_view::npos; };
  const bool starts_with_comment =
      head.starts_with("//") || head.starts_with("/*") || head.starts_with("\xef\xbb\xbf/");
  return !image::is_ptx_text(head) || (name.ends_with(".ptx") && (has(".version") || starts_with_comment));
}

Binary inspect(std::string_view bytes, std::optional<unsigned> capability) {
  if (image::is_code_object(bytes)) return {};  // It needs no translation.
  Binary binary{.is_host_code = image::is_elf(bytes) && !image::is_cubin(bytes)};
  read_modules(bytes, capability, binary);
  if (!binary.is_host_code) return binary;

  const image::Linkage linkage = image::elf_linkage(bytes);
  binary.is_foreign = !linkage.is_x86_64;
  binary.is_program = linkage.is_program;
  binary.needed.assign(linkage.needed.begin(), linkage.needed.end());
  binary.rpath = linkage.rpath;
  binary.runpath = linkage.runpath;

  const std::vector<image::Section> sections = image::elf_sections(bytes);
  binary.has_sections = !sections.empty();
  read_symbols(bytes, sections, binary);
  for (const image::Section& section : sections) {
    if (binary.uses_dlopen && section.name == ".rodata") find_named_libraries(section.bytes, binary);
  }
  return binary;
}

}  // namespace transom::check
