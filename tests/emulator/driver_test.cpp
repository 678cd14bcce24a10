#include <dlfcn.h>

#include <algorithm>

#include "hsa.h"
#include "support/settings.h"
#include "support/text.h"
#include "transom/emulator.h"

namespace emulator_test {
namespace {

std::vector<u32> read_words(const void* from, const Agent& gpu, size_t count) {
  u32* staging = host_words(count);
  copy_words(staging, hsa_system().host, from, gpu, count);
  return {staging, staging + count};
}

TEST_CASE("installing says what is wrong with its arguments", "[hsa]") {
  install_emulator();
  void* emulator = dlopen("libtransom-emulator.so", RTLD_NOW | RTLD_NOLOAD);
  auto* install =
      reinterpret_cast<decltype(&transom_emulator_install)>(dlsym(emulator, "transom_emulator_install"));
  void* rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
  CHECK(std::string(install(rocr, "gfx1100,sm_80"))
            .starts_with("cannot emulate 'sm_80'; the choices are gfx90a"));
  CHECK(std::string(install(rocr, "")).starts_with("cannot emulate 0 GPUs"));
  CHECK(std::string(install(emulator, "gfx1100")) == "that library is not ROCr");
  CHECK(std::string(install(rocr, "gfx1100")) == "the emulator is already installed");
}

TEST_CASE("VRAM starts as junk, and runs out cleanly", "[hsa]") {
  // No test destroys a queue on this GPU. When an allocation fails, ROCr 6.3 visits every queue that
  // the GPU has ever had, freed or not.
  const Agent& gpu = hsa_system().gpus[4];
  u32* large = device_words(gpu, size_t{5} << 28);
  const std::vector<u32> first = read_words(large, gpu, 1000);
  CHECK(std::ranges::count(first, 0) == 0);
  void* second = nullptr;
  CHECK(hsa_amd_memory_pool_allocate(gpu.pool, size_t{5} << 30, 0, &second) ==
        HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  REQUIRE_HSA(hsa_amd_memory_pool_free(large));
  REQUIRE_HSA(hsa_amd_memory_pool_free(device_words(gpu, size_t{5} << 28)));
}

TEST_CASE("kernels reach locked host memory", "[hsa]") {
  std::vector<u32> words(5000);
  void* seen_by_gpu = nullptr;
  REQUIRE_HSA(
      hsa_amd_memory_lock(&words[1], 4096 * sizeof(u32), &hsa_system().gpus[0].handle, 1, &seen_by_gpu));
  TestQueue queue;
  await_zero(queue.dispatch("store_value", seen_by_gpu, 1, 64));
  REQUIRE_HSA(hsa_amd_memory_unlock(&words[1]));
  CHECK(words == tabulate(5000, [](u32 index) { return index <= 4096 ? index : 0; }));
}

TEST_CASE("read-only memory can be locked only through SVM", "[hsa]") {
  static constexpr std::array<u32, 4096> kConstants{1};
  void* seen_by_gpu = nullptr;
  const hsa_agent_t& gpu = hsa_system().gpus[0].handle;
  bool has_svm = false;
  REQUIRE_HSA(hsa_system_get_info(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED, &has_svm));
  CHECK(has_svm ==
        (hsa_amd_memory_lock(const_cast<u32*>(kConstants.data()), sizeof kConstants,
                             const_cast<hsa_agent_t*>(&gpu), 1, &seen_by_gpu) == HSA_STATUS_SUCCESS));
}

TEST_CASE("a peer GPU reaches memory that it has been allowed", "[hsa]") {
  const Agent& owner = hsa_system().gpus[GENERATE(1, 3)];
  const Agent& peer = hsa_system().gpus[0];
  u32* words = device_words(owner, 64);
  const hsa_agent_t both[] = {owner.handle, peer.handle};
  REQUIRE_HSA(hsa_amd_agents_allow_access(2, both, nullptr, words));
  TestQueue queue;
  await_zero(queue.dispatch("store_value", words, 7));
  u32* copy = device_words(peer, 64);
  REQUIRE_HSA(hsa_amd_agents_allow_access(2, both, nullptr, copy));
  copy_words(copy, peer, words, owner, 64);
  CHECK(read_words(copy, peer, 64) == tabulate(64, [](u32 index) { return index + 7; }));
}

TEST_CASE("virtual memory maps one allocation at two addresses", "[hsa]") {
  constexpr size_t kBytes = 2 << 20;
  const Agent& gpu = hsa_system().gpus[0];
  void* reserved = nullptr;
  hsa_amd_vmem_alloc_handle_t memory{};
  REQUIRE_HSA(hsa_amd_vmem_address_reserve(&reserved, 2 * kBytes, 0, 0));
  REQUIRE_HSA(hsa_amd_vmem_handle_create(gpu.pool, kBytes, MEMORY_TYPE_PINNED, 0, &memory));
  u32* views[] = {static_cast<u32*>(reserved), reinterpret_cast<u32*>(static_cast<char*>(reserved) + kBytes)};
  const hsa_amd_memory_access_desc_t access[] = {{HSA_ACCESS_PERMISSION_RW, gpu.handle},
                                                 {HSA_ACCESS_PERMISSION_RW, hsa_system().host.handle}};
  for (u32* view : views) {
    REQUIRE_HSA(hsa_amd_vmem_map(view, kBytes, 0, memory, 0));
    REQUIRE_HSA(hsa_amd_vmem_set_access(view, kBytes, access, 2));
  }
  TestQueue queue;
  await_zero(queue.dispatch("store_value", views[1] - 30, 0));
  CHECK(views[0][0] == 30);
  CHECK(views[1][kBytes / sizeof(u32) - 1] == 29);
  for (u32* view : views) REQUIRE_HSA(hsa_amd_vmem_unmap(view, kBytes));
  REQUIRE_HSA(hsa_amd_vmem_handle_release(memory));
  REQUIRE_HSA(hsa_amd_vmem_address_free(reserved, 2 * kBytes));
}

TEST_CASE("fill the parent's memory", "[.child]") {
  const std::vector<std::string> words =
      transom::split(transom::environment("SHARED_HANDLE").value_or(""), ',');
  hsa_amd_ipc_memory_t handle{};
  std::ranges::transform(words, handle.handle, [](const std::string& word) { return std::stoul(word); });
  void* attached = nullptr;
  REQUIRE_HSA(hsa_amd_ipc_memory_attach(&handle, 4096, 1, &hsa_system().gpus[0].handle, &attached));
  REQUIRE_HSA(hsa_amd_memory_fill(attached, 42, 1024));
  REQUIRE_HSA(hsa_amd_ipc_memory_detach(attached));
}

TEST_CASE("another process writes to shared VRAM", "[hsa]") {
  const Agent& gpu = hsa_system().gpus[0];
  u32* words = device_words(gpu, 1024);
  hsa_amd_ipc_memory_t handle{};
  REQUIRE_HSA(hsa_amd_ipc_memory_create(words, 4096, &handle));
  const auto parts = tabulate(8, [&](size_t index) { return std::to_string(handle.handle[index]); });
  CHECK(run_in_child("fill the parent's memory", {"SHARED_HANDLE=" + transom::join(parts, ",")}) == 0);
  CHECK(read_words(words, gpu, 1024) == std::vector<u32>(1024, 42));
}

}  // namespace
}  // namespace emulator_test
