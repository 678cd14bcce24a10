#include "hip.h"

#include <dlfcn.h>

#include <map>

#include "support/files.h"
#include "support/host.h"
#include "transom/emulator.h"

extern "C" {
int hiprtcCreateProgram(void** program, const char* source, const char* name, int headers,
                        const char** contents, const char** names);
int hiprtcCompileProgram(void* program, int count, const char** options);
int hiprtcGetProgramLogSize(void* program, size_t* size);
int hiprtcGetProgramLog(void* program, char* log);
int hiprtcGetCodeSize(void* program, size_t* size);
int hiprtcGetCode(void* program, char* code);
int hiprtcDestroyProgram(void** program);
}

namespace emulator_test {

void install_emulator() {
  static const std::string error = [] {
    void* emulator = dlopen((transom::library_directory() / "libtransom-emulator.so").c_str(), RTLD_NOW);
    if (emulator == nullptr) return std::string(dlerror());
    auto* install =
        reinterpret_cast<decltype(&transom_emulator_install)>(dlsym(emulator, "transom_emulator_install"));
    const char* reason = install(dlopen("libhsa-runtime64.so.1", RTLD_NOW), kGpus);
    return std::string(reason != nullptr ? reason : "");
  }();
  INFO(error);
  REQUIRE(error.empty());
}

std::string compile(const std::string& file, const Target& target) {
  static std::map<std::pair<std::string, const Target*>, std::string> compiled;
  std::string& code = compiled[{file, &target}];
  if (!code.empty()) return code;
  install_emulator();
  void* program = nullptr;
  const std::string source = transom::read_file(KERNEL_DIRECTORY "/" + file);
  REQUIRE(hiprtcCreateProgram(&program, source.c_str(), file.c_str(), 0, nullptr, nullptr) == 0);
  const std::string architecture = std::string("--offload-arch=") + target.name;
  std::vector<const char*> options{architecture.c_str(), "-O3", "-std=c++17",    "-ffp-contract=off",
                                   "-fno-unroll-loops",  "-I",  KERNEL_DIRECTORY};
  if (target.lanes == 64) options.push_back("-mwavefrontsize64");
  const int status = hiprtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  size_t size = 0;
  hiprtcGetProgramLogSize(program, &size);
  std::string messages(size, '\0');
  hiprtcGetProgramLog(program, messages.data());
  INFO(messages);
  REQUIRE(status == 0);
  hiprtcGetCodeSize(program, &size);
  code.resize(size);
  hiprtcGetCode(program, code.data());
  hiprtcDestroyProgram(&program);
  return code;
}

const Target& use_target(size_t index) {
  install_emulator();
  REQUIRE(hipSetDevice(kTargets[index].device) == 0);
  return kTargets[index];
}

void launch_with(const Target& target, const char* kernel, Size grid, Size block,
                 std::vector<void*> arguments) {
  static std::map<const Target*, void*> modules;
  void*& module = modules[&target];
  if (module == nullptr) REQUIRE(hipModuleLoadData(&module, compile("native.hip", target).c_str()) == 0);
  void* function = nullptr;
  REQUIRE(hipModuleGetFunction(&function, module, kernel) == 0);
  REQUIRE(hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr,
                                arguments.data(), nullptr) == 0);
  REQUIRE(hipDeviceSynchronize() == 0);
}

}  // namespace emulator_test
