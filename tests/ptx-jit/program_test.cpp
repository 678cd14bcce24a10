#include "ptx-jit/program/program.h"

#include <algorithm>
#include <cstring>

#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

struct Linked {
  explicit Linked(std::vector<std::string> bodies)
      : texts(with_headers(std::move(bodies))),
        program(std::vector<std::string_view>(texts.begin(), texts.end())) {}

  static std::vector<std::string> with_headers(std::vector<std::string> bodies) {
    for (std::string& body : bodies) body.insert(0, kHeader);
    return bodies;
  }

  Variable variable(const std::string& name) const {
    const std::vector<Variable> variables = program.describe_variables().variables;
    const auto found = std::ranges::find(variables, name, &Variable::name);
    REQUIRE(found != variables.end());
    return *found;
  }

  // The bodies of the functions that the kernel reaches, itself aside.
  std::string reached_bodies(const std::string& name) {
    const Reach reach = program.reach(*program.find_kernel(name));
    std::string bodies;
    for (size_t index = 1; index < reach.functions.size(); ++index) bodies += reach.functions[index]->body;
    return bodies;
  }

  std::vector<std::string> texts;
  Program program;
};

TEST_CASE("parameters lie at CUDA's offsets", "[program]") {
  Linked linked(
      {".entry k(.param .u8 a, .param .u64 .ptr .align 1 b, .param .align 2 .b8 c[3], .param .u32 d,"
       ".param .align 32 .b8 e[1]) .reqntid 8, 4 {}"});
  const ptx::Function& entry = *linked.program.find_kernel("k");
  const KernelInterface interface = Program::describe_kernel(entry, linked.program.reach(entry));
  std::string places;
  for (const Parameter& parameter : interface.parameters)
    places += text("{}+{} ", parameter.offset, parameter.size);
  CHECK(places == "0+1 8+8 16+3 20+4 32+1 ");
  CHECK(interface.parameter_bytes == 33);
  CHECK(interface.max_threads == 32);
  CHECK(interface.required_block == std::vector<uint32_t>{8, 4, 1});
}

TEST_CASE("initialisers become bytes and relocations", "[program]") {
  Linked linked({R"(
    .global .s16 grid[2][3] = {{-1, 2}, {3}};
    .global .f32 one = 1.0;
    .global .align 256 .b8 text[] = {104, 105, 0};
    .const .u32 table[4];
    .global .attribute(.managed) .u64 pointers[2] = {generic(text)+1, table+4};
    .global .u8 packed[2] = {0xFF00(generic(table)), 0xFF0000(0x123456)};
    .func f() { .global .u32 inner = 9; })"});
  CHECK(linked.variable("grid").initial_bytes == std::string("\xff\xff\2\0\0\0\3\0", 8));
  CHECK(linked.variable("grid").size == 12);
  CHECK(linked.variable("one").initial_bytes == std::string("\0\0\x80\x3f", 4));
  CHECK(linked.variable("text").size == 3);
  CHECK(linked.variable("text").location.offset % 256 == 0);
  CHECK(linked.variable("packed").initial_bytes[1] == 0x12);
  CHECK(linked.variable("inner").initial_bytes[0] == 9);
  CHECK(linked.variable("pointers").initial_bytes[8] == char(linked.variable("table").location.offset + 4));

  const ModuleInterface module = linked.program.describe_variables();
  CHECK(module.alignment == 256);
  CHECK(module.managed_bytes == 16);
  REQUIRE(module.relocations.size() == 2);
  CHECK(module.relocations[0].place.block == Block::kManaged);
  CHECK(module.relocations[0].target.offset == linked.variable("text").location.offset + 1);
  CHECK(module.relocations[1].first_byte == 1);
  CHECK(module.relocations[1].byte_count == 1);
}

TEST_CASE("names link across inputs by their linkage", "[program]") {
  Linked linked(
      {".extern .func shared(); .weak .func choice() {/*weak*/} .func own() {/*first*/}"
       ".global .u32 clash = 1; .common .global .u32 common[2];"
       ".entry k() { call shared; call choice; call own; }",
       ".func own() {/*second*/} .visible .func choice() {/*strong*/} .visible .func shared() {call own;}"
       ".visible .global .u32 clash = 2; .common .global .u32 common[5];"});
  CHECK(linked.reached_bodies("k") == "{call own;}{/*strong*/}{/*first*/}{/*second*/}");
  CHECK(linked.variable("clash").initial_bytes[0] == 2);
  CHECK(linked.variable("common").size == 20);
  CHECK(linked.program.describe_variables().variables.size() == 3);

  CHECK_THAT(error_of([] { Linked({".visible .func f() {}", "\n.visible .func f() {}"}); }).what(),
             ContainsSubstring("PTX input 2, line 5, column 16: 'f' is also defined"));
}

TEST_CASE("a kernel reads only the bodies that it reaches", "[program]") {
  Linked linked(
      {".func broken() { ??? } .func used() {/*used*/} .entry k() { call used; } .entry bad() { call broken; "
       "}"});
  CHECK(linked.reached_bodies("k") == "{/*used*/}");
  CHECK(error_of([&] { linked.reached_bodies("bad"); }).kind() == Error::Kind::kInvalidPtx);
}

TEST_CASE("a pointer can reach any function of its shape whose address is taken", "[program]") {
  Linked linked({R"(
    .func in_table(.param .b32 x) {/*table*/} .func stored(.param .b32 x) {/*stored*/}
    .func wider(.param .b64 x) {/*wider*/} .func only_called(.param .b32 x) {/*called*/}
    .global .u64 table[2] = {in_table, wider};
    .entry setter() { .reg .b64 p; mov.u64 p, stored; call only_called, (1); }
    .entry k() { .reg .b64 p; .param .b32 x; shape: .callprototype _ (.param .b32 _); call p, (x), shape; })"});
  CHECK(linked.reached_bodies("k") == "{/*table*/}{/*stored*/}");
  uint64_t addresses[2];
  std::memcpy(addresses, linked.variable("table").initial_bytes.data(), sizeof addresses);
  CHECK(addresses[0] != 0);
  CHECK(addresses[0] != addresses[1]);
}

TEST_CASE("static shared memory is what a kernel reaches, padded for the dynamic part", "[program]") {
  Linked linked({R"(
    .shared .b8 unused[999]; .shared .align 8 .b8 common[9]; .extern .shared .align 64 .b8 rest[];
    .func f() { st.shared.u8 [common], 0; }
    .entry fixed() { .shared .b8 own[3]; st.shared.u8 [own], 0; call f; }
    .entry mixed() { st.shared.u8 [rest], 0; call f; })"});
  CHECK(linked.program.reach(*linked.program.find_kernel("fixed")).static_shared_bytes == 17);
  CHECK(linked.program.reach(*linked.program.find_kernel("mixed")).static_shared_bytes == 64);
}

}  // namespace
}  // namespace transom::jit::testing
