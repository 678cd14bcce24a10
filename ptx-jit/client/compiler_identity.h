// Tells one build of the compiler from another, for the code cache.
#pragma once
#include <filesystem>
#include <string>

namespace transom::jit {

// A digest of transom-jit, and of the comgr and LLVM beside it. Throws std::system_error.
std::string identity_of_compiler(const std::filesystem::path& program);

}  // namespace transom::jit
