// Runs transom-jit once, from inside a process whose signals, children and files are not ours.
#pragma once
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

namespace transom::jit {

// The program reads the job from the file that is its standard input, and writes a 64-bit length and then
// that many bytes to standard output. Returns those bytes; throws Error if it cannot start, ends early or
// runs out of time.
std::string run_compiler(const std::filesystem::path& program, std::string_view job,
                         std::chrono::milliseconds time_limit);

}  // namespace transom::jit
