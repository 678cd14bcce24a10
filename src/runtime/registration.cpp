#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "runtime/exported.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::runtime {
namespace {

struct Fatbin {
  const void* wrapper;
  std::vector<const void*> host_addresses;
  std::vector<std::pair<void**, const char*>> managed_variables;
  std::mutex mutex;
  CUlibrary library = nullptr;
};

struct Symbol {
  Fatbin* fatbin;
  const char* name;
  SymbolKind kind;
  CUkernel kernel = nullptr;  // Read and written atomically.
};

// Each object file that instantiates a template registers the same host address.
struct Registry {
  std::shared_mutex mutex;
  std::unordered_multimap<const void*, Symbol> symbols;
};

// Spares a thread the registry's lock for the kernels that it keeps launching, until a binary is unloaded.
struct RecentKernel {
  const void* function;
  CUkernel kernel;
  uint64_t unloads;
};
using RecentKernels = std::array<RecentKernel, 251>;
std::atomic<uint64_t> unloads = 1;

Fatbin& fatbin_of(void** handle) { return *reinterpret_cast<Fatbin*>(handle); }

void add_symbol(Fatbin& fatbin, const void* host_address, const char* name, SymbolKind kind) {
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  registry.symbols.emplace(host_address, Symbol{&fatbin, name, kind});
  fatbin.host_addresses.push_back(host_address);
}

// The symbol lasts until its binary is unloaded, and with it the address that the caller asks about.
Symbol* find_symbol(const void* host_address) {
  auto& registry = immortal<Registry>();
  const std::shared_lock lock(registry.mutex);
  const auto found = registry.symbols.find(host_address);
  return found == registry.symbols.end() ? nullptr : &found->second;
}

CUlibrary library_of(Fatbin& fatbin) {
  const std::lock_guard lock(fatbin.mutex);
  if (fatbin.library != nullptr) return fatbin.library;
  CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* is_preserved = reinterpret_cast<void*>(1);
  cu::LibraryLoadData(&fatbin.library, fatbin.wrapper, nullptr, nullptr, 0, &option, &is_preserved, 1);
  for (const auto& [host_pointer, name] : fatbin.managed_variables) {
    cu::LibraryGetManaged(reinterpret_cast<CUdeviceptr*>(host_pointer), nullptr, fatbin.library, name);
    add_symbol(fatbin, *host_pointer, name, SymbolKind::kVariable);
  }
  return fatbin.library;
}

CUkernel look_up_kernel(const void* function) {
  Symbol* symbol = find_symbol(function);
  if (symbol == nullptr || symbol->kind != SymbolKind::kKernel) {
    // The driver's handles lie above every address.
    if (address_of(function) >> 56 != 0) return static_cast<CUkernel>(const_cast<void*>(function));
    fail(cudaErrorInvalidDeviceFunction, text("{} is not a kernel", function));
  }
  const std::atomic_ref known(symbol->kernel);
  CUkernel kernel = known;
  if (kernel != nullptr) return kernel;
  const CUresult result = cu::LibraryGetKernel.status(&kernel, library_of(*symbol->fatbin), symbol->name);
  if (result == CUDA_ERROR_NOT_FOUND)
    fail(cudaErrorInvalidDeviceFunction, text("the binary's PTX lacks {}", symbol->name));
  if (result != CUDA_SUCCESS) fail(result);
  return known = kernel;
}

}  // namespace

void** __cudaRegisterFatBinary(void* wrapper) { return reinterpret_cast<void**>(new Fatbin{wrapper}); }

// Nothing waits for the end: the binary is read when it is first used.
void __cudaRegisterFatBinaryEnd(void** /*fatbin*/) {}

void __cudaUnregisterFatBinary(void** handle) {
  const std::unique_ptr<Fatbin> fatbin(&fatbin_of(handle));
  if (fatbin->library != nullptr) cu::LibraryUnload.status(fatbin->library);
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  ++unloads;
  for (const void* address : fatbin->host_addresses) {
    for (auto [entry, end] = registry.symbols.equal_range(address); entry != end;) {
      entry = entry->second.fatbin == fatbin.get() ? registry.symbols.erase(entry) : std::next(entry);
    }
  }
}

void __cudaRegisterFunction(void** fatbin, const void* host_function, const char* /*device_function*/,
                            const char* name) {
  add_symbol(fatbin_of(fatbin), host_function, name, SymbolKind::kKernel);
}

void __cudaRegisterVar(void** fatbin, const void* host_variable, const char* /*device_address*/,
                       const char* name) {
  add_symbol(fatbin_of(fatbin), host_variable, name, SymbolKind::kVariable);
}

void __cudaRegisterManagedVar(void** fatbin, void** host_pointer, const char* /*device_address*/,
                              const char* name) {
  fatbin_of(fatbin).managed_variables.emplace_back(host_pointer, name);
  add_symbol(fatbin_of(fatbin), host_pointer, name, SymbolKind::kVariable);
}

void __cudaRegisterTexture(void** fatbin, const void* host_variable, const void** /*device_address*/,
                           const char* name, int /*dimensions*/, int reads_fractions) {
  add_symbol(fatbin_of(fatbin), host_variable, name,
             reads_fractions != 0 ? SymbolKind::kNormalisedTexture : SymbolKind::kTexture);
}

void __cudaRegisterSurface(void** fatbin, const void* host_variable, const void** /*device_address*/,
                           const char* name) {
  add_symbol(fatbin_of(fatbin), host_variable, name, SymbolKind::kSurface);
}

char __cudaInitModule(void** fatbin) {
  try {
    require_context();
    library_of(fatbin_of(fatbin));
    return 1;
  } catch (...) {
    stubs::report_exception("__cudaInitModule");
    return 0;
  }
}

// nvcc's code asks once and ignores a failure, so the real look-up waits for the launch, which can report it.
void __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  out(kernel).set(static_cast<cudaKernel_t>(const_cast<void*>(host_function)));
}

CUkernel kernel_for(const void* function) {
  RecentKernel& recent =
      thread_state<RecentKernels>()[address_of(function) % std::tuple_size_v<RecentKernels>];
  if (const uint64_t now = unloads; recent.function != function || recent.unloads != now)
    recent = {function, look_up_kernel(function), now};
  return recent.kernel;
}

CUfunction function_for(const void* function) {
  CUfunction found = nullptr;
  cu::KernelGetFunction(&found, kernel_for(function));
  return found;
}

const void* host_function_of(CUkernel kernel) {
  auto& registry = immortal<Registry>();
  const std::shared_lock lock(registry.mutex);
  for (auto& [host_address, symbol] : registry.symbols) {
    if (std::atomic_ref(symbol.kernel) == kernel) return host_address;
  }
  return kernel;
}

SymbolKind kind_of(const void* symbol) {
  const Symbol* found = find_symbol(symbol);
  return found == nullptr ? SymbolKind::kUnknown : found->kind;
}

std::pair<CUmodule, const char*> name_in_context(const void* symbol) {
  const Symbol& found = deref(find_symbol(symbol));
  CUmodule module = nullptr;
  cu::LibraryGetModule(&module, library_of(*found.fatbin));
  return {module, found.name};
}

DeviceVariable variable_for(const void* host_address) {
  Symbol* symbol = find_symbol(host_address);
  require(symbol != nullptr && symbol->kind == SymbolKind::kVariable,
          "the symbol is not a __device__ or __constant__ variable", cudaErrorInvalidSymbol);
  DeviceVariable variable;
  const CUresult result = cu::LibraryGetGlobal.status(&variable.address, &variable.size,
                                                      library_of(*symbol->fatbin), symbol->name);
  if (result == CUDA_ERROR_NOT_FOUND)
    fail(cudaErrorInvalidSymbol, text("the binary's PTX lacks {}", symbol->name));
  if (result != CUDA_SUCCESS) fail(result);
  return variable;
}

void cudaGetKernel(cudaKernel_t* kernel, const void* function) { out(kernel).set(kernel_for(function)); }

void cudaGetFuncBySymbol(cudaFunction_t* handle, const void* function) {
  out(handle).set(function_for(function));
}

void cudaGetSymbolAddress(void** address, const void* symbol) {
  out(address).set(reinterpret_cast<void*>(variable_for(symbol).address));
}

void cudaGetSymbolSize(size_t* size, const void* symbol) { out(size).set(variable_for(symbol).size); }

}  // namespace transom::runtime
