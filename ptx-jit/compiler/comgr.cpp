#include "ptx-jit/compiler/comgr.h"

#include <amd_comgr/amd_comgr.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <vector>

#include "ptx-jit/client/translator.h"
#include "support/host.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::jit {
namespace {

void require_comgr(amd_comgr_status_t status) {
  if (status == AMD_COMGR_STATUS_SUCCESS) return;
  const char* reason = "unknown error";
  amd_comgr_status_string(status, &reason);
  throw Error(Error::Kind::kCompilerFailed, text("comgr failed: {}", reason));
}

// Owns the handle that `create` writes through its last argument.
template <class Handle, amd_comgr_status_t (*Destroy)(Handle)>
class Owned {
 public:
  explicit Owned(auto create, auto... arguments) { require_comgr(create(arguments..., &handle_)); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Destroy(handle_); }
  Handle operator*() const { return handle_; }

 private:
  Handle handle_{};
};

using Data = Owned<amd_comgr_data_t, amd_comgr_release_data>;
using DataSet = Owned<amd_comgr_data_set_t, amd_comgr_destroy_data_set>;
using ActionInfo = Owned<amd_comgr_action_info_t, amd_comgr_destroy_action_info>;
using Metadata = Owned<amd_comgr_metadata_node_t, amd_comgr_destroy_metadata>;

std::string read_sized(auto get, auto handle) {
  size_t size = 0;
  require_comgr(get(handle, &size, nullptr));
  std::string bytes(size, '\0');
  require_comgr(get(handle, &size, bytes.data()));
  return bytes;
}

std::string first_of_kind(const DataSet& set, amd_comgr_data_kind_t kind) {
  return read_sized(amd_comgr_get_data, *Data(amd_comgr_action_data_get_data, *set, kind, 0));
}

// comgr works through temporary files. The disk may be full, and a container may have nowhere to write but
// /dev/shm.
void choose_temporary_folder(size_t input_bytes) {
  constexpr size_t kSpareBytes = 1 << 20;
  for (const std::string& folder :
       {environment("TMPDIR").value_or("/tmp"), std::string("/tmp"), std::string("/dev/shm"),
        cache_directory().value_or("/var/tmp").string()}) {
    std::error_code error;
    const auto space = std::filesystem::space(folder, error);
    const bool is_full = space.capacity != 0 && space.available < kSpareBytes + 4 * input_bytes;
    if (is_full || access(folder.c_str(), W_OK | X_OK) != 0) continue;
    setenv("TMPDIR", folder.c_str(), 1);
    return;
  }
  throw Error(Error::Kind::kInterrupted,
              "comgr needs a folder for temporary files; set TMPDIR to a writable one with free space");
}

// The client stops us with SIGTERM, which must wait until comgr has removed its files.
class TerminationDeferred {
 public:
  TerminationDeferred() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals_, nullptr);
  }
  TerminationDeferred(const TerminationDeferred&) = delete;
  TerminationDeferred& operator=(const TerminationDeferred&) = delete;
  ~TerminationDeferred() { sigprocmask(SIG_UNBLOCK, &signals_, nullptr); }

 private:
  sigset_t signals_{};
};

std::string first_error(const std::string& log) {
  const size_t start = log.find("error:");
  return start == std::string::npos ? "no reason given" : log.substr(start, log.find('\n', start) - start);
}

}  // namespace

std::string link_code_object(std::string_view object) {
  // comgr wants a GPU that it knows, but the linker takes the real one from the object.
  constexpr const char* kAnyIsa = "amdgcn-amd-amdhsa--gfx90a";
  const TerminationDeferred deferred;
  choose_temporary_folder(object.size());
  const Data input(amd_comgr_create_data, AMD_COMGR_DATA_KIND_RELOCATABLE);
  require_comgr(amd_comgr_set_data(*input, object.size(), object.data()));
  require_comgr(amd_comgr_set_data_name(*input, "kernel.o"));
  const DataSet inputs(amd_comgr_create_data_set);
  require_comgr(amd_comgr_data_set_add(*inputs, *input));

  const ActionInfo info(amd_comgr_create_action_info);
  require_comgr(amd_comgr_action_info_set_isa_name(*info, kAnyIsa));
  require_comgr(amd_comgr_action_info_set_logging(*info, true));
  const DataSet outputs(amd_comgr_create_data_set);
  if (amd_comgr_do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, *info, *inputs, *outputs) !=
      AMD_COMGR_STATUS_SUCCESS) {
    throw Error(Error::Kind::kCompilerFailed,
                text("comgr could not link the code: {}",
                     first_error(first_of_kind(outputs, AMD_COMGR_DATA_KIND_LOG))));
  }
  return first_of_kind(outputs, AMD_COMGR_DATA_KIND_EXECUTABLE);
}

std::map<std::string, RegisterCounts> read_register_counts(std::string_view code_object) {
  const Data data(amd_comgr_create_data, AMD_COMGR_DATA_KIND_EXECUTABLE);
  require_comgr(amd_comgr_set_data(*data, code_object.size(), code_object.data()));
  const Metadata root(amd_comgr_get_data_metadata, *data);
  const Metadata kernels(amd_comgr_metadata_lookup, *root, "amdhsa.kernels");
  size_t count = 0;
  require_comgr(amd_comgr_get_metadata_list_size(*kernels, &count));
  std::map<std::string, RegisterCounts> registers;
  for (size_t index = 0; index < count; ++index) {
    const Metadata kernel(amd_comgr_index_list_metadata, *kernels, index);
    const auto field = [&](const char* key) {
      std::string value =
          read_sized(amd_comgr_get_metadata_string, *Metadata(amd_comgr_metadata_lookup, *kernel, key));
      value.pop_back();  // The terminator.
      return value;
    };
    const std::string symbol = field(".symbol");
    registers[symbol.substr(0, symbol.rfind(".kd"))] = {
        .vector = static_cast<uint32_t>(std::stoul(field(".vgpr_count"))),
        .scalar = static_cast<uint32_t>(std::stoul(field(".sgpr_count"))),
        .spilled = static_cast<uint32_t>(std::stoul(field(".vgpr_spill_count")))};
  }
  return registers;
}

std::string comgr_version() {
  size_t major = 0;
  size_t minor = 0;
  amd_comgr_get_version(&major, &minor);
  // comgr renumbers its actions between major versions.
  if (major != AMD_COMGR_INTERFACE_VERSION_MAJOR) {
    throw Error(Error::Kind::kCompilerMissing, text("transom-jit was built for comgr {}, but found {}.{}",
                                                    AMD_COMGR_INTERFACE_VERSION_MAJOR, major, minor));
  }
  return text("comgr {}.{}", major, minor);
}

}  // namespace transom::jit
