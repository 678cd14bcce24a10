// The subcommands of `transom`. Each returns its exit status, or throws with a message.
#pragma once
#include <string>
#include <vector>

namespace transom::cli {

inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

// Replaces this process with the program, so that its exit status and signals are the caller's to see.
int run(const std::vector<std::string>& command);
int print_environment();
int print_info();

struct CompileOptions {
  std::string input;
  std::string output;
  std::string gpu;
  std::string emit = "object";
  std::vector<std::string> kernels;
};

int compile(const CompileOptions& options);

}  // namespace transom::cli
