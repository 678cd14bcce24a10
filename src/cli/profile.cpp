#include "cli/profile.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "support/printable.h"
#include "support/text.h"

namespace transom::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostRows = 15;
constexpr size_t kLongestName = 70;

struct Row {
  std::string name;
  uint64_t launches = 0;
  double nanoseconds = 0;
  std::string causes;
};

std::string time_text(double nanoseconds) {
  if (nanoseconds < 1e6) return text("{:.1f} us", nanoseconds / 1e3);
  return nanoseconds < 1e9 ? text("{:.2f} ms", nanoseconds / 1e6) : text("{:.2f} s", nanoseconds / 1e9);
}

double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

std::string short_name(const std::string& symbol) {
  std::string name = demangled(symbol);
  if (name.starts_with("void ")) name.erase(0, 5);
  if (name.size() > kLongestName) name.replace(kLongestName - 3, std::string::npos, "...");
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, ' ');
  return printable(name);
}

std::string table_of(std::vector<Row> rows, std::string_view causes) {
  std::ranges::stable_sort(rows, std::greater{}, &Row::nanoseconds);
  double total = 0;
  for (const Row& row : rows) total += row.nanoseconds;
  if (rows.size() > kMostRows) {
    Row rest{text("({} other kernels)", rows.size() - kMostRows + 1), 0, 0, std::string(causes.size(), ' ')};
    for (; rows.size() >= kMostRows; rows.pop_back()) {
      rest.launches += rows.back().launches;
      rest.nanoseconds += rows.back().nanoseconds;
    }
    rows.push_back(rest);
  }
  std::string table = text("Share       Time  Launches  {}Kernel\n", causes);
  for (const Row& row : rows) {
    table += text("{:4.0f}% {:>10} {:9}  {}{}\n", percent(row.nanoseconds, total), time_text(row.nanoseconds),
                  row.launches, row.causes, short_name(row.name));
  }
  return table;
}

Row estimated_row(const Json& kernel) {
  const Json& estimate = kernel.at("estimate");
  const auto& bounds = estimate.at("bounds");
  std::string bound = bounds.empty() ? "" : std::max_element(bounds.begin(), bounds.end()).key();
  std::ranges::replace(bound, '_', ' ');
  return {kernel.at("name"), kernel.at("launches"), estimate.at("nanoseconds"),
          text("{:<15} {:6.1f}% {:9.0f}%  ", bound,
               percent(kernel.at("scratch_memory"), kernel.at("wave_instructions")),
               percent(estimate.at("lds_conflict_cycles"), estimate.at("lds_cycles")))};
}

std::string estimated_table(const Json& statistics) {
  std::vector<Row> rows;
  for (const char* list : {"kernels", "runtime_kernels"}) {
    for (const Json& kernel : statistics.at(list)) {
      if (kernel.contains("estimate")) rows.push_back(estimated_row(kernel));
    }
  }
  const auto part = [&](const char* name) {
    return time_text(statistics.at("estimated_nanoseconds").at(name));
  };
  return "Estimated times on a full-size GPU, from a model. They are not measurements.\n" +
         table_of(rows, "Bound by        Scratch  Conflicts  ") +
         text(
             "Kernels take {}. Between them: {} in packets and fences, {} in copies, {} waiting for the "
             "host.\n",
             part("kernels"), part("packets"), part("copies"), part("round_trips"));
}

// A trace has one event on each line, and most are of calls.
std::string measured_table(const std::string& trace) {
  std::map<std::string, Row> by_name;
  std::vector<std::pair<double, double>> spans;
  for (std::string line : split(trace, '\n')) {
    if (!line.starts_with(R"({"ph": "X", "cat": "kernels")")) continue;
    if (line.ends_with(',')) line.pop_back();
    const Json event = Json::parse(line);
    const double start = 1e3 * event.at("ts").get<double>(), length = 1e3 * event.at("dur").get<double>();
    Row& row = by_name.try_emplace(event.at("name"), Row{event.at("name")}).first->second;
    ++row.launches;
    row.nanoseconds += length;
    spans.emplace_back(start, start + length);
  }
  if (spans.empty()) return "No kernel ran, so there is no profile.\n";
  std::ranges::sort(spans);
  double idle = 0;
  double last_end = spans.front().first;
  for (const auto& [start, end] : spans) {
    idle += std::max(start - last_end, 0.0);
    last_end = std::max(last_end, end);
  }
  std::vector<Row> rows;
  rows.reserve(by_name.size());
  for (const auto& [name, row] : by_name) rows.push_back(row);
  return "Times measured by the GPU.\n" + table_of(rows, "") +
         text("Kernels take {}. Between them: {}.\n", time_text(last_end - spans.front().first - idle),
              time_text(idle));
}

}  // namespace

std::string profile_table(const std::string& statistics, const std::string& trace) {
  const Json document = Json::parse(statistics);
  return document.contains("estimated_nanoseconds") ? estimated_table(document) : measured_table(trace);
}

}  // namespace transom::cli
