// The manual page and the shell completions, made from the command line's own definition.
#pragma once
#include <string>
#include <vector>

#include "support/settings_table.h"

namespace transom::cli {

struct OptionHelp {
  std::vector<std::string> flags;  // None for a positional argument.
  std::string value;               // Such as FILE. Empty if it takes none.
  std::vector<std::string> choices;
  std::string description;
  std::string variable;
};

struct CommandHelp {
  std::string name;
  std::string description;
  std::string usage;
  std::string footer;  // Paragraphs, in which examples are indented.
  std::vector<OptionHelp> options;
  std::vector<CommandHelp> commands;
};

// Its help, with its default.
std::string describe(const Setting& row);

std::string manual_page(const CommandHelp& program);
// For bash, zsh or fish.
std::string completion_script(const CommandHelp& program, const std::string& shell);

}  // namespace transom::cli
