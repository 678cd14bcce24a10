#include "libraries/rocm/kernels.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "libraries/rocm/process_wide.h"

namespace transom::rocm {
namespace {

// From hsa.h and hsa_ven_amd_loader.h, where each handle is a struct of one such number.
using Handle = uint64_t;
constexpr uint16_t kLoaderExtension = 0x201;
constexpr int kAgentName = 0, kObjectAgent = 3, kObjectStart = 5, kObjectBytes = 6;
struct Loader {
  void* unused[3];
  int (*iterate_objects)(Handle executable, int (*)(Handle, Handle object, void*), void*);
  int (*object_info)(Handle object, int attribute, void* value);
  void* unused_too;
  int (*iterate_executables)(int (*)(Handle executable, void*), void*);
};
constexpr Function<uint16_t, uint16_t, size_t, Loader*> kGetExtension{"hsa_system_get_major_extension_table"};
constexpr Function<Handle, int, void*> kAgentInfo{"hsa_agent_get_info"};
constexpr Function<Handle, const char*, const Handle*, Handle*> kFindSymbol{
    "hsa_executable_get_symbol_by_name"};

constexpr Function<void*, const void*> kGetAttributes{"hipFuncGetAttributes"};

struct Loaded {
  Handle executable = 0, agent = 0;
  std::string_view bytes;  // Those of a module may be gone once the library has loaded it.

  bool has(const std::string& kernel) const {
    Handle symbol = 0;
    return kFindSymbol.status(executable, (kernel + ".kd").c_str(), &agent, &symbol) == 0;
  }

  std::string isa() const {
    std::array<char, 64> name{};
    kAgentInfo.status(agent, kAgentName, name.data());
    return name.data();
  }
};

// No executable is destroyed while `visit` runs. It must not throw.
void for_each_loaded(const std::function<void(const Loaded&)>& visit) {
  struct Walk {
    const std::function<void(const Loaded&)>& visit;
    Loader loader{};
  } walk{visit};
  kGetExtension(kLoaderExtension, 1, sizeof walk.loader, &walk.loader);
  static constexpr auto kVisit = [](Handle executable, Handle object, void* context) {
    const auto& [visit, loader] = *static_cast<Walk*>(context);
    Loaded loaded{executable};
    const char* start = nullptr;
    uint64_t size = 0;
    loader.object_info(object, kObjectAgent, &loaded.agent);
    loader.object_info(object, kObjectStart, static_cast<void*>(&start));
    loader.object_info(object, kObjectBytes, &size);
    loaded.bytes = {start, size};
    visit(loaded);
    return 0;
  };
  walk.loader.iterate_executables(
      [](Handle executable, void* context) {
        return static_cast<Walk*>(context)->loader.iterate_objects(executable, kVisit, context);
      },
      &walk);
}

struct Table {
  struct Part {
    Loaded loaded;
    CUlibrary library;
  };
  struct ModuleFunction {
    void* module;
    CUlibrary library;
    std::string name;
    std::shared_ptr<const NativeKernel> kernel;
  };

  std::mutex loading;  // Tells one module's executables from another's.
  std::mutex mutex;
  // By hash and size. They stay, since a graph may have their kernels.
  std::map<std::pair<size_t, size_t>, CUlibrary> libraries;
  std::multimap<void*, Part> modules;
  std::map<void*, ModuleFunction> functions;
  std::map<std::pair<int, const void*>, std::shared_ptr<const NativeKernel>> symbols;

  CUlibrary library_for(const std::string& bytes) {
    const std::lock_guard lock(mutex);
    CUlibrary& library = libraries[{std::hash<std::string>()(bytes), bytes.size()}];
    if (library == nullptr)
      cu::LibraryLoadData(&library, bytes.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    return library;
  }
};

Table& table() { return shared_instance<Table>(kernel_table); }

std::shared_ptr<const NativeKernel> describe(CUlibrary library, const std::string& name) {
  auto found = std::make_shared<NativeKernel>();
  CUdevice device = 0;
  cu::CtxGetDevice(&device);
  cu::LibraryGetKernel(&found->kernel, library, name.c_str());
  cu::KernelGetAttribute(&found->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, found->kernel, device);
  // HIP has no limit but the GPU's, which the launch checks.
  constexpr int kMaxSharedBytes = 160 << 10;
  int devices = 0;
  cu::DeviceGetCount(&devices);
  for (CUdevice each = 0; each < devices; ++each)
    cu::KernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kMaxSharedBytes, found->kernel,
                           each);
  NativeKernel::Parameter next{};
  while (cu::KernelGetParamInfo.status(found->kernel, found->parameters.size(), &next.offset, &next.size) ==
         CUDA_SUCCESS)
    found->parameters.push_back(next);
  return found;
}

}  // namespace

void* note_module(const std::function<void*()>& load) {
  Table& known = table();
  const std::lock_guard loading(known.loading);
  std::vector<Handle> before;
  for_each_loaded([&](const Loaded& each) { before.push_back(each.executable); });
  void* module = load();
  if (module == nullptr) return nullptr;
  std::vector<std::pair<Loaded, std::string>> added;
  for_each_loaded([&](const Loaded& each) {
    if (std::ranges::count(before, each.executable) == 0) added.emplace_back(each, each.bytes);
  });
  for (const auto& [loaded, bytes] : added) {
    CUlibrary library = known.library_for(bytes);
    const std::lock_guard lock(known.mutex);
    known.modules.insert({module, {loaded, library}});
  }
  return module;
}

void note_function(void* function, void* module, const char* name) {
  Table& known = table();
  const std::lock_guard lock(known.mutex);
  if (known.functions.contains(function)) return;
  const auto [first, end] = known.modules.equal_range(module);
  // The driver may have loaded something of its own at the same time, which may be gone.
  for_each_loaded([&](const Loaded& each) {
    for (auto part = first; part != end; ++part) {
      if (part->second.loaded.executable == each.executable && each.has(name))
        known.functions[function] = {module, part->second.library, name};
    }
  });
}

void forget_module(void* module) {
  Table& known = table();
  const std::lock_guard lock(known.mutex);
  known.modules.erase(module);
  std::erase_if(known.functions, [&](const auto& each) { return each.second.module == module; });
}

std::shared_ptr<const NativeKernel> kernel_of_function(void* function) {
  Table& known = table();
  const std::lock_guard lock(known.mutex);
  const auto found = known.functions.find(function);
  require(found != known.functions.end(), "the application loaded its kernel before we could watch");
  auto& [module, library, name, kernel] = found->second;
  if (!kernel) kernel = describe(library, name);
  return kernel;
}

std::shared_ptr<const NativeKernel> kernel_of_symbol(const Gpu& gpu, const void* symbol) {
  Table& known = table();
  const std::pair key{gpu.ordinal, symbol};
  {
    const std::lock_guard lock(known.mutex);
    if (const auto found = known.symbols.find(key); found != known.symbols.end()) return found->second;
  }
  const auto name = std::make_shared<std::string>();
  run_watched(gpu, [name, symbol] {
    std::array<uint64_t, 16> attributes{};
    kGetAttributes(&attributes, symbol);  // To answer, HIP loads the kernel's code.
    const auto name_of =
        reinterpret_cast<const char* (*)(const void*, void*)>(find_function("hipKernelNameRefByPtr"));
    const char* found = name_of(symbol, nullptr);
    require(found != nullptr, "it has no code for this GPU");
    *name = found;
  });
  std::string bytes;
  for_each_loaded([&](const Loaded& each) {
    if (each.has(*name) && each.isa() == gpu.isa) bytes = each.bytes;
  });
  require(!bytes.empty(), "ROCr does not have its kernel");
  const auto kernel = describe(known.library_for(bytes), *name);
  const std::lock_guard lock(known.mutex);
  return known.symbols[key] = kernel;
}

}  // namespace transom::rocm
