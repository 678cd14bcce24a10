#include "image/code_object.h"

#include <elf.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "image/bytes.h"
#include "image/elf.h"
#include "support/arithmetic.h"

namespace transom::image {
namespace {

using Json = nlohmann::json;

constexpr uint32_t kMetadataNote = 32;

std::string_view section_named(const std::vector<Section>& sections, std::string_view name) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found == sections.end() ? std::string_view() : found->bytes;
}

// A code object that was linked from several has a note for each.
std::vector<std::string_view> metadata_in(std::string_view notes) {
  std::vector<std::string_view> found;
  for (uint64_t offset = 0; offset < notes.size();) {
    const auto note = read_at<Elf64_Nhdr>(notes, offset, "a note");
    offset += sizeof note + align_up(note.n_namesz, 4);
    if (note.n_type == kMetadataNote) found.push_back(slice(notes, offset, note.n_descsz, "the metadata"));
    offset += align_up(note.n_descsz, 4);
  }
  if (found.empty()) throw Malformed("the code object has no metadata of version 3 or later");
  return found;
}

NativeKernel kernel_from(const Json& entry) {
  NativeKernel kernel{.name = entry.at(".name"),
                      .argument_bytes = entry.at(".kernarg_segment_size"),
                      .shared_bytes = entry.at(".group_segment_fixed_size"),
                      .max_threads = entry.at(".max_flat_workgroup_size"),
                      .vector_registers = entry.at(".vgpr_count"),
                      .scalar_registers = entry.at(".sgpr_count"),
                      .required_block = entry.value(".reqd_workgroup_size", std::vector<uint32_t>())};
  for (const Json& given : entry.value(".args", Json::array())) {
    const NativeArgument& argument =
        kernel.arguments.emplace_back(given.at(".offset"), given.at(".size"), given.at(".value_kind"));
    if (uint64_t{argument.offset} + argument.size > kernel.argument_bytes)
      throw Malformed("an argument of " + kernel.name + " lies outside its segment");
  }
  return kernel;
}

// The decoder recurses, so it must be stopped before it runs out of stack.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the decoder is a template of this type.
struct DepthLimit : nlohmann::detail::json_sax_acceptor<Json> {
  bool start_object(size_t /*size*/) { return --left >= 0; }
  bool start_array(size_t /*size*/) { return --left >= 0; }
  bool end_object() { return ++left > 0; }
  bool end_array() { return ++left > 0; }
  int left = 32;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

bool is_decodable(std::string_view metadata) {
  DepthLimit limit;
  return Json::sax_parse(metadata, &limit, Json::input_format_t::msgpack);
}

std::vector<NativeVariable> variables_in(std::string_view elf) {
  std::vector<NativeVariable> variables;
  for (const Symbol& symbol : elf_symbols(elf, SymbolTable::kDynamic)) {
    if (symbol.is_variable && symbol.is_defined && !symbol.name.ends_with(".kd"))
      variables.emplace_back(std::string(symbol.name), symbol.address, symbol.size);
  }
  std::ranges::sort(variables, {}, &NativeVariable::address);
  return variables;
}

}  // namespace

bool is_code_object(std::string_view bytes) {
  return is_elf(bytes) && read_at<Elf64_Ehdr>(bytes, 0, "the ELF header").e_machine == EM_AMDGPU;
}

CodeObject read_code_object(std::string_view bytes) try {
  if (!is_code_object(bytes)) throw Malformed("it is not an AMDGPU code object");
  const auto sections = elf_sections(bytes);
  CodeObject code{.variables = variables_in(bytes)};
  auto notes = metadata_in(section_named(sections, ".note"));
  // Among hundreds of rocBLAS's kernels, one may have numbers for keys. Only that one is lost.
  std::erase_if(notes, std::not_fn(is_decodable));
  if (notes.empty()) throw Malformed("the code object's metadata is damaged");
  for (const std::string_view note : notes) {
    const Json metadata = Json::from_msgpack(note);
    const std::string target = metadata.value("amdhsa.target", "");  // amdgcn-amd-amdhsa--gfx942:xnack-
    const size_t start = std::min(target.find("gfx"), target.size());
    code.gpu = target.substr(start, target.find(':') - start);
    for (const Json& kernel : metadata.at("amdhsa.kernels")) code.kernels.push_back(kernel_from(kernel));
  }
  return code;
} catch (const Json::exception& error) {
  throw Malformed(std::string("the code object's metadata is damaged: ") + error.what());
}

}  // namespace transom::image
