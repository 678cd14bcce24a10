// Every row of the instruction table, and every spelling that real programs use, becomes machine code.
#include <cstdio>
#include <set>

#include "support/files.h"
#include "support/host.h"
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

// The other families need operands that their rows do not describe, and have tests of their own.
const std::set<std::string> kFamiliesWithPlainOperands = {"Integer arithmetic",
                                                          "Logic and bit fields",
                                                          "Floating-point arithmetic",
                                                          "Approximate functions",
                                                          "Comparison and selection",
                                                          "Conversion",
                                                          "Video",
                                                          "Data movement",
                                                          "Atomics and fences",
                                                          "Asynchronous copies and mbarrier"};

struct TableRow {
  std::string family;
  std::vector<std::vector<std::string>> groups;  // The first is the name.
  std::string operands;
};

std::string compiler_output(const std::string& option) {
  FILE* pipe = popen(text("'{}' {}", (library_directory() / "transom-jit").string(), option).c_str(), "r");
  const std::string output = read_all(fileno(pipe), option);
  REQUIRE(pclose(pipe) == 0);
  return output;
}

std::vector<TableRow> read_rows() {
  std::vector<TableRow> rows;
  for (const std::string& line : split(compiler_output("--forms"), '\n')) {
    if (line.empty()) continue;
    const std::vector<std::string> fields = split(line, '\t');
    TableRow& row = rows.emplace_back(TableRow{.family = fields.at(0), .operands = fields.at(2)});
    for (const std::string& group : split(fields.at(1), ' ')) row.groups.push_back(split(group, '|'));
  }
  return rows;
}

// Registers may be wider than an instruction's type, so 128 bits serve for every number.
std::string sample_operand(const std::string& opcode, const std::string& name, size_t position) {
  if (name.starts_with('['))
    return opcode.find("param") != std::string::npos ? "[slot]" : position == 0 ? "[%a]" : "[%b]";
  if (name == "n") return "16";
  if (name == "d|p") return "%q0|%p0";
  const bool is_number = name == "membermask" || opcode.starts_with("bar");
  if (name == "p" || name == "q" || name == "r" || (opcode.ends_with(".pred") && !is_number))
    return text("%p{}", position % 4);
  int length = 1;
  for (const int candidate : {2, 4, 8}) {
    if (opcode.find(text(".v{}.", candidate)) != std::string::npos) length = candidate;
  }
  const std::string scalar = text("%q{}", position);
  return length == 1 ? scalar : text("{{{}}}", join(std::vector(length, scalar), ", "));
}

// With only the operands that the row requires.
std::string sample_instruction(const std::string& opcode, std::string operands) {
  const bool combines = opcode.starts_with("set") &&
                        (opcode.find(".and") != std::string::npos || opcode.find("or.") != std::string::npos);
  const bool accumulates = opcode.starts_with('v') && operands.ends_with("{, c}");
  for (size_t open = 0; (open = operands.find('{')) != std::string::npos;)
    operands.erase(open, operands.find('}') - open + 1);
  std::erase(operands, ' ');
  if (combines || accumulates) operands += combines ? ",r" : ",c";
  std::vector<std::string> samples;
  for (const std::string& name : split(operands, ','))
    samples.push_back(sample_operand(opcode, name, samples.size()));
  return text("{} {};", opcode, join(samples, ", "));
}

// Inputs that LLVM cannot know, and outputs that it cannot drop.
std::string kernel_around(const std::vector<std::string>& instructions, const std::string& name) {
  std::string body = ".param .align 16 .b8 slot[128];\n";
  for (int index = 0; index < 6; ++index) body += text("ld.global.b128 %q{}, [%a+{}];", index, 16 * index);
  for (int index = 0; index < 4; ++index) body += text("setp.gt.u32 %p{0}, %r0, {0};", index);
  for (const std::string& instruction : instructions) {
    body += text("\n{} {}", instruction,
                 instruction.find(" %p0") == instruction.find(' ')
                     ? "selp.u32 %r1, 1, 2, %p0; st.volatile.shared.u32 [0], %r1;"
                     : "st.volatile.shared.b64 [0], %q0;");
  }
  return kernel(body, name);
}

// Every choice appears at least once; where there are at most `limit` combinations, all of them do.
std::vector<std::string> spellings_of(const TableRow& row, size_t limit) {
  size_t combinations = 1;
  size_t widest = 1;
  for (const auto& group : row.groups) {
    combinations *= group.size();
    widest = std::max(widest, group.size());
  }
  const bool is_exhaustive = combinations <= limit;
  std::vector<std::string> spellings;
  for (size_t index = 0; index < (is_exhaustive ? combinations : widest); ++index) {
    std::vector<std::string> words;
    size_t rest = index;
    for (const auto& group : row.groups) {
      if (!group[rest % group.size()].empty()) words.push_back(group[rest % group.size()]);
      if (is_exhaustive) rest /= group.size();
    }
    spellings.push_back(join(words, "."));
  }
  return spellings;
}

struct TableSample {
  explicit TableSample(size_t limit) {
    for (const TableRow& row : read_rows()) {
      if (!kFamiliesWithPlainOperands.contains(row.family)) continue;
      std::vector<std::string> instructions;
      for (const std::string& opcode : spellings_of(row, limit))
        instructions.push_back(sample_instruction(opcode, row.operands));
      kernels.push_back(text("k{}", kernels.size()));
      ptx += kernel_around(instructions, kernels.back());
    }
    REQUIRE(kernels.size() > 200);
  }

  void compile_for(const char* gpu) const {
    CHECK(translate(Source(ptx), {gpu, kernels}).kernels.size() == kernels.size());
  }

  std::string ptx = kHeader;
  std::vector<std::string> kernels;
};

TEST_CASE("the combinations of every row lower to valid IR", "[table]") {
  for (const KernelProblem& problem : check(Source(TableSample(2000).ptx), "gfx1100"))
    FAIL_CHECK(problem.message);
}

TEST_CASE("every modifier of every row compiles for each target", "[table]") {
  const TableSample sample(0);
  for (const char* gpu : kTargets) sample.compile_for(gpu);
}

TEST_CASE("the combinations of every row compile for each target", "[.][slow]") {
  const TableSample sample(500);
  for (const char* gpu : kTargets) sample.compile_for(gpu);
}

TEST_CASE("the spellings in real programs lower", "[table]") {
  const std::vector<TableRow> rows = read_rows();
  std::string ptx = kHeader;
  std::vector<std::pair<std::string, std::string>> attempts;
  for (const std::string& opcode :
       split(read_file(TRANSOM_SOURCE_DIR "/tests/ptx-jit/real_opcodes.txt"), '\n')) {
    if (opcode.empty() || opcode.starts_with('#')) continue;
    std::set<std::string> instructions = {opcode + ";"};
    for (const TableRow& row : rows) {
      if (row.groups[0][0] == opcode.substr(0, opcode.find('.')))
        instructions.insert(sample_instruction(opcode, row.operands));
    }
    for (const std::string& instruction : instructions) {
      attempts.emplace_back(text("k{}", attempts.size()), opcode);
      ptx += kernel(".param .align 16 .b8 slot[128]; " + instruction, attempts.back().first);
    }
  }
  std::set<std::string> failed;
  for (const KernelProblem& problem : check(Source(ptx), "gfx942")) failed.insert(problem.kernel);
  std::set<std::string> lowered;
  for (const auto& [name, opcode] : attempts) {
    if (!failed.contains(name)) lowered.insert(opcode);
  }
  CHECK(lowered.size() > 300);
  for (const auto& [name, opcode] : attempts) {
    if (lowered.insert(opcode).second) FAIL_CHECK(opcode << " does not lower");
  }
}

TEST_CASE("the coverage page is current", "[table]") {
  INFO("Run: build/lib/transom/transom-jit --coverage > docs/ptx-coverage.md");
  CHECK((read_file(TRANSOM_SOURCE_DIR "/docs/ptx-coverage.md") == compiler_output("--coverage")));
}

}  // namespace
}  // namespace transom::jit::testing
