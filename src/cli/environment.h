// The environment in which a program uses Transom instead of NVIDIA's libraries.
#pragma once
#include <string>
#include <vector>

namespace transom::cli {

using Variables = std::vector<std::pair<std::string, std::string>>;

// Checks the options, which the caller has put in this process's environment.
Variables injected_environment();

}  // namespace transom::cli
