// docs/testing.md describes the suite and its settings.
#include <algorithm>
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <map>
#include <random>

#include "image/image.h"
#include "support/files.h"
#include "support/host.h"
#include "support/settings.h"
#include "support/text.h"
#include "tests/conformance/coverage.h"
#include "tests/conformance/gpu.h"
#include "tests/conformance/inputs.h"
#include "tests/conformance/runner.h"

namespace transom::conformance {
namespace {

unsigned sampling(const char* name) { return std::max(std::stoi(environment(name).value_or("1")), 1); }

// Every form whose text contains CONFORMANCE_FORMS, or a seeded sample of them that has each case's first.
std::vector<Form> chosen_forms(const Family& family, const char* sampling_setting) {
  const std::string wanted = environment("CONFORMANCE_FORMS").value_or("");
  std::vector<Form> forms = forms_of(family);
  std::erase_if(forms, [&](const Form& form) { return form.text.find(wanted) == std::string::npos; });
  return sample_forms(std::move(forms), sampling(sampling_setting), Catch::getSeed());
}

void check_forms(const std::vector<Form>& forms, Operands operands) {
  for (const Batch& batch : make_batches(forms, operands, Catch::getSeed())) {
    INFO("the kernel from " << batch.trials.front().form->text << " to " << batch.trials.back().form->text);
    const std::vector<std::string> faults = run_batch(batch);
    INFO(join(faults, "\n"));
    CHECK(faults.size() == size_t{0});
  }
}

// Splits the forms that involve f32 by their case, their rounding and whether they have .ftz.
std::vector<std::vector<Form>> single_precision_groups(const Family& family) {
  std::map<std::tuple<const Case*, Rounding, bool>, std::vector<Form>> groups;
  for (Form& form : chosen_forms(family, "CONFORMANCE_SAMPLE")) {
    if (form.is("f32")) groups[{form.source, form.rounding, form.is("ftz")}].push_back(std::move(form));
  }
  std::vector<std::vector<Form>> result;
  result.reserve(groups.size());
  for (auto& [key, forms] : groups) result.push_back(std::move(forms));
  return result;
}

void check_families(Operands operands, const char* sampling_setting) {
  testing::use_gpu();
  for (const Family& family : families()) {
    if (family.style == Family::kTrapping) continue;
    if (family.style != Family::kArithmetic && operands != Operands::kVarying) continue;
    DYNAMIC_SECTION(family.name) {
      const std::vector<Form> forms = chosen_forms(family, sampling_setting);
      check_forms(forms, operands);
    }
  }
}

// The command must succeed.
std::string output_of(const std::string& command) {
  FILE* pipe = popen((command + " 2>&1").c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output = read_all(fileno(pipe), command);
  INFO(output);
  CHECK(pclose(pipe) == 0);
  return output;
}

// A program whose name ends with ":print" writes its PTX when it runs, and prints it when asked to.
std::string ptx_of_program(const std::string& entry) {
  const std::vector<std::string> parts = split(entry, ':');
  const std::string path = library_directory() / "../../tests/programs" / parts[0];
  if (parts.size() > 1)
    return output_of(text("LD_LIBRARY_PATH='{}' '{}' {}", library_directory().string(), path, parts[1]));
  const std::string bytes = read_file(path);
  std::string ptx;
  for (const image::Image& image : image::images_in_file(bytes)) {
    try {
      for (const image::Ptx& part : image::choose_ptx(image, 120)) ptx += part.read();
    } catch (const image::NoPtx&) {
      continue;  // The static runtime brings a module without any.
    }
  }
  return ptx;
}

}  // namespace

TEST_CASE("Forms agree with the host", "[varying]") {
  check_families(Operands::kVarying, "CONFORMANCE_SAMPLE");
}

TEST_CASE("Forms agree with the host on uniform operands", "[uniform]") {
  check_families(Operands::kUniform, "CONFORMANCE_VARIANT_SAMPLE");
}

TEST_CASE("Forms agree with the host on constant operands", "[constant]") {
  check_families(Operands::kConstant, "CONFORMANCE_VARIANT_SAMPLE");
}

// AMD's GPUs flush subnormals by a mode, not by instruction. The translator may choose it wherever a kernel
// has .ftz and nothing else that would notice, which no large kernel of mixed forms lets it do.
TEST_CASE("Forms agree with the host in small kernels that have .ftz", "[flushing]") {
  testing::use_gpu();
  const Family& floats = *std::ranges::find(families(), "float", &Family::name);
  const Form companion(floats, floats.cases()[0], "add.ftz.f32 d, a, b");
  const unsigned one_in = sampling("CONFORMANCE_VARIANT_SAMPLE");
  std::mt19937 random(Catch::getSeed());
  for (const Family& family : families()) {
    if (family.style != Family::kArithmetic) continue;
    for (std::vector<Form>& forms : single_precision_groups(family)) {
      const bool is_common = forms[0].is("ftz") && forms[0].rounding == Rounding::kNearest;
      forms.push_back(companion);
      if (is_common || random() % one_in == 0) check_forms(forms, Operands::kVarying);
    }
  }
}

TEST_CASE("Traps fail the launch", "[trap]") {
  for (const Family& family : families()) {
    if (family.style != Family::kTrapping) continue;
    const std::vector<Form> forms = forms_of(family);
    for (const Batch& batch : make_batches(forms, Operands::kVarying, Catch::getSeed())) {
      INFO(batch.trials[0].form->text);
      testing::use_gpu();
      CHECK_THROWS_AS(run_batch(batch), testing::DriverError);
      REQUIRE(cuDevicePrimaryCtxReset(0) == CUDA_SUCCESS);
    }
  }
}

// Only the instruction that a case is about counts, not those around it. A row that is not arithmetic may
// instead be in a self-checking program. Tests that only translate an instruction never count.
TEST_CASE("Every row of the instruction table has a case", "[host]") {
  std::vector<std::string> opcodes;
  for (const Family& family : families()) {
    for (const Form& form : forms_of(family)) opcodes.push_back(join(form.words, "."));
  }
  const std::string table = output_of(text("'{}' --forms", (library_directory() / "transom-jit").string()));
  REQUIRE(!rows_without_opcode(table, {}).empty());
  const std::vector<std::string> without_case = rows_without_opcode(table, opcodes);
  for (const std::string& program : split(SELF_CHECKING_PROGRAMS, ' ')) {
    std::ranges::move(opcodes_in(ptx_of_program(program)), std::back_inserter(opcodes));
  }
  std::vector<std::string> missed = rows_without_opcode(table, opcodes);
  std::ranges::copy_if(without_case, std::back_inserter(missed), is_arithmetic_row);
  INFO(join(missed, "\n"));
  CHECK(missed.size() == size_t{0});
}

TEST_CASE("A row counts as reached only by an instruction that fits it", "[host]") {
  const std::string table = "A\tcvt |sat u8 s32\td, a\nA\tcvt |sat s32 u8\td, a\nB\tex2 approx f32\td, a\n";
  const auto missed = [&](std::string_view ptx) {
    return rows_without_opcode(table, opcodes_in(ptx)).size();
  };
  CHECK(missed("// ex2.approx.f32 d, a;\n ex2.f32 d, a; ex2.approx.ftz.f32 d, a;") == 3);
  CHECK(missed("{ cvt.u8.s32 d, a; cvt.sat.u8.s32 d, a; }") == 2);
  CHECK(missed("cvt.u8.s32 d, a;\nnext:\n@!p cvt.s32.sat.u8 d, a;\tex2.approx.f32\td, a;") == 0);
}

TEST_CASE("The reference rounds as the host's own arithmetic does", "[host]") {
  const Type &f32 = *find_type("f32"), &f64 = *find_type("f64");
  const Register operand{&f64, 64};
  size_t wrong = 0;
  for (const Row& row : make_rows({operand, operand, operand}, 4000, Catch::getSeed())) {
    for (const auto& [rounding, direction] : {std::pair{Rounding::kNearest, FE_TONEAREST},
                                              {Rounding::kZero, FE_TOWARDZERO},
                                              {Rounding::kDown, FE_DOWNWARD},
                                              {Rounding::kUp, FE_UPWARD}}) {
      const volatile double a = std::bit_cast<double>(row[0]), b = std::bit_cast<double>(row[1]);
      std::fesetround(direction);
      const volatile double sum = a + b, quotient = a / b;
      const volatile float narrowed = a;
      std::fesetround(FE_TONEAREST);
      const auto differs = [&](const Type& type, Real (*operation)(Real, Real, Real), uint64_t host) {
        const Real value =
            compute_for_rounding(operation, f64.decode(row[0]), f64.decode(row[1]), 0, rounding);
        return std::isnan(value) ? !std::isnan(type.decode(host))
                                 : type.encode(type.round(value, rounding)) != host;
      };
      wrong += differs(f64, [](Real x, Real y, Real) { return x + y; }, std::bit_cast<uint64_t>(double{sum}));
      wrong +=
          differs(f64, [](Real x, Real y, Real) { return x / y; }, std::bit_cast<uint64_t>(double{quotient}));
      wrong += differs(f32, [](Real x, Real, Real) { return x; }, std::bit_cast<uint32_t>(float{narrowed}));
    }
  }
  CHECK(wrong == 0);
  CHECK(find_type("f16")->largest_finite() == 65504);
  CHECK(find_type("e4m3x2")->largest_finite() == 448);
  CHECK(find_type("e5m2x2")->largest_finite() == 57344);
}

TEST_CASE("NVIDIA's assembler accepts every kernel", "[.ptxas]") {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / text("conformance-{}.ptx", getpid());
  for (const Family& family : families()) {
    DYNAMIC_SECTION(family.name) {
      const std::vector<Form> forms = chosen_forms(family, "CONFORMANCE_SAMPLE");
      for (const Batch& batch : make_batches(forms, Operands::kVarying, 0)) {
        write_file(file, batch.ptx());
        output_of(text("'{}' -O0 -arch=sm_120 '{}' -o /dev/null", PTXAS, file.string()));
      }
    }
  }
  std::filesystem::remove(file);
}

TEST_CASE("Print the forms", "[.list]") {
  for (const Family& family : families()) {
    for (const Form& form : chosen_forms(family, "CONFORMANCE_SAMPLE")) {
      std::puts(text("{}\t{}", family.name, form.text).c_str());
    }
  }
}

TEST_CASE("Print the kernels", "[.kernels]") {
  for (const Family& family : families()) {
    const std::vector<Form> forms = chosen_forms(family, "CONFORMANCE_SAMPLE");
    for (const Batch& batch : make_batches(forms, Operands::kVarying, Catch::getSeed()))
      std::puts(batch.ptx().c_str());
  }
}

}  // namespace transom::conformance
