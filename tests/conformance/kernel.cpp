#include "tests/conformance/kernel.h"

#include <algorithm>

#include "support/text.h"

namespace transom::conformance {
namespace {

constexpr std::string_view kModuleStart = R"(
// Byte i is 0x80 + 3 * i.
.const .align 16 .b64 constant_bytes[2] = {0x95928f8c89868380, 0xadaaa7a4a19e9b98};
.global .align 16 .b64 global_bytes[2] = {0x95928f8c89868380, 0xadaaa7a4a19e9b98};
.global .align 128 .b8 spare_line[128];

.func (.reg .b32 result) difference(.reg .b32 x, .reg .b32 y) { sub.u32 result, x, y; ret.uni; }
.func (.param .b32 result) doubled(.param .b32 x) {
  .reg .b32 value;
  ld.param.b32 value, [x];
  add.u32 value, value, value;
  st.param.b32 [result], value;
  ret;
}
.func (.param .b32 result) inverted(.param .b32 x) {
  .reg .b32 value;
  ld.param::func.b32 value, [x];
  not.b32 value, value;
  st.param::func.b32 [result], value;
  ret;
}

.entry forms(.param .u64 tables, .param .u64 results, .param .u64 scratch) {
)";

// Cases can use these:
//   t, u, w, v, p, q       Spare registers: two of 32 bits, two of 64, and two predicates.
//   thread, row            The thread's number in its block, and in the grid.
//   global_cell, shared_cell, local_cell
//                          Addresses of kCellBytes that are the thread's own.
//   generic_cell           One of the three: neighbouring threads have different ones.
//   global_item, shared_item
//                          The thread's element in an array of register a's size, so that 16-bit ones share
//                          a word with another thread's.
//   generic_item           One of the two: the shared one if bit 1 of row is set.
//   out                    Where d will be stored.
constexpr std::string_view kPrologue = R"(  .reg .pred p, q;
  .reg .b32 t, u, thread, row;
  .reg .b64 w, v, in, out, global_base, shared_base, global_cell, shared_cell, local_cell, generic_cell;
  .reg .b64 global_item, shared_item, generic_item;
  .local .align 32 .b8 local_area[{0}];
  .shared .align 32 .b8 shared_area[{1}];
  mov.u32 thread, %tid.z; mov.u32 t, %ntid.y; mov.u32 u, %tid.y; mad.lo.u32 thread, thread, t, u;
  mov.u32 t, %ntid.x; mov.u32 u, %tid.x; mad.lo.u32 thread, thread, t, u;
  mov.u32 row, %ctaid.z; mov.u32 t, %nctaid.y; mov.u32 u, %ctaid.y; mad.lo.u32 row, row, t, u;
  mov.u32 t, %nctaid.x; mov.u32 u, %ctaid.x; mad.lo.u32 row, row, t, u;
  {2}
  ld.param.u64 in, [tables]; cvta.to.global.u64 in, in; mad.wide.u32 in, row, {3}, in;
  ld.param.u64 out, [results]; cvta.to.global.u64 out, out; mad.wide.u32 out, row, {4}, out;
  ld.param.u64 global_base, [scratch]; cvta.to.global.u64 global_base, global_base;
  mov.u64 shared_base, shared_area;
  mov.u64 local_cell, local_area;
)";

// An array whose elements have n bytes starts after n bytes for each thread, and so overlaps no other.
std::string element_addresses(std::string_view name, size_t bytes, unsigned threads) {
  return text(
      "  add.u32 t, row, {2}; mad.wide.u32 global_{0}, t, {1}, global_base;\n"
      "  add.u32 t, thread, {3}; mad.wide.u32 shared_{0}, t, {1}, shared_base;\n"
      "  cvta.global.u64 w, global_{0}; cvta.shared.u64 v, shared_{0};\n"
      "  and.b32 t, row, 2; setp.eq.u32 p, t, 0; selp.b64 generic_{0}, w, v, p;\n",
      name, bytes, threads, kBlockThreads);
}

std::string register_type(const Register& target) {
  const std::string_view name = target.type->name;
  const bool is_typed =
      name == "pred" || ((name == "f32" || name == "f64") && target.bits == target.type->bits);
  return is_typed ? std::string(name) : text("b{}", target.bits);
}

std::string replaced(std::string_view pattern, char mark, const std::string& replacement) {
  std::string result;
  for (const char letter : pattern) result += letter == mark ? replacement : std::string(1, letter);
  return result;
}

std::string table_loads(const Trial& trial, unsigned threads) {
  std::string lines;
  for (size_t index = 0; index < kInputNames.size(); ++index) {
    const Register& input = trial.form->inputs[index];
    if (input.type == nullptr) continue;
    const size_t offset = trial.table * threads * sizeof(Row) + 8 * index;
    lines += text("  .reg .{0} {1};", register_type(input), kInputNames[index]);
    lines += input.bits == 1
                 ? text(" ld.global.nc.u32 t, [in+{}]; setp.ne.u32 {}, t, 0;\n", offset, kInputNames[index])
                 : text(" ld.global.nc.b{} {}, [in+{}];\n", input.bits, kInputNames[index], offset);
  }
  return lines + element_addresses("item", std::max(trial.form->inputs[0].bits / 8, 1U), threads);
}

// These registers hide the loaded ones.
std::string constant_inputs(const Trial& trial) {
  std::string lines;
  for (size_t index = 0; index < kInputNames.size(); ++index) {
    if ((trial.constant_mask >> index & 1) == 0) continue;
    const Register& input = trial.form->inputs[index];
    lines += text(" .reg .{0} {1}; mov.{0} {1}, {2};", input.bits == 1 ? "pred" : text("b{}", input.bits),
                  kInputNames[index], hexadecimal(trial.constants[index]));
  }
  return lines;
}

std::string surrounding(std::string_view lines, const Form& form) {
  const auto space = std::ranges::find_if(form.words, [](const std::string& word) {
    return word == "global" || word == "local" || word.starts_with("shared");
  });
  std::string result = replaced(lines, '#', text("b{}", form.inputs[0].bits));
  // "ld~ [~_cell]" becomes "ld.shared [shared_cell]", or "ld [generic_cell]".
  const std::string name = space == form.words.end() ? "" : space->substr(0, space->find(':'));
  for (size_t at = 0; (at = result.find("~_")) != std::string::npos;)
    result.replace(at, 1, name.empty() ? "generic" : name);
  return replaced(result, '~', name.empty() ? "" : "." + name);
}

std::string trial_text(const Trial& trial) {
  const Form& form = *trial.form;
  std::string declarations = constant_inputs(trial), stores;
  size_t offset = 0;
  for (size_t index = 0; index < kOutputNames.size() && form.outputs[index].type != nullptr;
       ++index, offset += 8) {
    const Register& output = form.outputs[index];
    declarations += text(" .reg .{} {};", register_type(output), kOutputNames[index]);
    stores += output.bits == 1
                  ? text(" selp.u32 t, 1, 0, {}; st.global.u32 [out+{}], t;", kOutputNames[index], offset)
                  : text(" st.global.b{} [out+{}], {};", output.bits, offset, kOutputNames[index]);
  }
  const std::string body = text("{} {}; {}", form.source->before, form.text, form.source->after);
  return text("  {{{} {}{} add.u64 out, out, {}; }}\n", declarations, surrounding(body, form), stores,
              offset);
}

}  // namespace

size_t result_count(std::span<const Trial> trials) {
  size_t count = 0;
  for (const Trial& trial : trials) {
    for (const Register& output : trial.form->outputs) count += output.type != nullptr;
  }
  return count;
}

std::string kernel_text(std::span<const Trial> trials, Operands operands, unsigned threads) {
  std::string ptx =
      text(".version 8.8\n.target {}\n.address_size 64\n{}", trials[0].form->family->target, kModuleStart);
  const std::string finish_row =
      operands == Operands::kUniform ? "" : text("mad.lo.u32 row, row, {}, thread;", kBlockThreads);
  ptx += text(kPrologue, kCellBytes, kScratchBytes * kBlockThreads, finish_row, sizeof(Row),
              8 * result_count(trials));
  ptx += element_addresses("cell", kCellBytes, threads);
  ptx += "  cvta.local.u64 w, local_cell; rem.u32 t, row, 3; setp.eq.u32 p, t, 0;\n";
  ptx += "  selp.b64 generic_cell, w, generic_cell, p;\n";
  for (size_t index = 0; index < trials.size(); ++index) {
    const size_t table = trials[index].table;
    if (index == 0 || trials[index - 1].table != table) ptx += "{\n" + table_loads(trials[index], threads);
    ptx += trial_text(trials[index]);
    if (index + 1 == trials.size() || trials[index + 1].table != table) ptx += "}\n";
  }
  return ptx + "  ret;\n}\n";
}

}  // namespace transom::conformance
