#include <cstring>
#include <iostream>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/relay.h"
#include "support/files.h"
#include "support/log.h"
#include "support/recording.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {

namespace {

int become(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  // These are the statuses that a shell gives.
  const int status = errno == ENOENT ? 127 : 126;
  log::error(text("cannot run {}: {}", command[0], std::strerror(errno)));
  return status;
}

}  // namespace

std::string shell_quoted(std::string_view value) { return "'" + join(split(value, '\''), R"('\'')") + "'"; }

int run(const std::vector<std::string>& command) {
  for (const auto& [name, value] : injected_environment()) setenv(name.c_str(), value.c_str(), 1);
  const Relay relay;
  // Each process of the run adds its own kernels to this.
  if (const auto statistics = setting("TRANSOM_STATS")) {
    write_file(*statistics, R"({"version": 1, "kernels": [], "runtime_kernels": []})"
                            "\n");
  }
  recording::start_files();
  return relay.is_needed() ? relay.run([&] { return become(command); }) : become(command);
}

int print_environment() {
  for (const auto& [name, value] : injected_environment())
    std::cout << "export " << name << '=' << shell_quoted(value) << '\n';
  return 0;
}

}  // namespace transom::cli
