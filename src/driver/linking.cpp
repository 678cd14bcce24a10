// The linker gathers PTX. Its output is that PTX in one image, which is linked again when it is loaded.
#include "core/device/capability.h"
#include "driver/exported.h"
#include "driver/jit_options.h"

namespace transom::driver {
namespace {

struct Link : core::ContextObject {
  using Handle = CUlinkState;
  static constexpr const char* kNoun = "linker";

  explicit Link(const JitOptions& options) : ContextObject(core::checked_context()), options(options) {}

  const JitOptions options;
  std::mutex mutex;
  std::vector<std::string> texts;
  std::string output;
};

std::string text_to_link(const image::Ptx& ptx, CUjitInputType type) {
  std::string source = ptx.read();
  if (type == CU_JIT_INPUT_LIBRARY && image::is_device_runtime(source))
    source = ".version 7.0\n.target sm_70\n.address_size 64\n";
  return source;
}

}  // namespace

void cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* link) {
  out(link).set(publish(std::make_shared<Link>(JitOptions(count, options, values))));
}

void cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void* data, size_t size, const char* /*name*/,
                      unsigned count, CUjit_option* options, void** values) {
  const auto link = core::find<Link>(handle);
  require(data != nullptr && size != 0, "the input is empty");
  require(type >= 0 && type < CU_JIT_NUM_INPUT_TYPES, "the input's type is unknown");
  require(type != CU_JIT_INPUT_NVVM, "NVVM IR cannot be linked; compile it to PTX", CUDA_ERROR_NOT_SUPPORTED);
  const std::string bytes(static_cast<const char*>(data), size);
  const std::lock_guard lock(link->mutex);
  link->options.report_on([&] {
    JitOptions(count, options, values).report_on([&] {
      for (const image::Ptx& ptx : core::choose_ptx(image_in(bytes)))
        link->texts.push_back(text_to_link(ptx, type));
    });
  });
}

void cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char* path, unsigned count,
                      CUjit_option* options, void** values) {
  std::string bytes = read_code_file(path);
  driver::cuLinkAddData_v2(link, type, bytes.data(), bytes.size(), path, count, options, values);
}

void cuLinkComplete(CUlinkState handle, void** image, size_t* size) {
  const auto link = core::find<Link>(handle);
  const std::lock_guard lock(link->mutex);
  require(!link->texts.empty(), "nothing has been added");
  link->options.report_on([&] {
    link->output = image::link_image(link->texts);
    core::Library({{link->output}}, core::Library::Bytes::kBorrow).interface();
  });
  out(image).set(link->output.data());
  set_if_wanted(size, link->output.size());
}

void cuLinkDestroy(CUlinkState link) { core::take<Link>(link); }

}  // namespace transom::driver
