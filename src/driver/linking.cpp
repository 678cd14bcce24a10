// The linker gathers PTX. Its output is that PTX in one image, which is linked again when it is loaded.
#include "core/platform.h"
#include "driver/exported.h"
#include "driver/jit_options.h"

namespace transom::driver {
namespace {

struct Link : core::ContextObject {
  using Handle = CUlinkState;
  static constexpr const char* kNoun = "linker";

  explicit Link(const JitOptions& options) : ContextObject(core::healthy_context()), options(options) {}

  const JitOptions options;
  std::mutex mutex;
  std::vector<std::string> texts;
  std::string output;
};

// Stands in for libcudadevrt.a. The translator has the functions that launch kernels; these are the barrier
// of a cooperative grid. Like that of cooperative groups, it counts blocks so that the last flips the top
// bit.
constexpr std::string_view kDeviceRuntime = R"(.version 7.0
.target sm_70
.address_size 64
.weak .func (.param .b64 result) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %low, %high;
  .reg .b64 %workspace;
  mov.u32 %high, %envreg1;
  mov.u32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [result], %workspace;
  ret;
}
.weak .func (.param .b32 result) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %p;
  .reg .b32 %x, %y, %z, %share, %before, %now;
  .reg .b64 %workspace;
  ld.param.b64 %workspace, [handle];
  setp.eq.u64 %p, %workspace, 0;
  @%p trap;
  barrier.sync 0;
  mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %p, %x, 0;
  @%p bra done;
  mov.u32 %x, %nctaid.x; mov.u32 %y, %nctaid.y; mov.u32 %z, %nctaid.z;
  mul.lo.u32 %x, %x, %y;
  mul.lo.u32 %x, %x, %z;
  sub.u32 %share, 0x80000001, %x;
  mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.eq.u32 %p, %x, 0;
  selp.u32 %share, %share, 1, %p;
  atom.add.release.gpu.u32 %before, [%workspace+4], %share;
wait:
  ld.acquire.gpu.u32 %now, [%workspace+4];
  xor.b32 %now, %now, %before;
  setp.ge.s32 %p, %now, 0;
  @%p bra wait;
done:
  barrier.sync 0;
  st.param.b32 [result], 0;
  ret;
}
)";

// NVIDIA's device runtime is the library that makes system calls to NVIDIA's driver.
std::string text_to_link(const image::Ptx& ptx, CUjitInputType type) {
  std::string source = ptx.read();
  if (type == CU_JIT_INPUT_LIBRARY && source.find("__cuda_sys") != std::string::npos) source = kDeviceRuntime;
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
      for (const image::Ptx& ptx : image::choose_ptx(image_in(bytes), core::compute_capability()))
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
