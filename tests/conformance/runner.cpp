#include "tests/conformance/runner.h"

#include <algorithm>
#include <optional>
#include <random>

#include "support/text.h"
#include "tests/conformance/gpu.h"
#include "tests/conformance/inputs.h"

namespace transom::conformance {
namespace {

// Larger kernels take longer for each form to translate, and smaller ones start the compiler more often.
constexpr size_t kFormsInKernel = 160;
constexpr uint64_t kUnwritten = 0xa5a5a5a5a5a5a5a5;

testing::Geometry geometry_for(Operands operands) {
  if (operands == Operands::kUniform) return {{8, 4, 4}, {1, 1, 1}};
  return {kGrid, kBlock, kDynamicSharedBytes};
}

std::vector<Row> make_table(const InputRegisters& inputs, Operands operands, std::mt19937& random) {
  std::vector<Row> rows = make_rows(inputs, geometry_for(Operands::kVarying).threads(), random());
  if (operands == Operands::kUniform) std::ranges::shuffle(rows, random);
  rows.resize(geometry_for(operands).threads());
  return rows;
}

void choose_constants(Trial& trial, const std::vector<Row>& table, std::mt19937& random) {
  const auto used =
      std::ranges::count_if(trial.form->inputs, [](const Register& input) { return input.type != nullptr; });
  trial.constant_mask = 1 + random() % ((1U << used) - 1);
  trial.constants = table[random() % table.size()];
}

Row operands_of(const Trial& trial, Row row) {
  for (size_t index = 0; index < row.size(); ++index) {
    if ((trial.constant_mask >> index & 1) != 0) row[index] = trial.constants[index];
  }
  return row;
}

std::string describe_operands(const Trial& trial, const Row& row) {
  std::string description;
  for (size_t index = 0; index < row.size(); ++index) {
    if (trial.form->inputs[index].type == nullptr) continue;
    description += text(" {}={}{}", kInputNames[index], hexadecimal(row[index]),
                        (trial.constant_mask >> index & 1) != 0 ? " (constant)" : "");
  }
  return description;
}

// `results` starts at the trial's first, and the next thread's come `stride` later.
std::optional<std::string> find_fault(const Trial& trial, std::span<const Row> rows, const uint64_t* results,
                                      size_t stride) {
  const Form& form = *trial.form;
  size_t wrong = 0, specified = 0;
  std::string first;
  for (unsigned thread = 0; thread < rows.size(); ++thread) {
    const Row row = operands_of(trial, rows[thread]);
    unsigned field = 0;
    for (size_t index = 0; index < form.outputs.size() && form.outputs[index].type != nullptr; ++index) {
      const Type& type = *form.outputs[index].type;
      const unsigned width = form.outputs[index].field_bits();
      for (unsigned lane = 0; lane < type.lanes; ++lane, ++field) {
        const auto operand = [&](size_t input) { return lane_of(form.inputs[input], row[input], field); };
        const Expected expected =
            form.source->reference({form, type, operand(0), operand(1), operand(2), operand(3),
                                    kOutputNames[index], field, thread, rows});
        const uint64_t got = extend(results[thread * stride + index] >> lane * width, width, false);
        specified += !expected.is_unspecified();
        if (expected.allows(got, type, width) || wrong++ != 0) continue;
        first = text("thread {} with{} got {} in {}{}, not {}", thread, describe_operands(trial, row),
                     hexadecimal(got), type.lanes == 1 ? "" : text("lane {} of ", lane), kOutputNames[index],
                     expected.describe(width));
      }
    }
  }
  if (specified == 0 && trial.constant_mask == 0) return text("{}: the reference checks nothing", form.text);
  if (wrong == 0) return std::nullopt;
  return text("{}: {} wrong; {}", form.text, wrong, first);
}

// Finds the forms that keep a kernel from translating, and still runs the others.
std::vector<std::string> run_in_halves(const Batch& batch, const std::string& error) {
  if (batch.trials.size() == 1) return {text("{}: {}", batch.trials[0].form->text, error)};
  const auto middle = batch.trials.begin() + batch.trials.size() / 2;
  std::vector<std::string> faults = run_batch({batch.operands, {batch.trials.begin(), middle}, batch.tables});
  std::ranges::move(run_batch({batch.operands, {middle, batch.trials.end()}, batch.tables}),
                    std::back_inserter(faults));
  if (faults.empty())
    faults.push_back(text("the forms from {} on, only together: {}", batch.trials[0].form->text, error));
  return faults;
}

}  // namespace

std::string Batch::ptx() const { return kernel_text(trials, operands, geometry_for(operands).threads()); }

std::vector<Form> sample_forms(std::vector<Form> forms, unsigned one_in, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Form> sample;
  for (Form& form : forms) {
    const bool is_first = sample.empty() || sample.back().source != form.source;
    if (is_first || random() % one_in == 0) sample.push_back(std::move(form));
  }
  return sample;
}

std::vector<Batch> make_batches(std::span<const Form> forms, Operands operands, unsigned seed) {
  if (forms.empty()) return {};
  // Forms with the same operands go together, to share their table and its loads.
  std::vector<std::vector<const Form*>> groups;
  for (const Form& form : forms) {
    const auto group =
        std::ranges::find(groups, form.inputs, [](const auto& members) { return members[0]->inputs; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&form);
  }
  const Family::Style style = forms[0].family->style;
  const size_t most = style == Family::kAlone || style == Family::kTrapping ? 1 : kFormsInKernel;
  const size_t kernels = (forms.size() + most - 1) / most;
  std::mt19937 random(seed);
  std::vector<Batch> batches;
  for (const auto& group : groups) {
    for (const Form* form : group) {
      if (batches.empty() || batches.back().trials.size() * kernels >= forms.size())
        batches.push_back({operands});
      Batch& batch = batches.back();
      if (batch.trials.empty() || form == group[0])
        batch.tables.push_back(make_table(form->inputs, operands, random));
      batch.trials.push_back({form, batch.tables.size() - 1});
      if (operands == Operands::kConstant) choose_constants(batch.trials.back(), batch.tables.back(), random);
    }
  }
  return batches;
}

std::vector<std::string> run_batch(const Batch& batch) {
  const testing::Geometry geometry = geometry_for(batch.operands);
  const size_t threads = geometry.threads(), stride = result_count(batch.trials);
  const testing::PinnedBytes tables(batch.tables.size() * threads * sizeof(Row));
  const testing::PinnedBytes results(threads * stride * sizeof(uint64_t));
  const testing::DeviceBytes scratch(threads * kScratchBytes);
  Row* next_row = tables.as<Row>().data();
  for (const std::vector<Row>& table : batch.tables) next_row = std::ranges::copy(table, next_row).out;
  std::ranges::fill(results.as<uint64_t>(), kUnwritten);

  std::optional<testing::LoadedModule> module;
  try {
    module.emplace(batch.ptx());
    module->launch("forms", geometry, {tables.address(), results.address(), scratch.address()});
  } catch (const testing::DriverError& error) {
    return run_in_halves(batch, error.what());
  }
  testing::wait_for_gpu();

  std::vector<std::string> faults;
  const uint64_t* next_result = results.as<uint64_t>().data();
  for (const Trial& trial : batch.trials) {
    if (auto fault = find_fault(trial, batch.tables[trial.table], next_result, stride))
      faults.push_back(*fault);
    next_result += result_count({&trial, 1});
  }
  return faults;
}

}  // namespace transom::conformance
