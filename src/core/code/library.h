#pragma once
#include <shared_mutex>
#include <unordered_map>

#include "core/code/native_code.h"
#include "core/memory/allocation.h"
#include "image/image.h"
#include "ptx-jit/client/translator.h"

namespace transom::core {

class Kernel;
class Module;

// Device code, apart from any context. Making one only records the image: it is first read when a kernel
// or variable is asked for, and each kernel is compiled when it is first needed.
class Library : public Object, public std::enable_shared_from_this<Library> {
 public:
  using Handle = CUlibrary;
  static constexpr const char* kNoun = "library";
  enum class Bytes { kCopy, kBorrow };

  Library(image::Image image, Bytes bytes);

  // For a load that reports what is wrong with its image at once. It may throw OnlySass.
  void read_now();

  // Null unless the image is an AMDGPU code object. Then there is no source.
  NativeCode* native_code() { return contents().native.get(); }
  const jit::Source& source();
  const jit::ModuleInterface& interface();
  // Null if there is none of that name.
  const jit::Variable* find_variable(std::string_view name);
  std::shared_ptr<Kernel> find_kernel(std::string_view name);

  // The .managed variables exist once for all contexts. 0 if there are none.
  uint64_t managed_variables();
  std::shared_ptr<Module> module_in(const std::shared_ptr<Context>& context);
  void forget_module(const Module& module);

  // Waits for the contexts that may be running its kernels.
  void unload();
  void on_retire() override;

 private:
  struct Contents {
    std::unique_ptr<NativeCode> native;
    jit::Source source{std::string()};
    jit::ModuleInterface interface;
    std::unordered_map<std::string_view, const jit::KernelInterface*> kernels;
    std::unordered_map<std::string_view, const jit::Variable*> variables;
  };
  // A failure names the kernel that is wanted, if any.
  const Contents& contents(std::string_view wanted = {});
  const Contents& read_contents(std::string_view wanted);
  jit::Source guarded_source();

  std::vector<std::string> copies_;
  std::string origin_;  // Of those.
  image::Image image_;
  std::shared_mutex image_mutex_;
  bool is_unloaded_ = false;
  Once<Contents> contents_;
  Once<AllocationPointer> managed_;

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<Kernel>> kernels_;
  std::vector<std::shared_ptr<Module>> modules_;
};

// Throws the CUDA error for the image's or the translator's exception that is in flight.
[[noreturn]] void rethrow_as_api_error(std::string_view subject = {});

}  // namespace transom::core
