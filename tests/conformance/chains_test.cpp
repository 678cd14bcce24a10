// Random chains of forms, against their references applied one after another. An optimiser can get a few
// instructions wrong together that it gets right alone.
#include <algorithm>
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <map>
#include <random>

#include "support/files.h"
#include "support/settings.h"
#include "support/text.h"
#include "tests/conformance/gpu.h"
#include "tests/conformance/inputs.h"

namespace transom::conformance {
namespace {

constexpr size_t kChains = 40, kManySteps = 12;
// A thread takes two rows, so that their chains can be packed into pairs.
constexpr size_t kThreads = 64, kRows = 2 * kThreads;

// An input, a constant, or a form of earlier steps.
struct Step {
  Register result;
  const Form* form = nullptr;
  std::array<size_t, kInputNames.size()> operands{};
  std::vector<uint64_t> values;  // One for each row, or one for all.
};
using Chain = std::vector<Step>;

// PTX may fuse a sum or a product that names no rounding.
bool can_be_chained(const Form& form) {
  const bool may_fuse = form.outputs[0].type != nullptr && form.outputs[0].type->kind == Type::kFloat &&
                        !form.is("rn") && form.rounding == Rounding::kNearest &&
                        (form.is("add") || form.is("sub") || form.is("mul"));
  return form.source->before.empty() && form.source->after.empty() && form.inputs[0].type != nullptr &&
         form.outputs[0].type != nullptr && form.outputs[1].type == nullptr && !may_fuse;
}

const std::vector<Form>& chained_forms() {
  static const std::vector<Form> all = [] {
    std::vector<Form> forms;
    for (const Family& family : families()) {
      if (std::ranges::count(
              std::array<std::string_view, 5>{"integer", "bits", "float", "comparison", "conversion"},
              family.name) != 0)
        std::ranges::copy_if(forms_of(family), std::back_inserter(forms), can_be_chained);
    }
    return forms;
  }();
  return all;
}

const std::vector<Row>& values_of(const Register& input) {
  static std::map<std::pair<const Type*, unsigned>, std::vector<Row>> pools;
  std::vector<Row>& pool = pools[{input.type, input.bits}];
  if (pool.empty()) pool = make_rows({input, input}, 1536, 1);
  return pool;
}

// A kernel leans towards a few instructions, so that they meet often. In some, all floats flush or none do.
// Others take words apart, as an instruction can do for itself.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {
    const unsigned flushing = random_() % 4;
    for (const Form& form : chained_forms()) {
      if (flushing == 0 || !form.is("f32") || form.is("ftz") == (flushing == 1) || form.is("selp"))
        by_name_[form.words[0]][form.outputs[0].bits].push_back(&form);
    }
    for (const auto& [name, forms] : by_name_) names_.insert(names_.end(), random_() % 5 == 0 ? 12 : 1, name);
    for (const char* name : {"shr", "shl", "and", "or", "cvt", "bfe", "prmt"})
      names_.insert(names_.end(), picks_bytes_ ? 20 : 0, name);
  }

  Chain chain() {
    chain_.clear();
    const Form& last = chained_forms()[random_() % chained_forms().size()];
    add(last.outputs[0], 2 + random_() % 3, true);
    return chain_;
  }

 private:
  // Forms with few modifiers are the ones that get folded.
  const Form* form_for(const Register& result) {
    for (int attempt = 0; attempt < 100; ++attempt) {
      const std::vector<const Form*>& forms = by_name_[names_[random_() % names_.size()]][result.bits];
      if (forms.empty()) continue;
      const auto any = [&] { return forms[random_() % forms.size()]; };
      const Form* form = std::ranges::min({any(), any(), any(), any()}, {},
                                          [](const Form* each) { return each->words.size(); });
      const bool is_alike =
          (form->outputs[0].type->kind == Type::kFloat) == (result.type->kind == Type::kFloat);
      if (is_alike || form->is("selp") || random_() % (picks_bytes_ ? 2 : 8) == 0) return form;
    }
    return nullptr;
  }

  bool picks_part(const Form& form, size_t operand) {
    return picks_bytes_ && operand != 0 &&
           (form.is("shr") || form.is("shl") || form.is("and") || form.is("bfe")) && random_() % 8 != 0;
  }

  size_t add_byte_constant(const Form& form, const Register& input) {
    constexpr uint64_t kMasks[] = {0xff, 0xffff, 0xff00, 0xffff0000};
    const uint64_t value =
        form.is("and") ? kMasks[random_() % (input.bits > 16 ? 4 : 3)] : 8 * (random_() % 4);
    chain_.push_back({.result = input, .values = {input.bits == 1 ? 1 : value}});
    return chain_.size() - 1;
  }

  size_t add(const Register& result, unsigned depth, bool is_last = false) {
    if (!chain_.empty() && random_() % 3 == 0) {
      const size_t earlier = random_() % chain_.size();
      if (chain_[earlier].result.bits == result.bits) return earlier;
    }
    const bool is_leaf = depth == 0 || chain_.size() > kManySteps || (!is_last && random_() % 4 == 0);
    Step step{result, is_leaf ? nullptr : form_for(result)};
    if (step.form != nullptr) {
      step.result = step.form->outputs[0];
      for (size_t index = 0; index < step.operands.size(); ++index) {
        if (const Register& input = step.form->inputs[index]; input.type != nullptr)
          step.operands[index] =
              picks_part(*step.form, index) ? add_byte_constant(*step.form, input) : add(input, depth - 1);
      }
    } else {
      const std::vector<Row>& pool = values_of(result);
      step.values.resize(random_() % 3 == 0 ? 1 : kRows);
      for (uint64_t& value : step.values) value = pool[random_() % pool.size()][0];
    }
    chain_.push_back(step);
    return chain_.size() - 1;
  }

  std::mt19937 random_;
  const bool picks_bytes_ = random_() % 3 == 0;
  std::map<std::string, std::map<unsigned, std::vector<const Form*>>> by_name_;
  std::vector<std::string> names_;
  Chain chain_;
};

std::string type_of(const Register& value) { return value.bits == 1 ? "pred" : text("b{}", value.bits); }
size_t stored_bytes(const Chain& chain) {
  return chain.back().result.bits == 1 ? 4 : chain.back().result.bits / 8;
}

std::string form_text(const Step& step, size_t number) {
  std::string lines = text("{{ .reg .{} d;", type_of(step.result));
  for (size_t index = 0; index < step.operands.size(); ++index) {
    if (const Register& input = step.form->inputs[index]; input.type != nullptr)
      lines += text(" .reg .{0} {1}; mov.{0} {1}, v{2};", type_of(input), kInputNames[index],
                    step.operands[index]);
  }
  return lines + text(" {}; mov.{} v{}, d; }}", step.form->text, type_of(step.result), number);
}

// For one of the thread's rows, whose inputs are from `first_input` on, with a column for each step.
std::string chain_text(const Chain& chain, size_t first_input, size_t output) {
  std::string lines = "{\n";
  for (size_t number = 0; number < chain.size(); ++number) {
    const Step& step = chain[number];
    const std::string type = type_of(step.result),
                      place = text("[in+{}]", 8 * (first_input + number * kRows));
    lines += text("  .reg .{} v{}; ", type, number);
    lines += step.form != nullptr      ? form_text(step, number)
             : step.values.size() == 1 ? text("mov.{} v{}, {};", type, number, hexadecimal(step.values[0]))
             : step.result.bits == 1   ? text("ld.global.nc.u32 t, {}; setp.ne.u32 v{}, t, 0;", place, number)
                                       : text("ld.global.nc.{} v{}, {};", type, number, place);
    lines += "\n";
  }
  const size_t last = chain.size() - 1;
  if (chain.back().result.bits == 1)
    return lines + text("  selp.u32 t, 1, 0, v{}; st.global.u32 [out+{}], t;\n}}\n", last, output);
  return lines + text("  st.global.{} [out+{}], v{};\n}}\n", type_of(chain.back().result), output, last);
}

// Nothing, where PTX allows more than one result.
std::optional<uint64_t> result_of(const Step& step, const std::vector<uint64_t>& earlier, size_t row) {
  if (step.form == nullptr) return step.values[row % step.values.size()];
  const Form& form = *step.form;
  const unsigned width = step.result.field_bits();
  uint64_t bits = 0;
  for (unsigned lane = 0; lane < step.result.type->lanes; ++lane) {
    const auto operand = [&](size_t index) {
      return lane_of(form.inputs[index],
                     form.inputs[index].type != nullptr ? earlier[step.operands[index]] : 0, lane);
    };
    const auto field =
        form.source
            ->reference(
                {form, *step.result.type, operand(0), operand(1), operand(2), operand(3), 'd', lane, 0, {}})
            .only(width);
    if (!field) return std::nullopt;
    bits |= *field << lane * width;
  }
  return bits;
}

// Of every step, unless one is open.
std::vector<uint64_t> results_of(const Chain& chain, size_t row) {
  std::vector<uint64_t> results;
  for (const Step& step : chain) {
    const auto result = result_of(step, results, row);
    if (!result) return {};
    results.push_back(*result);
  }
  return results;
}

std::string describe(const Chain& chain, const std::vector<uint64_t>& results, uint64_t got) {
  std::string lines = text("got {} from\n", hexadecimal(got));
  for (size_t number = 0; number < chain.size(); ++number) {
    const Step& step = chain[number];
    lines += text("  v{} = {}: {}", number, hexadecimal(results[number]),
                  step.form != nullptr      ? step.form->text + " on"
                  : step.values.size() == 1 ? "constant"
                                            : "input");
    for (size_t index = 0; step.form != nullptr && index < step.operands.size(); ++index) {
      if (step.form->inputs[index].type != nullptr) lines += text(" v{}", step.operands[index]);
    }
    lines += "\n";
  }
  return lines;
}

// Runs one kernel, and returns a message for each chain that gives a wrong result.
std::vector<std::string> run_chains(unsigned seed) {
  constexpr size_t kCell = 16;  // For a thread's two results.
  Generator generator(seed);
  const bool is_uniform = seed % 4 == 0;
  std::string ptx = text(R"(.version 8.8
.target sm_90
.address_size 64
.entry chains(.param .u64 inputs, .param .u64 outputs) {{
.reg .b32 t; .reg .b64 in, out; mov.u32 t, {};
ld.param.u64 in, [inputs]; mad.wide.u32 in, t, 16, in; ld.param.u64 out, [outputs]; mad.wide.u32 out, t, {}, out;
)",
                         is_uniform ? "%ctaid.x" : "%tid.x", kCell);
  std::vector<Chain> chains;
  std::vector<uint64_t> columns;
  while (chains.size() < kChains) {
    const size_t cells = chains.size() * kThreads * kCell;
    const Chain& chain = chains.emplace_back(generator.chain());
    for (const size_t half : {0, 1})
      ptx += chain_text(chain, columns.size() + half, cells + half * stored_bytes(chain));
    for (const Step& step : chain) {
      columns.insert(columns.end(), step.values.begin(), step.values.end());
      columns.resize(columns.size() + kRows - step.values.size());
    }
  }
  const testing::PinnedBytes inputs(8 * columns.size()), outputs(kChains * kThreads * kCell);
  std::ranges::copy(columns, inputs.as<uint64_t>().begin());
  const std::array<unsigned, 3> many{kThreads, 1, 1}, one{1, 1, 1};
  if (const auto file = environment("CONFORMANCE_CHAIN_PTX")) write_file(*file, ptx + "}\n");
  const testing::LoadedModule module(ptx + "}\n");
  module.launch("chains", {is_uniform ? many : one, is_uniform ? one : many},
                {inputs.address(), outputs.address()});
  testing::wait_for_gpu();

  std::vector<std::string> faults;
  for (size_t index = 0; index < kChains; ++index) {
    const size_t bytes = stored_bytes(chains[index]);
    for (size_t row = 0; row < kRows; ++row) {
      uint64_t got = 0;
      std::memcpy(&got, &outputs.as<char>()[(index * kThreads + row / 2) * kCell + row % 2 * bytes], bytes);
      const std::vector<uint64_t> results = results_of(chains[index], row);
      if (results.empty() || results.back() == got) continue;
      faults.push_back(text("chain {} {}", index, describe(chains[index], results, got)));
      break;
    }
  }
  return faults;
}

}  // namespace

TEST_CASE("Chains of forms agree with the host", "[chains]") {
  testing::use_gpu();
  const unsigned kernels = std::stoi(environment("CONFORMANCE_CHAIN_KERNELS").value_or("100"));
  for (unsigned kernel = 0; kernel < kernels; ++kernel) {
    const unsigned seed = Catch::getSeed() + kernel;
    CAPTURE(seed);
    const std::vector<std::string> faults = run_chains(seed);
    INFO(join(faults, "\n"));
    CHECK(faults.size() == size_t{0});
  }
}

}  // namespace transom::conformance
