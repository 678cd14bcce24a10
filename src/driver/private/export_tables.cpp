// The undocumented tables of functions that a statically linked cudart gets from cuGetExportTable.
// The facts come from ZLUDA's public description of them, and from watching calls arrive.
#include "core/device/capability.h"
#include "core/launch/kernel_times.h"
#include "core/stream/primary_context.h"
#include "driver/exported.h"
#include "driver/private/runtime_handshake.h"
#include "stubs/own_table.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::driver {
namespace {

constexpr size_t kMaxSlots = 128;

struct ExportTable {
  std::string_view id;
  std::vector<const void*> slots;
};

const void* table_with_id(std::string_view id);

constexpr std::string_view kRuntimeTable = "6bd5fb6c5bf4e74a8987d93912fd9df9";
constexpr std::string_view kHandshakeTable = "d4082055bde6704b8d34ba123c66e1f2";

template <auto kBody>
struct Guarded;
template <class... Arguments, void (*kBody)(Arguments...)>
struct Guarded<kBody> {
  static int call(Arguments... arguments) {
    return stubs::guarded("a private driver function", [&] { kBody(arguments...); });
  }
};

template <auto kBody>
const void* slot() {
  return reinterpret_cast<const void*>(&Guarded<kBody>::call);
}

template <size_t kSlot>
void unknown_slot() {
  fail(CUDA_ERROR_NOT_SUPPORTED, text("slot {} of an export table is not known to Transom", kSlot));
}

void load_wrapped_fatbin(CUmodule* module, const void* wrapper) { driver::cuModuleLoadData(module, wrapper); }

void load_bare_fatbin(const void* fatbin, CUmodule* module) { driver::cuModuleLoadData(module, fatbin); }

void get_primary_context(CUcontext* context, CUdevice device) {
  out(context).set(handle_of(*core::primary_context_of(core::device_at(device)).get()));
}

// The runtime announces things that only NVIDIA's own compilers and tools act on.
void acknowledge() {}

// One flag for each API function says whether a profiler wants to hear of it.
template <size_t kCount>
void get_tracing_flags(const uint32_t** flags, size_t* count) {
  static std::array<uint32_t, kCount> none{};
  *flags = none.data();
  *count = kCount;
}

std::shared_ptr<core::Context> storage_context(CUcontext handle) {
  return handle == nullptr ? core::current_context() : core::find_context(handle);
}

void put_in_context(CUcontext context, void* key, void* value, void (*on_destroy)(CUcontext, void*, void*)) {
  storage_context(context)->attach(key, {value, on_destroy});
}

void remove_from_context(CUcontext context, void* key) { storage_context(context)->detach(key); }

void get_from_context(void** value, CUcontext context, void* key) {
  const auto attached = storage_context(context)->attachment(key);
  if (!attached) fail(CUDA_ERROR_INVALID_HANDLE);
  out(value).set(attached->value);
}

void check_context(CUcontext /*context*/, uint32_t* is_special) { out(is_special).set(0); }

void shake_hands(uint32_t runtime_version, uint64_t unix_seconds, Md2Digest* result) {
  out(result).set(answer({runtime_version, unix_seconds, table_with_id(kRuntimeTable),
                          table_with_id(kHandshakeTable), slot<shake_hands>()}));
}

// Slot 0 holds the table's size in bytes, unless it is listed.
ExportTable make_table(std::string_view id, size_t size,
                       std::initializer_list<std::pair<size_t, const void*>> known) {
  auto slots = []<size_t... kSlots>(std::index_sequence<kSlots...>) {
    return std::vector{slot<unknown_slot<kSlots>>()...};
  }(std::make_index_sequence<kMaxSlots>());
  slots[0] = reinterpret_cast<const void*>(size * sizeof(void*));
  for (const auto& [index, function] : known) slots[index] = function;
  return {id, slots};
}

const void* table_with_id(std::string_view id) {
  static const auto* const tables = new std::vector{
      make_table(kRuntimeTable, 13,
                 {{1, slot<load_wrapped_fatbin>()},
                  {2, slot<get_primary_context>()},
                  {6, slot<load_wrapped_fatbin>()},
                  {7, slot<acknowledge>()},
                  {8, slot<load_bare_fatbin>()},
                  {12, slot<acknowledge>()}}),
      make_table(kHandshakeTable, 3, {{1, slot<shake_hands>()}}),
      // Thread state for tools.
      make_table("42d85a8123f6cb478298f6e78a3aecdc", 4, {}),
      make_table("a094798c2e742e7493f20800200c0a66", 7,
                 {{2, slot<get_tracing_flags<1024>>()}, {6, slot<get_tracing_flags<14>>()}}),
      make_table(
          "c693336e1121df11a8c368f355d89593", 4,
          {{0, slot<put_in_context>()}, {1, slot<remove_from_context>()}, {2, slot<get_from_context>()}}),
      // From 13.4 on, the runtime will not start without this one, but has not been seen to call it.
      make_table("21318c60971432488ca641ff7324c8f2", kMaxSlots, {}),
      make_table("0ca50b8c1004929a89a7d0df10e77286", 2, {{1, slot<driver::cuCtxCreate_v2>()}}),
      make_table("263e88607cd2614392f6bbd5006dfa7e", 4,
                 {{2, slot<check_context>()}, {3, slot<acknowledge>()}}),
  };
  const auto found = std::ranges::find(*tables, id, &ExportTable::id);
  return found == tables->end() ? nullptr : found->slots.data();
}

void get_compute_capability(unsigned* capability) { out(capability).set(core::compute_capability()); }

void get_primary_device(CUdevice* device) {
  const auto context = core::try_find<core::Context>(core::current_handle());
  if (context && context->kind == core::Context::Kind::kPrimary) out(device).set(context->device.ordinal);
}

constexpr stubs::OwnTable kOwnTable{Guarded<get_compute_capability>::call, Guarded<get_primary_device>::call,
                                    Guarded<core::watch_kernels>::call};

}  // namespace

void cuGetExportTable(const void** table, const CUuuid* id) {
  if (std::ranges::equal(deref(id).bytes, stubs::kOwnTableId.bytes)) return out(table).set(&kOwnTable);
  std::string digits;
  for (const unsigned char byte : deref(id).bytes) digits += text("{:02x}", byte);
  out(table).set(table_with_id(digits));
  log::debug(text("export table {} is {}", digits, *table == nullptr ? "unknown" : "known"));
  // NVRTC and others probe for tables that they can do without.
  if (*table == nullptr) fail(kInvalidValue);
}

}  // namespace transom::driver
