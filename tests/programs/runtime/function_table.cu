// Checks calls through a table so large that its functions are compiled only when a running kernel needs
// them.
#include <cuda.h>

#include <string>

#include "../check.h"

constexpr int kFunctions = 60, kThreads = 128;

// Function n gives each thread its opposite's value times n, through shared memory that the kernel filled.
std::string program() {
  std::string text = R"(.version 7.0
    .target sm_75
    .address_size 64
    .shared .align 4 .u32 cells[128];
    .shared .align 8 .u64 results;)",
              table;
  for (int number = 0; number < kFunctions; ++number) {
    const std::string name = "f" + std::to_string(number);
    table += (number == 0 ? "" : ", ") + name;
    text += "\n.func " + name + "() { .reg .u32 t, a, v; .reg .u64 p;\n";
    for (int padding = 0; padding < 2000; ++padding) text += "mov.u32 v, 0;\n";
    text += R"(mov.u32 t, %tid.x; mov.u32 a, cells; xor.b32 v, t, 127; mad.lo.u32 a, v, 4, a;
      ld.shared.u32 v, [a]; ld.shared.u64 p, [results]; mad.wide.u32 p, t, 4, p;
      mul.lo.u32 v, v, )" +
            std::to_string(number) + "; st.global.u32 [p], v; ret; }";
  }
  text += "\n.global .u64 table[] = {" + table + "};";
  for (const auto& [name, step] : {std::pair{"together", "0"}, {"again", "0"}, {"apart", "t"}}) {
    text += std::string("\n.entry ") + name + R"((.param .u64 out, .param .u32 which) {
      .reg .u32 t, a, n; .reg .u64 p;
      mov.u32 t, %tid.x; mov.u32 a, cells; mad.lo.u32 a, t, 4, a; st.shared.u32 [a], t;
      ld.param.u64 p, [out]; st.shared.u64 [results], p;
      bar.sync 0;
      ld.param.u32 n, [which]; and.b32 a, )" +
            step + R"(, 1; add.u32 n, n, a;
      mov.u64 p, table; mad.wide.u32 p, n, 8, p; ld.global.u64 p, [p];
      shape: .callprototype ()_ ();
      call p, (), shape;
      ret; })";
  }
  return text;
}

int main() {
  int* results = upload(std::vector<int>(kThreads));
  CUmodule module;
  OK(cuModuleLoadData(&module, program().c_str()));
  for (auto [name, which] : {std::pair{"together", 7}, {"together", 59}, {"again", 7}, {"apart", 20}}) {
    CUfunction kernel;
    OK(cuModuleGetFunction(&kernel, module, name));
    void* parameters[] = {&results, &which};
    OK(cuLaunchKernel(kernel, 1, 1, 1, kThreads, 1, 1, 0, nullptr, parameters, nullptr));
    const std::vector<int> found = download(results, kThreads);
    for (int thread = 0; thread < kThreads; ++thread)
      EXPECT(found[thread] ==
             (kThreads - 1 - thread) * (which + (name == std::string("apart") ? thread % 2 : 0)));
  }
  return pass();
}
