#include "ptx-jit/compiler/tasks.h"
#include "ptx-jit/lower/special_registers.h"
#include "ptx-jit/lower/table.h"
#include "support/text.h"

namespace transom::jit {
namespace {

std::string joined(const std::vector<std::string_view>& words, std::string_view separator) {
  return join({words.begin(), words.end()}, separator);
}

std::string manual_syntax(const lower::Row& row) {
  std::string syntax(row.name);
  for (const lower::Group& group : row.groups) {
    const std::string choices = joined(group.choices, "|");
    const std::string modifier = group.choices.size() == 1 ? "." + choices : text(".({})", choices);
    syntax += group.is_optional ? text("{{{}}}", modifier) : modifier;
  }
  return row.form->operands.empty() ? syntax : text("{}  {}", syntax, row.form->operands);
}

}  // namespace

std::string coverage_page() {
  std::string page = text(
      "# PTX coverage\n\n"
      "<!-- Written by `build/lib/transom/transom-jit --coverage > docs/ptx-coverage.md`. -->\n\n"
      "These are the {} forms in the translator's instruction table. Braces mark what is optional, and "
      "`(a|b)` is "
      "a choice.\nAny other instruction, modifier or combination fails the kernels that reach it, by "
      "name.\nA form with `// no effect` is accepted, and makes no code: it is a hint, or waits for what is "
      "done already.\n\n"
      "No form of these is supported: `{}`. But `multimem` fails a kernel only when it is executed, since "
      "programs "
      "leave it out where the device lacks multicast.\n\n"
      "## Special registers\n\n`{}`.\n\n"
      "The other `%envreg` and `%reserved_smem_offset` registers, and `%pm`, read as zero. "
      "`%is_explicit_cluster` and "
      "`%current_graph_exec` are not supported.\n",
      lower::instruction_table().size(), joined(lower::unsupported_instructions(), "`, `"),
      joined(lower::supported_special_registers(), "`, `"));
  std::string_view family;
  for (const lower::Row& row : lower::instruction_table()) {
    if (row.family != family) page += text("{}\n## {}\n\n```\n", family.empty() ? "" : "```\n", row.family);
    family = row.family;
    page += manual_syntax(row) + (row.form->lower == lower::lower_nothing ? "    // no effect\n" : "\n");
  }
  return page + "```\n";
}

std::string table_listing() {
  std::string listing;
  for (const lower::Row& row : lower::instruction_table()) {
    listing += text("{}\t{}", row.family, row.name);
    for (const lower::Group& group : row.groups) {
      listing += text(" {}{}", group.is_optional ? "|" : "", joined(group.choices, "|"));
    }
    listing += text("\t{}\n", row.form->operands);
  }
  return listing;
}

}  // namespace transom::jit
