// The program runs out of file descriptors for a moment, during a kernel's first launch. Later launches must
// work. A compiler that is killed once, as for lack of memory, has the same effect. Valid by: cudaError's
// documentation: only the errors described as leaving "the process in an inconsistent state" last.
#include <cuda.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>

#include "../check.h"

int main() {
  OK(cudaFree(nullptr));
  // The number makes the text new in each run, so no cache has it.
  const std::string ptx = ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; } // " +
                          std::to_string(getpid()) + std::to_string(time(nullptr));
  CUmodule module;
  CUfunction kernel;
  OK(cuModuleLoadData(&module, ptx.c_str()));
  const rlimit few{256, 256};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<int> files;
  for (int file; (file = open("/dev/null", O_RDONLY)) >= 0;) files.push_back(file);
  const auto launch = [&] {
    const CUresult found = cuModuleGetFunction(&kernel, module, "k");
    return found ? found : cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  };
  std::printf("with no descriptors: %d\n", launch());
  for (const int file : files) close(file);
  OK(launch());
  OK(cuCtxSynchronize());
  return pass();
}
