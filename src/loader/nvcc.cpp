#include "loader/nvcc.h"

#include "loader/soname.h"

namespace transom::loader {
namespace {

struct Options {
  bool is_ptxas = false;
  bool makes_cubin = is_ptxas;
  bool names_code = false;
  bool names_ptx = false;
  bool keeps_ptx = false;
  bool awaits_code = false;

  void read(std::string_view word) {
    makes_cubin |= word == "-cubin" || word == "--cubin";
    keeps_ptx |= word == "-G" || (is_ptxas && word == "-g") || word == "--device-debug" ||
                 word == "-lineinfo" || word == "--generate-line-info";
    // As in -gencode=arch=compute_80,code=sm_80, --gpu-code=sm_80 and -code sm_80.
    const size_t list = word.rfind("code=");
    const std::string_view code = awaits_code ? word : after(word, list);
    awaits_code = word == "-code" || word == "--gpu-code";
    names_code |= !code.empty();
    names_ptx |= code.find("compute_") != std::string_view::npos;
  }
};

}  // namespace

void keep_ptx_in_cubins(const Program& program) {
  const std::string_view tool = program.arguments[0] == nullptr ? "" : file_name(program.arguments[0]);
  // nvcc sets this for the tools that it runs, and has had the choice made for it already.
  const bool is_lone_ptxas = tool == "ptxas" && program.variable("_NVVM_BRANCH_") == nullptr;
  if (tool != "nvcc" && !is_lone_ptxas) return;
  Options options{.is_ptxas = is_lone_ptxas};
  for (char** argument = program.arguments + 1; *argument != nullptr; ++argument) options.read(*argument);
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    for (std::string_view rest = is_lone_ptxas ? "" : program.value_of(name); !rest.empty();) {
      const std::string_view word = before(rest, rest.find(' '));
      options.read(word);
      rest = after(rest, word.size() + 1);
    }
  }
  if (!options.keeps_ptx && (options.makes_cubin || (options.names_code && !options.names_ptx)))
    program.restart("-lineinfo", nullptr);
}

}  // namespace transom::loader
