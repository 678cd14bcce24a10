// Runs FileCheck on what each pass makes of its kernel in passes/. A file's first lines may say
//
//   // GPU: gfx942          instead of gfx1100
//   // KNOWN: 4 7           word 4 of the arguments is promised to be 7; more pairs may follow
//   // SPILLS               shared memory does not fit
//   // MIRRORS              each warp may have a wave to itself
//   // LLVM: -stop-after=X  for a pass within the code generator, where to look
//   // MEMCHECK
//   // PASS: schedule-threads     for an analysis, the pass that shows its result
//
// Its CHECK lines must hold after the pass, and must fail if the pass is left out.
#include <regex>
#include <set>
#include <sstream>

#include "support/files.h"
#include "support/host.h"
#include "support/settings.h"
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

const std::filesystem::path kPassFolder = TRANSOM_SOURCE_DIR "/tests/ptx-jit/passes";

struct Passes {
  std::vector<std::string> names{"lower"};
  std::set<std::string> required;
};

Passes listed_passes() {
  const TemporaryFolder folder;
  const auto table = folder.path() / "table";
  const auto compiler = library_directory() / "transom-jit";
  REQUIRE(std::system(text("'{}' --passes > '{}'", compiler.string(), table.string()).c_str()) == 0);
  Passes passes;
  for (const std::string& row : split(read_file(table), '\n')) {
    if (!row.starts_with("| `")) continue;
    passes.names.push_back(split(row, '`').at(1));
    if (row.find("| required |") != std::string::npos) passes.required.insert(passes.names.back());
  }
  return passes;
}

class PassCase {
 public:
  explicit PassCase(std::filesystem::path file) : file_(std::move(file)), ptx_(read_file(file_)) {
    request_.gpu = directive("GPU", "gfx1100");
    request_.spills_shared = ptx_.find("// SPILLS") != std::string::npos;
    request_.mirrors_warps = ptx_.find("// MIRRORS") != std::string::npos;
    std::istringstream known(directive("KNOWN", ""));
    for (KnownWord word; known >> word.index >> word.value;) request_.specialisation.words.push_back(word);
    const std::regex entry(R"(\.entry (\w+))");
    for (std::sregex_iterator match(ptx_.begin(), ptx_.end(), entry), end; match != end; ++match)
      request_.kernels.push_back((*match)[1]);
  }

  std::string pass() const { return directive("PASS", file_.stem()); }

  std::string ir_after(const std::string& step) const {
    return standard_error_of([&] { compile(Output::kLlvm, "verify,dump=" + step); });
  }

  // Or why there is none.
  std::string assembly(const std::string& passes) const try {
    return compile(Output::kAssembly, text("llvm={},{}", directive("LLVM", "-verify-machineinstrs"), passes));
  } catch (const Error& error) {
    return error.what();
  }

  std::string compile(Output output, const std::string& passes) const {
    const ScopedVariable inspection("TRANSOM_PASSES", passes);
    const ScopedVariable lines("TRANSOM_MEMCHECK", ptx_.find("// MEMCHECK") != std::string::npos ? "1" : "0");
    Request request = request_;
    request.output = output;
    return translate(Source(kHeader + ptx_), request).bytes;
  }

  // Empty if the checks hold.
  std::string complaint_about(const std::string& code) const {
    const auto input = folder_.path() / "input", log = folder_.path() / "log";
    write_file(input, code);
    const std::string command = text("'" TRANSOM_FILECHECK "' '{}' --input-file '{}' 2> '{}'", file_.string(),
                                     input.string(), log.string());
    return std::system(command.c_str()) == 0 ? "" : "FileCheck: " + read_file(log);
  }

 private:
  std::string directive(const std::string& name, const std::string& otherwise) const {
    std::smatch match;
    return std::regex_search(ptx_, match, std::regex("// " + name + ": (.*)")) ? match[1] : otherwise;
  }

  const std::filesystem::path file_;
  const std::string ptx_;
  const TemporaryFolder folder_;
  Request request_;
};

TEST_CASE("every pass has a FileCheck test", "[passes]") {
  const auto [passes, required] = listed_passes();
  REQUIRE(passes.size() > 1);
  for (const std::string& pass : std::span(passes).subspan(1)) {
    CAPTURE(pass);
    CHECK(std::filesystem::exists(kPassFolder / (pass + ".ptx")));
  }
}

TEST_CASE("an array may have an element that is never written", "[passes]") {
  const PassCase test(kPassFolder / "undefined-lanes.ptx");
  CHECK_THAT(test.assembly(environment("TRANSOM_PASSES").value_or("")), ContainsSubstring("s_endpgm"));
}

TEST_CASE("gfx950 does no arithmetic on pairs of floats, even where the PTX does", "[passes]") {
  const Source source(
      ".version 8.6\n.target sm_100\n.address_size 64\n"
      ".entry k() { .reg .b32 %t; .reg .b64 %a, %x; mov.u32 %t, %tid.x; mul.wide.u32 %a, %t, 8;"
      "ld.global.b64 %x, [%a]; fma.rn.f32x2 %x, %x, %x, %x; st.global.b64 [%a], %x; }");
  const auto assembly = [&](const char* gpu) {
    return translate(source, {.gpu = gpu, .kernels = {"k"}, .output = Output::kAssembly}).bytes;
  };
  CHECK_THAT(assembly("gfx942"), ContainsSubstring("v_pk_fma_f32"));
  CHECK_THAT(assembly("gfx950"), ContainsSubstring("v_fma") && !ContainsSubstring("v_pk_"));
}

TEST_CASE("each pass does what its test says, and nothing before it has", "[passes]") {
  const auto [passes, required] = listed_passes();
  for (const auto& entry : std::filesystem::directory_iterator(kPassFolder)) {
    CAPTURE(entry.path());
    const PassCase test(entry.path());
    const auto pass = std::ranges::find(passes, test.pass());
    REQUIRE(pass != passes.end());
    std::string before = test.ir_after(pass[-1]), after = test.ir_after(*pass);
    // A pass over machine code leaves the IR as it is.
    if (after.find("which did not run") != std::string::npos) {
      if (!required.contains(*pass)) before = test.assembly("skip=" + *pass);
      after = test.assembly("");
    }
    CHECK_THAT(test.complaint_about(after), Catch::Matchers::Equals(""));
    CHECK(!test.complaint_about(before).empty());
  }
}

}  // namespace
}  // namespace transom::jit::testing
