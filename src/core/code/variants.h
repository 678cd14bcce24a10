// A kernel's specialised code on one GPU, and what its launches have had in common.
#pragma once
#include <array>
#include <atomic>
#include <bitset>
#include <mutex>
#include <span>

#include "hsa/executable.h"
#include "image/code_object.h"
#include "ptx-jit/client/translator.h"

namespace transom::core {

// Code on one GPU. It finds its variables through its arguments, so all contexts share it.
struct KernelCode {
  std::shared_ptr<hsa::Executable> executable;
  hsa::KernelSymbol symbol;
  jit::KernelResources resources;
  const image::NativeKernel* native = nullptr;  // Null if it was translated.
  jit::Specialisation specialisation;           // Empty unless it is a variant.

  static KernelCode load(const hsa::Gpu& gpu, const std::string& name, jit::Translation translation);
};

// A `segment` is a launch's whole kernarg segment. Launching threads never wait here.
class Variants {
 public:
  // Null unless the launch keeps every promise that some variant was compiled with.
  const KernelCode* find(std::span<const uint32_t> segment) const;

  // Takes note of a launch that no variant fits. Once it has asked for one, it rests until that is added.
  std::optional<jit::Specialisation> observe(std::span<const uint32_t> segment);
  void add(KernelCode code);
  // The variant that it asked for could not be had for the moment.
  void try_again();

 private:
  static constexpr size_t kMaxVariants = 4;
  // The launch's shape, then as many words of the parameters as fit.
  static constexpr size_t kShapeWords = 8;
  static constexpr size_t kWatchedWords = kShapeWords + 120;

  jit::Specialisation constant_words(std::span<const uint32_t> segment) const;

  std::array<KernelCode, kMaxVariants> variants_;
  std::atomic<size_t> count_ = 0;

  // Held by the thread that observes, and from a request until its variant is added.
  std::atomic<bool> is_busy_ = false;
  unsigned launches_ = 0;
  std::array<uint32_t, kWatchedWords> last_{};
  std::bitset<kWatchedWords> changed_lately_;
  std::bitset<kWatchedWords> changed_ever_;
};

}  // namespace transom::core
