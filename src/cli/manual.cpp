#include "cli/manual.h"

#include "cli/commands.h"
#include "support/text.h"

namespace transom::cli {
namespace {

std::string replaced(std::string_view input, char letter, std::string_view replacement) {
  return join(split(input, letter), replacement);
}

std::string roff(std::string_view line) {
  const std::string escaped = replaced(replaced(line, '\\', "\\e"), '-', "\\-");
  return replaced(replaced(escaped, '\'', "\\(aq"), '`', "\\(ga");
}

std::string roff_footer(const std::string& footer) {
  std::string page = ".PP\n";
  for (const std::string& line : split(footer, '\n')) {
    page += line.empty()            ? ".PP\n"
            : line.starts_with(' ') ? text(".nf\n{}\n.fi\n", roff(line))
                                    : roff(line) + "\n";
  }
  return page;
}

std::string roff_command(const CommandHelp& command) {
  std::string page = text(".SS \"{}\"\n{}.\n", roff(command.usage), roff(command.description));
  for (const OptionHelp& option : command.options) {
    const std::string value =
        option.choices.empty() || option.value.starts_with("GPU") ? option.value : join(option.choices, "|");
    page += text(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.\n", roff(join(option.flags, ", ")),
                 option.flags.empty() ? "" : " ", roff(value), roff(option.description));
    if (!option.variable.empty()) page += text("Also set by \\fB{}\\fR.\n", option.variable);
  }
  return page + roff_footer(command.footer);
}

bool is_path(const OptionHelp& option) { return option.value == "FILE" || option.value == "DIR"; }

// The arguments that make compgen list an option's values.
std::string bash_values(const OptionHelp& option) {
  if (is_path(option)) return option.value == "DIR" ? "-d" : "-f";
  return "-W " + shell_quoted(join(option.choices, " "));
}

std::string bash_script(const CommandHelp& program) {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    names.push_back(command.name);
    std::vector<std::string> flags{"--help"};
    std::string operands = command.name == "run" ? "-c" : "-W ''";
    for (const OptionHelp& option : command.options) {
      flags.insert(flags.end(), option.flags.begin(), option.flags.end());
      if (option.flags.empty()) operands = bash_values(option);
      if (option.flags.empty() || option.value.empty()) continue;
      cases += text("    {0},{1},*) how=({2}) ;;\n", command.name,
                    join(option.flags, text(",* | {},", command.name)), bash_values(option));
    }
    cases += text("    {0},*,-*) how=(-W '{1}') ;;\n    {0},*) how=({2}) ;;\n", command.name,
                  join(flags, " "), operands);
  }
  return text(R"sh(_transom() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} how=(-f) IFS=$' \t\n'
  if ((COMP_CWORD == 1)); then
    how=(-W '{} --help --version')
  elif [[ " ${{COMP_WORDS[*]:0:COMP_CWORD-1}} " != *" -- "* ]]; then
    case ${{COMP_WORDS[1]}},${{COMP_WORDS[COMP_CWORD - 1]}},$word in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen "${{how[@]}}" -- "$word")
}}
complete -o filenames -F _transom transom
)sh",
              join(names, " "), cases);
}

std::string zsh_argument(const OptionHelp& option, const std::string& flag) {
  const std::string action = is_path(option) ? option.value == "DIR" ? "_files -/" : "_files"
                                             : text("({})", join(option.choices, " "));
  const std::string value = option.value.empty() ? "" : text(":{}:{}", option.value, action);
  const std::string description = replaced(replaced(option.description, ']', "\\]"), ':', "\\:");
  return " \\\n      " +
         shell_quoted(flag.empty() ? "*" + value : text("*{}[{}]{}", flag, description, value));
}

std::string zsh_script(const CommandHelp& program) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    names += "\n    " + shell_quoted(command.name + ":" + command.description);
    cases += text("    {}) _arguments -S '--help[Show the options]'", command.name);
    for (const OptionHelp& option : command.options) {
      if (option.flags.empty()) cases += zsh_argument(option, "");
      for (const std::string& flag : option.flags) cases += zsh_argument(option, flag);
    }
    cases += command.name == "run" ? " '*:::program:_normal' ;;\n" : " ;;\n";
  }
  return text(R"sh(#compdef transom
_transom() {{
  local -a subcommands=({})
  if ((CURRENT == 2)); then _describe command subcommands; return; fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _transom ]]; then _transom "$@"; else compdef _transom transom; fi
)sh",
              names, cases);
}

std::string fish_script(const CommandHelp& program) {
  std::string script = "complete -c transom -n __fish_use_subcommand -f\n";
  for (const CommandHelp& command : program.commands) {
    script += text("complete -c transom -n __fish_use_subcommand -a {} -d {}\n", command.name,
                   shell_quoted(command.description));
    for (const OptionHelp& option : command.options) {
      if (option.flags.empty() && is_path(option)) continue;
      script += text("complete -c transom -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& flag : option.flags)
        script += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      if (!option.value.empty())
        script += is_path(option) ? " -r" : " -x -a " + shell_quoted(join(option.choices, " "));
      script += text(" -d {}\n", shell_quoted(option.description));
    }
  }
  return script;
}

}  // namespace

std::string describe(const Setting& row) {
  return row.fallback == nullptr ? row.help : text("{}; by default, {}", row.help, row.fallback);
}

std::string manual_page(const CommandHelp& program) {
  std::string page =
      text(".TH TRANSOM 1 \"\" \"Transom " TRANSOM_VERSION
           "\"\n.SH NAME\ntransom \\- {}\n"
           ".SH SYNOPSIS\n.B transom\n.I COMMAND\n[\\fIOPTIONS\\fR]\n.SH DESCRIPTION\n{}.SH COMMANDS\n",
           roff(program.description), roff_footer(program.footer));
  for (const CommandHelp& command : program.commands) page += roff_command(command);
  page += ".SH ENVIRONMENT\n";
  for (const Setting& row : kSettings)
    page += text(".TP\n\\fB{}\\fR=\\fI{}\\fR\n{}.\n", row.variable, roff(row.value), roff(describe(row)));
  return page;
}

std::string completion_script(const CommandHelp& program, const std::string& shell) {
  if (shell == "bash") return bash_script(program);
  return shell == "zsh" ? zsh_script(program) : fish_script(program);
}

}  // namespace transom::cli
