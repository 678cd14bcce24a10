// The translator as its callers see it. Nothing here loads LLVM: results come from the code cache, or from
// transom-jit in a process of its own. Every function may be called from several threads at once.
#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ptx-jit/target/gpus.h"

namespace transom::jit {

// The message is one line that names the cause, with line and column where the PTX is at fault.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    kInvalidPtx,
    kUnsupported,
    kUnresolvedSymbol,
    kCompilerMissing,
    kCompilerFailed,
    kPastLimit,  // Of the translator, or of PTX.
    kPastGpuLimit,
    kInterrupted,  // By a shortage or a signal, so another try may succeed.
  };
  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// One or more PTX texts, linked into one module.
struct Source {
  // Bytes that determine the texts, such as their compressed form: a cache hit then decompresses nothing.
  Source(const std::vector<std::string_view>& identity, std::function<std::vector<std::string>()> read);
  explicit Source(std::string ptx);

  std::string digest;
  std::function<std::vector<std::string>()> read;
};

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct KernelInterface {
  std::string name;
  std::vector<Parameter> parameters;
  uint32_t parameter_bytes = 0;
  uint32_t static_shared_bytes = 0;      // As CUDA counts them.
  uint32_t max_threads = 1024;           // From .maxntid or .reqntid.
  std::vector<uint32_t> required_block;  // From .reqntid: three sizes, or none.
  uint64_t address = 0;                  // As the kernels that launch it know it.
  bool defers_functions = false;
  bool has_products = false;  // Of matrices.
};

// A module's variables lie in two blocks, which are zero wherever no initialiser says otherwise.
enum class Block { kDevice, kManaged };

struct Location {
  Block block = Block::kDevice;
  uint64_t offset = 0;
};

struct Variable {
  std::string name;
  Location location;
  uint64_t size = 0;
  bool is_constant = false;
  std::string initial_bytes;  // May be shorter than `size`.
};

// An initialiser that holds (some bytes of) a variable's address.
struct Relocation {
  Location place;
  Location target;
  uint32_t first_byte = 0;
  uint32_t byte_count = 8;
};

struct ModuleInterface {
  uint32_t target = 0;  // 80 for sm_80.
  uint64_t device_bytes = 0;
  uint64_t managed_bytes = 0;
  uint64_t alignment = 1;
  std::vector<KernelInterface> kernels;
  std::vector<Variable> variables;
  std::vector<Relocation> relocations;
};

enum class Output { kCodeObject, kLlvm, kAssembly };

// A 32-bit word of the kernarg segment, which kernel_abi.h lays out.
struct KnownWord {
  uint32_t index = 0;
  uint32_t value = 0;
  auto operator<=>(const KnownWord&) const = default;
};

// What the caller promises of every launch of the code.
struct Specialisation {
  std::vector<uint32_t> block;  // Three sizes, or none.
  std::vector<KnownWord> words;
  auto operator<=>(const Specialisation&) const = default;
};

// Where a shared variable lies. It is known by the place of its name in the PTX.
struct SharedPlace {
  uint32_t text = 0;
  uint64_t position = 0;
  uint32_t offset = 0;
  auto operator<=>(const SharedPlace&) const = default;
};

// All that a deferred function knows of its kernel. Kernels with equal frames share the functions' code.
struct Frame {
  uint32_t functions = 0;  // In the module; zero unless the kernel defers any.
  uint32_t parameter_bytes = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t dynamic_shared_alignment = 1;
  std::vector<SharedPlace> shared;
  std::vector<uint32_t> block;  // Three sizes, or none.
  bool spills_shared = false;
  auto operator<=>(const Frame&) const = default;
};

// The symbols of a deferred function's code object. The kernel only shows what a call of it needs.
inline constexpr const char* kDeferredFunction = "transom_function";
inline constexpr const char* kDeferredCaller = "transom_caller";

// In a block whose warps have a wave each.
inline constexpr uint32_t kMaxMirroredThreads = 256;

struct Request {
  std::string gpu;  // The code runs whatever the GPU's xnack and sramecc settings are.
  std::vector<std::string> kernels;
  bool spills_shared = false;  // For launches that need more shared memory than the GPU has.
  Output output = Output::kCodeObject;
  Specialisation specialisation;
  uint64_t function = 0;  // In place of kernels: the address of a deferred function.
  Frame frame;
  bool mirrors_warps = false;  // If the kernel allows. The block must have whole warps in its rows.
};

// What holds for the shape of a launch.
struct BlockRule {
  // A thread's index along x then fits a signed word.
  static constexpr uint32_t kShortGridBlocks = 1 << 21;

  uint32_t row_multiple = 1;     // Divides blockDim.x.
  uint32_t thread_multiple = 1;  // Divides the number of threads.
  bool is_one_row = false;
  bool has_short_grid = false;

  bool admits(const std::array<uint32_t, 3>& block, const std::array<uint32_t, 3>& grid) const {
    const uint32_t rows = block[1] * block[2];
    // Every launch asks, and a division is a good part of its cost.
    const auto divides = [](uint32_t unit, uint32_t count) {
      return (unit & (unit - 1)) == 0 ? (count & (unit - 1)) == 0 : count % unit == 0;
    };
    return divides(row_multiple, block[0]) && divides(thread_multiple, block[0] * rows) &&
           (!is_one_row || rows == 1) && (!has_short_grid || grid[0] <= kShortGridBlocks);
  }
};

// The bytes that a kernel may reach through one pointer, as offsets from it, if its grid is one row of up to
// kMaxBlocks. Block b keeps from `first + b * stride` to `end + b * stride`, and every block below `limit`.
struct Footprint {
  static constexpr uint32_t kMaxBlocks = 4096;
  static constexpr unsigned kBits = 48;
  static constexpr int64_t kAnywhere = int64_t{1} << kBits;

  uint32_t pointer = 0;  // Its offset in the kernarg segment.
  bool writes = false;
  int64_t first = -kAnywhere;
  int64_t end = kAnywhere;
  int64_t stride = 0;
  int64_t limit = kAnywhere;
};

// What a launch needs to know beyond the code object's symbol `NAME.kd`.
struct KernelResources {
  uint32_t vector_registers = 0;
  uint32_t waves_per_simd = 0;  // As far as registers limit them.
  uint32_t max_threads = 1024;
  bool uses_messages = false;  // printf or assert.
  bool uses_printf = false;
  bool uses_heap = false;
  bool uses_alloca = false;
  bool launches_kernels = false;
  bool reads_grid_id = false;
  bool flushes_subnormals = false;  // By the wave's mode.
  bool is_mirrored = false;     // Each warp has a wave to itself, so a workgroup's rows are twice as long.
  bool writes_through = false;  // Its packet needs no release for the GPU's other kernels.
  uint32_t fixed_shared_bytes = 0;  // Before the dynamic part, wherever they lie.
  uint32_t spill_boundary = 0;      // If shared memory spills: the first offset that lies in global memory.
  // The offsets in the kernarg segment of the pointers that LaunchArguments::own_memory should be about.
  std::vector<uint32_t> atomic_pointers;
  std::vector<Footprint> footprints;  // All of them, or none if the kernel cannot be fused.
  BlockRule blocks;                   // Any other launch needs code that is specialised for its block.
  Frame frame;
};

struct Translation {
  std::string bytes;
  std::vector<KernelResources> kernels;  // In the order of the request.
};

// Checks the syntax of the whole source, and lays out its variables and parameters.
ModuleInterface describe(const Source& source);
Translation translate(const Source& source, const Request& request);

struct Part {
  const Source* source;
  std::string kernel;
  Specialisation specialisation;
};

inline constexpr const char* kFusedKernel = "transom_fused";
inline constexpr uint32_t kFusedAlignment = 16;

// Makes kFusedKernel, which runs each part in turn, with a barrier of the block between them. They must have
// footprints, one block shape and one mode. Their kernarg segments lie end to end, at kFusedAlignment.
Translation fuse(const std::vector<Part>& parts, const std::string& gpu);

struct KernelProblem {
  std::string kernel;
  Error::Kind kind = Error::Kind::kUnsupported;
  std::string message;
};

// Lowers every kernel to verified IR without generating code, and lists those that cannot be translated.
std::vector<KernelProblem> check(const Source& source, const std::string& gpu);

// The version of transom-jit and of its LLVM and comgr, for `transom info`.
std::string compiler_version();

}  // namespace transom::jit
