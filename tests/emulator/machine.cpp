#include "machine.h"

#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <numeric>

#include "emulator/compiler/region.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

constexpr u64 kCodeAddress = 0x10000;

// Semicolons separate the instructions. At the final s_sleep, compiled code must have written every register.
std::vector<u8> assemble(const GpuModel& model, const std::string& assembly) {
  static std::map<std::string, std::vector<u8>> known;
  const std::string command = text(
      "{} -triple=amdgcn -mcpu={} {} -show-encoding 2>&1 <<'END'\n{}\ns_sleep 0\ns_endpgm\nEND", ASSEMBLER,
      model.name, model.has(kTrue16) ? "-mattr=+real-true16" : "", join(split(assembly, ';'), "\n"));
  std::vector<u8>& code = known[command];
  if (!code.empty()) return code;
  FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  for (int c = 0; (c = fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  INFO(output);
  REQUIRE(pclose(pipe) == 0);
  for (const std::string& line : split(output, '\n')) {
    if (const size_t at = line.find(".long"); at != std::string::npos) {
      const auto word = std::bit_cast<std::array<u8, 4>>(static_cast<u32>(std::stoll(line.substr(at + 5))));
      code.insert(code.end(), word.begin(), word.end());
    }
    if (line.find("encoding:") == std::string::npos) continue;
    for (const std::string& byte : split(line.substr(line.rfind('[') + 1), ','))
      code.push_back(std::stoi(byte, nullptr, 16));
  }
  return code;
}

KernelShape shape_for(const char* gpu, Strictness strictness) {
  const GpuModel* model = find_gpu_model(gpu);
  return {model, model->native_lanes(), Machine::kRegisters, Machine::kRegisters / 2, strictness};
}

}  // namespace

Machine::Machine(const char* gpu, const std::string& assembly, Strictness strictness)
    : memory(64),
      code_(assemble(*find_gpu_model(gpu), assembly)),
      rows_(2 * (kRegisters + kSpareRows) * kRow),
      lds_(2048),
      program_(shape_for(gpu, strictness), compile_region) {
  std::iota(memory.begin(), memory.end(), 100);
  space_.map({kCodeAddress, code_.size(), code_.data()}, nullptr);
  for (const u64 address : {kCoarse, kFineInHost, kFineInVram}) {
    space_.map({address, memory.size() * sizeof(u32), reinterpret_cast<u8*>(memory.data()), true,
                address != kCoarse, address != kFineInHost},
               nullptr);
  }
  tlb_.refresh(space_);
  group_ = {program_.shape().model, &program_, nullptr, &tlb_, lds_.data(), static_cast<u32>(lds_.size())};
  wave_.halves = {rows_.data(), rows_.data() + rows_.size() / 2};
  wave_.group = &group_;
  wave_.half_count = program_.shape().lanes / kRow;
  wave_.vector_registers = kRegisters;
  wave_.mode = 15 << kModeDenormals | kModeIeee;
  wave_.set_mask(kExec, ~u64{0});
}

std::string Machine::run(bool compiled) {
  static Turn turn;
  wave_.next = program_.at(kCodeAddress, tlb_);
  if (compiled && wave_.next->entry == nullptr) program_.compile(*wave_.next, wave_.mode);
  try {
    do run_wave(wave_, turn);
    while (wave_.state == Wave::kRunning);
  } catch (const WaveError& error) {
    return error.reason;
  } catch (const PageFault& fault) {
    return text("address {:#x} is not mapped", fault.address);
  }
  return "";
}

}  // namespace transom::emulator
