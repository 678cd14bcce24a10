#include "core/code/variants.h"

#include <algorithm>
#include <utility>

#include "core/device/platform.h"
#include "transom/kernel_abi.h"

namespace transom::core {
namespace {

size_t parameter_words(std::span<const uint32_t> segment) {
  return segment.size() - sizeof(abi::LaunchArguments) / sizeof(uint32_t);
}

// Addresses differ from run to run, so their variants would never be found in the cache, and a constant
// address is no cheaper than a loaded one. Linux puts heaps and mappings near the top of 47 bits.
bool is_half_of_address(std::span<const uint32_t> segment, size_t index) {
  const uint32_t high = segment[index | 1];
  return high >= 0x5500 && high <= 0x7fff;
}

}  // namespace

KernelCode KernelCode::load(const hsa::Gpu& gpu, const std::string& name, jit::Translation translation) {
  auto executable = std::make_shared<hsa::Executable>(gpu, std::move(translation.bytes));
  const hsa::KernelSymbol symbol = executable->kernel(name);
  return {std::move(executable), symbol, translation.kernels.at(0)};
}

const KernelCode* Variants::find(std::span<const uint32_t> segment) const {
  const auto holds = [&](const jit::KnownWord& word) { return segment[word.index] == word.value; };
  for (const KernelCode& variant : std::span(variants_).first(count_.load(std::memory_order_acquire))) {
    if (std::ranges::all_of(variant.specialisation.words, holds)) return &variant;
  }
  return nullptr;
}

std::optional<jit::Specialisation> Variants::observe(std::span<const uint32_t> segment) {
  const SpecialisationSettings& settings = specialisation_settings();
  if (settings.mode == Specialise::kOff || is_busy_.load(std::memory_order_relaxed) ||
      is_busy_.exchange(true))
    return std::nullopt;
  const size_t parameters = parameter_words(segment);
  for (size_t slot = 0; slot < std::min(kShapeWords + parameters, kWatchedWords); ++slot) {
    const uint32_t word = segment[slot < kShapeWords ? parameters + slot : slot - kShapeWords];
    if (std::exchange(last_[slot], word) == word) continue;
    if (launches_ != 0) changed_lately_.set(slot);
    if (launches_ != 0 || count_ != 0) changed_ever_.set(slot);
  }
  // Each further variant has to earn its compilation with twice as many launches.
  if (++launches_ >= uint64_t{settings.hot_launches} << count_) return constant_words(segment);
  is_busy_ = false;
  return std::nullopt;
}

jit::Specialisation Variants::constant_words(std::span<const uint32_t> segment) const {
  // The last variant has to serve whatever follows, so it relies only on what has never changed.
  const auto& changed = count_ + 1 == kMaxVariants ? changed_ever_ : changed_lately_;
  const size_t parameters = parameter_words(segment);
  jit::Specialisation found;
  if (!changed[0] && !changed[1] && !changed[2]) found.block.assign(last_.begin(), last_.begin() + 3);
  for (size_t slot = 0; slot < std::min(kShapeWords + parameters, kWatchedWords); ++slot) {
    const uint32_t index = slot < kShapeWords ? parameters + slot : slot - kShapeWords;
    if (!changed[slot] && (slot < kShapeWords || !is_half_of_address(segment, index)))
      found.words.push_back({index, last_[slot]});
  }
  return found;
}

void Variants::add(KernelCode code) {
  variants_[count_] = std::move(code);
  launches_ = 0;
  changed_lately_.reset();
  is_busy_ = ++count_ == kMaxVariants;
}

void Variants::try_again() {
  launches_ = 0;
  is_busy_ = false;
}

}  // namespace transom::core
