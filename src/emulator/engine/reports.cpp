// What a workgroup says when it is stopped.

#include <algorithm>

#include "emulator/engine/workgroup.h"
#include "emulator/memcheck.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// For TRANSOM_MEMCHECK, the translator puts a marker before each access: s_ttracedata, and a branch over
// the distance to a string.
std::string source_line(const Wave& wave) try {
  if (wave.marker == nullptr) return "";
  Tlb& tlb = *wave.group->tlb;
  const u64 field = wave.marker->following() + sizeof(u32);
  std::string line;
  for (u64 at = field + tlb.object<const i32>(field); tlb.object<const char>(at) != 0; ++at)
    line += tlb.object<const char>(at);
  return line.empty() ? "" : ", at " + line;
} catch (const PageFault&) {
  return "";
}

}  // namespace

std::string Workgroup::describe(const Wave& wave, std::string_view reason) const {
  const Kernel& kernel = *dispatch_->kernel;
  const u64 address = wave.next->address;
  return text("the emulated {} stopped kernel {} at `{}` (offset {:#x}): {}", state_.model->name, kernel.name,
              kernel.program.disassembly(address, *state_.tlb), static_cast<i64>(address - kernel.entry),
              reason);
}

std::string Workgroup::thread_name(const Wave& wave, unsigned lane) const {
  const unsigned thread = wave.index * wave.lanes() + lane;
  return text("thread ({}, {}, {}) of block ({}, {}, {})", thread % size_[0], thread / size_[0] % size_[1],
              thread / size_[0] / size_[1], id_[0], id_[1], id_[2]);
}

Failure Workgroup::failure_of(const Wave& wave, const PageFault& fault) const {
  if (!memcheck::is_on()) {
    log::info(describe(
        wave, text("address {:#x} is {}", fault.address, fault.read_only ? "read-only" : "not mapped")));
    return {kMemoryViolationError, fault};
  }
  const Instruction& access = *wave.next;
  const bool is_shared = fault.address >> 32 == kLdsAperture >> 32;
  const memcheck::Finding finding =
      is_shared ? memcheck::Finding{"out-of-bounds",
                                    text("it is at offset {} of the block's {} bytes of shared memory",
                                         static_cast<i32>(fault.address), state_.lds_bytes)}
                : memcheck::explain(fault);
  // The scalar unit loads for all of a wave's threads.
  const unsigned lane =
      access.category == kScalarMemory ? std::countr_zero(wave.exec()) % 64 : wave.stray_lane;
  const char* action =
      access.combine != nullptr ? "atomic update" : (access.writes_memory ? "write" : "read");
  std::string message =
      text("memcheck: {} {} of {} bytes in kernel {}, by {}{}: {}", finding.kind, action, access.bytes,
           demangled(dispatch_->kernel->name), thread_name(wave, lane), source_line(wave), finding.place);
  constexpr int kIllegalAddress = 700;
  memcheck::has_finding = true;
  recording::add_failure(recording::kMemoryChecker, kIllegalAddress, message);
  return {kMemoryViolationError, fault, std::move(message)};
}

Failure Workgroup::overdue() const {
  const auto waves = std::span(waves_).first(wave_count_);
  const auto wave = std::ranges::min_element(waves, {}, &Wave::state);  // One that is running, if any is.
  const std::string name = demangled(dispatch_->kernel->name);
  std::string message = text("timeout: kernel {} has not ended after {} s", name, time_limit());
  if (wave->state != Wave::kEnded) {
    message += text("; {} is at `{}` (offset {:#x})", thread_name(*wave, std::countr_zero(wave->exec()) % 64),
                    dispatch_->kernel->program.disassembly(wave->next->address, *state_.tlb),
                    static_cast<i64>(wave->next->address - dispatch_->kernel->entry));
  }
  has_timed_out = true;
  return {kTrapError, {}, message};
}

}  // namespace transom::emulator
