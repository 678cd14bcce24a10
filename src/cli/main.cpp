#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/environment.h"
#include "support/log.h"

namespace transom::cli {
namespace {

// A flag only sets its variable, so the two cannot come to differ.
void add_settings(CLI::App& command, std::initializer_list<std::string_view> only = {}) {
  for (const Option& option : kOptions) {
    if (only.size() != 0 && std::ranges::count(only, option.flag) == 0) continue;
    auto* added = command.add_option_function<std::string>(
        option.flag, [&option](const std::string& value) { setenv(option.variable, value.c_str(), 1); },
        option.help);
    added->type_name(option.value_name)->envname(option.variable);
    if (option.flag == std::string_view("--log")) {
      added->check(CLI::IsMember({"trace", "debug", "info", "warning", "error", "off"}).description(""));
    }
  }
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs prebuilt CUDA programs, unchanged, on AMD GPUs.", "transom");
  app.set_version_flag("--version", "transom " TRANSOM_VERSION);
  app.require_subcommand(1);

  std::vector<std::string> program;
  auto* run_command = app.add_subcommand("run", "Run a CUDA program");
  add_settings(*run_command);
  // CLI11 would read an argument such as [a,b] as a list, so the program's arguments never reach it.
  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  const bool has_program = argc > 1 && argv[1] == std::string_view("run") && separator != end;
  run_command->prefix_command()->usage("transom run [OPTIONS] -- PROGRAM [ARGUMENT...]");
  run_command->footer("Example: transom run --emulate gfx942 -- ./app --size 64");

  auto* env_command = app.add_subcommand("env", "Print the shell commands that make programs use Transom");
  add_settings(*env_command);
  env_command->footer(R"sh(Example: eval "$(transom env)"; ./app)sh");

  CompileOptions compilation;
  auto* compile_command = app.add_subcommand("compile", "Translate PTX, a fatbin or a binary for an AMD GPU");
  compile_command->add_option("input", compilation.input, "The file to translate")->required();
  compile_command->add_option("--gpu", compilation.gpu, "Such as gfx1100 or gfx942")->required();
  compile_command->add_option("-o,--output", compilation.output,
                              "Where to write; text goes to standard output by default");
  compile_command->add_option("--emit", compilation.emit, "A code object, LLVM IR or assembly")
      ->check(CLI::IsMember({"object", "llvm", "asm"}));
  compile_command->add_option("--kernel", compilation.kernels, "Only this kernel, by its name in the PTX")
      ->allow_extra_args(false);
  add_settings(*compile_command, {"--cache-dir", "--compute-capability", "--log"});
  compile_command->footer("Example: transom compile ./app --gpu gfx1100 --emit asm");

  auto* info_command =
      app.add_subcommand("info", "Show the GPUs, ROCm and cache in use, and what is wrong with the set-up");
  add_settings(*info_command, {"--emulate", "--cache-dir", "--compute-capability", "--log"});

  try {
    app.parse(has_program ? separator - argv : argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (*run_command) {
    program = run_command->remaining();
    if (!program.empty() && program[0].starts_with('-'))
      throw std::runtime_error("`transom run` has no option " + program[0]);
    if (has_program) program.insert(program.end(), program.empty() ? separator + 1 : separator, end);
    if (program.empty()) throw std::runtime_error("name a program to run: transom run -- ./app");
    return run(program);
  }
  if (*env_command) return print_environment();
  if (*info_command) return print_info();
  if (compilation.output.empty()) {
    if (compilation.emit == "object") throw std::runtime_error("name a file for the code object with -o");
    compilation.output = "-";
  }
  return compile(compilation);
}

}  // namespace
}  // namespace transom::cli

int main(int argc, char** argv) {
  try {
    return transom::cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    transom::log::error(error.what());
    return transom::cli::kBadInput;
  }
}
