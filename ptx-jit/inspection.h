// What TRANSOM_PASSES asks of a compilation: to verify, dump, time or skip its passes.
#pragma once
#include <llvm/IR/Module.h>

#include <chrono>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace transom::jit {

enum class PassKind : uint8_t {
  kRequired,      // There is no code without it.
  kSemantics,     // Results differ from NVIDIA's without it.
  kOptimisation,  // Only speed differs without it.
  kRemedy,        // For a fault in LLVM.
};

std::string_view name_of(PassKind kind);

struct PassName {
  std::string_view name;
  PassKind kind;
};

// Throws Error, naming the step that left the IR invalid.
void verify(const llvm::Module& module, std::string_view step);

class Inspection {
 public:
  // The steps before the first pass and after the last.
  static constexpr std::string_view kLowering = "lower";
  static constexpr std::string_view kCodeGeneration = "generate-code";

  // Throws Error if the setting is not understood.
  Inspection(std::string_view setting, std::span<const PassName> passes);

  bool skips(std::string_view pass) const { return skipped_.contains(pass); }
  bool schedules_all() const { return schedules_all_; }
  const std::vector<std::string>& llvm_options() const { return llvm_options_; }

  // Each step reports here when it ends, or when its turn has passed.
  void after(std::string_view step, const llvm::Module& module, bool has_run = true);
  void note_time(std::string_view step);
  // The dumps and the times.
  std::string report(std::string_view subject) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::set<std::string_view> skipped_;
  std::set<std::string_view> dumped_;
  bool verifies_ = false;
  bool times_ = false;
  bool schedules_all_ = false;
  std::vector<std::string> llvm_options_;

  Clock::time_point start_ = Clock::now();
  std::string dumps_;
  std::string timings_;
};

}  // namespace transom::jit
