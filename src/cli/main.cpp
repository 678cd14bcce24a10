// The definition of the command line, from which --help, the manual page and the completions all come.
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/manual.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

constexpr unsigned kMaxJobs = 1024;

// Shows as a|b|c, which is how help_of() learns the choices.
void allow_only(CLI::Option* option, const std::vector<std::string>& choices) {
  option->check(CLI::IsMember(choices).description(""))->type_name(join(choices, "|"));
}

OptionHelp help_of(const CLI::Option& option) {
  OptionHelp help{.description = option.get_description(), .variable = option.get_envname()};
  for (const std::string& name : option.get_snames()) help.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) help.flags.push_back("--" + name);
  if (option.get_items_expected_max() != 0) help.value = option.get_type_name();
  if (help.value.starts_with("GPU")) help.choices = jit::gpu_names();
  if (help.value.find('|') != std::string::npos) help.choices = split(help.value, '|');
  return help;
}

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description(), command.get_usage(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option != command.get_help_ptr()) help.options.push_back(help_of(*option));
  }
  for (const CLI::App* inner : command.get_subcommands({})) help.commands.push_back(help_of(*inner));
  return help;
}

// A flag only sets its variable, so the two cannot come to differ.
void add_settings(CLI::App& command, std::initializer_list<std::string_view> only = {}) {
  for (const Setting& row : kSettings) {
    if (row.flag == nullptr || (only.size() != 0 && std::ranges::count(only, row.flag) == 0)) continue;
    const auto set = [&row](const std::string& value) { setenv(row.variable, value.c_str(), 1); };
    if (row.kind == Setting::kSwitch) {
      command.add_flag_callback(row.flag, [set] { set("1"); }, describe(row))->envname(row.variable);
      continue;
    }
    auto* added = command.add_option_function<std::string>(row.flag, set, describe(row));
    added->type_name(row.value)->envname(row.variable);
    if (row.kind == Setting::kChoice) allow_only(added, split(row.value, '|'));
  }
}

void add_compiler_settings(CLI::App& command) {
  add_settings(command, {"--cache-dir", "--compute-capability", "--log"});
}

void add_inputs(CLI::App& command, std::vector<std::string>& inputs, unsigned& jobs) {
  command
      .add_option(
          "inputs", inputs,
          "Programs, libraries, PTX, fatbins, folders, wheels, conda packages or saved container images")
      ->type_name("FILE")
      ->required();
  command.add_option("-j,--jobs", jobs, "How many compilers run at once; by default, one for each CPU")
      ->type_name("N")
      ->check(CLI::Range(1U, kMaxJobs).description(""));
}

class CommandLine {
 public:
  CommandLine() : app_("Runs prebuilt CUDA programs, unchanged, on AMD GPUs", "transom") {
    app_.set_version_flag("--version", "transom " TRANSOM_VERSION);
    app_.require_subcommand(1);
    app_.get_formatter()->enable_footer_formatting(false);
    app_.footer(R"(Without an AMD GPU, Transom emulates one. Its own failures exit with status 2.

Examples:
  transom check ./app        # will it run, and if not, why?
  transom run -- ./app       # run it
  transom run --help         # a command's options)");
    add_run();
    add_env();
    add_check();
    add_precompile();
    add_compile();
    add_info();
    add_selftest();
    add_cache();
    add_cdi();
    add_documents();
  }

  int execute(int count, char** words) {
    // CLI11 would read an argument such as [a,b] as a list, so the program's arguments never reach it.
    char** const end = words + count;
    char** const separator = count > 1 && words[1] == std::string_view("run")
                                 ? std::find(words, end, std::string_view("--"))
                                 : end;
    from_separator_.assign(separator, end);
    try {
      app_.parse(separator - words, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kBadInput;
    }
    // The programs that a command starts need not warn again.
    if (const auto idle = warn_of_idle_settings(); !idle.empty())
      setenv("TRANSOM_IGNORED", join(idle, ",").c_str(), 1);
    return actions_.at(app_.get_subcommands().at(0)->get_name())();
  }

 private:
  CLI::App& add_command(const char* name, const char* operands, const char* description,
                        std::function<int()> action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, description)->usage(text("transom {}{}", name, operands));
  }

  void add_run() {
    CLI::App& command =
        add_command("run", " [OPTIONS] -- PROGRAM [ARGUMENT...]", "Run a CUDA program", [this] {
          std::vector<std::string> program = app_.get_subcommand("run")->remaining();
          if (!program.empty() && program[0].starts_with('-'))
            throw std::runtime_error("`transom run` has no option " + program[0]);
          const bool skips_separator = program.empty() && !from_separator_.empty();
          program.insert(program.end(), from_separator_.begin() + (skips_separator ? 1 : 0),
                         from_separator_.end());
          if (program.empty()) throw std::runtime_error("name a program to run: transom run -- ./app");
          return run(program);
        });
    add_settings(command);
    command.prefix_command()->footer(R"(The exit status and signals are the program's own.

Examples:
  transom run -- ./app --size 64
  transom run --emulate gfx942,gfx942 -- python train.py)");
  }

  void add_env() {
    CLI::App& command = add_command(
        "env", " [OPTIONS]", "Print the shell commands that make programs use Transom", print_environment);
    add_settings(command);
    command.footer("Example:\n  eval \"$(transom env)\"; ./app");
  }

  void add_check() {
    CLI::App& command = add_command("check", " [OPTIONS] FILE...",
                                    "Say whether CUDA software will run, and if not, why, without running it",
                                    [this] { return check_inputs(check_); });
    add_inputs(command, check_.inputs, check_.jobs);
    command.add_option("--gpu", check_.gpu, "The GPU to check for, instead of gfx1100")->type_name("GPU");
    command.add_flag("--json", check_.json, "Print every finding as JSON, instead of the summary");
    command.add_option("--junit", check_.junit, "Write JUnit XML too; with -, print it instead")
        ->type_name("FILE");
    add_compiler_settings(command);
    command.footer(R"(Exits with 0 if it will run, 1 if it will not, and 2 if an input cannot be read.

Examples:
  transom check ./app
  transom check --json dist/*.whl
  docker save app > app.tar && transom check --junit report.xml app.tar)");
  }

  void add_precompile() {
    CLI::App& command = add_command("precompile", " [OPTIONS] FILE...",
                                    "Fill the cache, so that the first run compiles nothing",
                                    [this] { return precompile(precompile_); });
    add_inputs(command, precompile_.inputs, precompile_.jobs);
    command
        .add_option("--gpu", precompile_.gpus,
                    "GPUs that need not be present, such as gfx1100,gfx942; by default, this machine's")
        ->type_name("GPUS")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option("--kernel", precompile_.kernels,
                    "Only the kernels that have this in their names; may be repeated")
        ->type_name("TEXT")
        ->allow_extra_args(false);
    add_compiler_settings(command);
    command.footer(
        R"(Exits with 1 if a kernel cannot be compiled. When root fills a cache, every user can read it.

Example:
  transom precompile --gpu gfx942 --cache-dir /var/cache/transom /opt/app)");
  }

  void add_compile() {
    CLI::App& command = add_command("compile", " [OPTIONS] FILE --gpu GPU",
                                    "Translate PTX, a fatbin or a binary for an AMD GPU", [this] {
                                      if (compile_.output.empty() && compile_.emit == "object")
                                        throw std::runtime_error("name a file for the code object with -o");
                                      if (compile_.output.empty()) compile_.output = "-";
                                      return compile(compile_);
                                    });
    command.add_option("input", compile_.input, "The file to translate")->type_name("FILE")->required();
    command.add_option("--gpu", compile_.gpu, "Such as gfx1100 or gfx942")->type_name("GPU")->required();
    command
        .add_option("-o,--output", compile_.output, "Where to write; text goes to standard output by default")
        ->type_name("FILE");
    allow_only(command.add_option("--emit", compile_.emit, "A code object, LLVM IR or assembly"),
               {"object", "llvm", "asm"});
    command.add_option("--kernel", compile_.kernels, "Only this kernel, by its name in the PTX")
        ->type_name("NAME")
        ->allow_extra_args(false);
    add_compiler_settings(command);
    command.footer("Example:\n  transom compile ./app --gpu gfx1100 --emit asm");
  }

  void add_info() {
    CLI::App& command =
        add_command("info", " [OPTIONS]",
                    "Show the GPUs, ROCm and cache in use, and what is wrong with the set-up", print_info);
    add_settings(command, {"--emulate", "--cache-dir", "--compute-capability", "--log"});
    command.footer("Exits with 1 if it finds a problem.\n\nExample:\n  transom info --emulate never");
  }

  void add_selftest() {
    CLI::App& command = add_command("selftest", " [OPTIONS]",
                                    "Check this machine's GPU against the host, and write a report for a bug",
                                    [this] { return selftest(selftest_); });
    command.add_option("-o,--output", selftest_.output, "Where to write, instead of transom-selftest.json")
        ->type_name("FILE");
    command.add_flag("--quick", selftest_.is_quick, "Use few forms and small sizes, as suits the emulator");
    command
        .add_option("--only", selftest_.only,
                    "Only the checks that have this in their names; may be repeated")
        ->type_name("TEXT")
        ->allow_extra_args(false);
    command
        .add_option("--time-limit", selftest_.time_limit,
                    "For each check, instead of 90; none starts once five times as long has passed")
        ->type_name("SECONDS")
        ->check(CLI::Range(1e-3, 1e6).description(""));
    add_settings(command, {"--emulate", "--cache-dir", "--log"});
    command.footer(
        R"(It tests the first GPU that CUDA_VISIBLE_DEVICES leaves, and exits with 1 if a check does not pass.

Examples:
  transom selftest
  transom selftest --quick --only atomics --emulate gfx942)");
  }

  void add_cache() {
    CLI::App& command =
        add_command("cache", " [OPTIONS] [show|clear]", "Show or clear the cache of compiled kernels",
                    [this] { return word_ == "clear" ? clear_cache() : show_cache(); });
    allow_only(command.add_option("action", word_, "What to do; by default, show"), {"show", "clear"});
    add_settings(command, {"--cache-dir"});
    command.footer(
        R"(TRANSOM_CACHE_MAX_MB bounds its size; the kernels that were used least recently go first.

Example:
  transom cache clear)");
  }

  void add_cdi() {
    CLI::App& command =
        add_command("cdi", " [OPTIONS]",
                    "Write a Container Device Interface spec that adds Transom and the GPUs to any image",
                    [this] { return write_cdi(cdi_); });
    command.add_option("-o,--output", cdi_.output, "Where to write, instead of standard output")
        ->type_name("FILE");
    command.add_option("--root", cdi_.root, "Where the host's /dev and /sys are, instead of /")
        ->type_name("DIR");
    add_settings(command, {"--emulate", "--cache-dir", "--compute-capability", "--driver-version", "--log"});
    command.footer(
        R"(The devices are transom/gpu=0, 1 and so on, all, and emulated. The settings apply inside the container.

Example:
  transom cdi -o /etc/cdi/transom.json
  podman run --device transom/gpu=all IMAGE ./app)");
  }

  void add_documents() {
    CLI::App& completion = add_command("completion", " SHELL", "Print a shell's completion script", [this] {
      write_output("-", completion_script(help_of(app_), word_));
      return 0;
    });
    allow_only(completion.add_option("shell", word_, "The shell")->required(), {"bash", "zsh", "fish"});
    completion.footer("Example:\n  source <(transom completion bash)");
    add_command("manual", "", "Print the manual page", [this] {
      write_output("-", manual_page(help_of(app_)));
      return 0;
    }).footer("Example:\n  transom manual | man -l -");
  }

  CLI::App app_;
  std::map<std::string, std::function<int()>> actions_;
  std::vector<std::string> from_separator_;
  std::string word_;
  CheckOptions check_;
  PrecompileOptions precompile_;
  CompileOptions compile_;
  SelftestOptions selftest_;
  CdiOptions cdi_;
};

}  // namespace
}  // namespace transom::cli

int main(int count, char** words) try {
  return transom::cli::CommandLine().execute(count, words);
} catch (const std::bad_alloc&) {
  transom::log::error("there is not enough memory");
  return transom::cli::kBadInput;
} catch (const std::exception& error) {
  transom::log::error(error.what());
  return transom::cli::kBadInput;
}
