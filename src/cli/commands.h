// The subcommands of `transom`. Each returns its exit status, or throws with a message.
#pragma once
#include <string>
#include <vector>

#include "ptx-jit/client/translator.h"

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

struct CheckOptions {
  std::vector<std::string> inputs;
  std::string gpu = "gfx1100";
  bool json = false;
  std::string junit;
  unsigned jobs = 0;
};

int check_inputs(const CheckOptions& options);

struct PrecompileOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> gpus;
  std::vector<std::string> kernels;
  unsigned jobs = 0;
};

int precompile(const PrecompileOptions& options);

struct SelftestOptions {
  std::string output = "transom-selftest.json";
  std::vector<std::string> only;
  bool is_quick = false;
  double time_limit = 90;  // For each check, in seconds.
};

int selftest(const SelftestOptions& options);

int show_cache();
int clear_cache();

struct CdiOptions {
  std::string output = "-";
  std::string root = "/";
};

int write_cdi(const CdiOptions& options);

// What several commands share.
const jit::Gpu& gpu_named(const std::string& name);
void write_output(const std::string& path, std::string_view bytes);  // "-" is standard output.
std::string describe_cache();
std::string shell_quoted(std::string_view value);

}  // namespace transom::cli
