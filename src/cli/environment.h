// The environment in which a program uses Transom instead of NVIDIA's libraries.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace transom::cli {

using Variables = std::vector<std::pair<std::string, std::string>>;

// Checks the options, which the caller has put in this process's environment.
Variables injected_environment();

// Our libstdc++, if ROCr needs it and the system's is older.
std::optional<std::filesystem::path> libstdcxx_to_preload();

}  // namespace transom::cli
