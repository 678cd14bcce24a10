#include "check/report.h"

#include <nlohmann/json.hpp>

#include "image/capability.h"
#include "support/printable.h"
#include "support/text.h"

namespace transom::check {
namespace {

constexpr int kFormatVersion = 1;

const char* label(Severity severity) {
  return std::array{"error", "warning", "note"}[static_cast<int>(severity)];
}

const char* label(Verdict verdict) {
  return std::array{"will_run", "will_not_run", "unreadable"}[static_cast<int>(verdict)];
}

const char* label(Kind kind) {
  constexpr std::array kLabels{"unreadable",
                               "wrong_machine",
                               "missing_library",
                               "unsupported_library",
                               "missing_function",
                               "unsupported_function",
                               "no_ptx",
                               "invalid_ptx",
                               "unsupported_instruction",
                               "unresolved_symbol",
                               "limit",
                               "compiler_failed",
                               "unseen"};
  static_assert(kLabels.size() == static_cast<size_t>(Kind::kUnseen) + 1);
  return kLabels[static_cast<int>(kind)];
}

std::vector<std::string> printable_all(const std::set<std::string>& names) {
  std::vector<std::string> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(printable(name));
  return all;
}

std::string first_few(const std::set<std::string>& names, size_t most) {
  constexpr size_t kLongest = 200;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (shown.size() == most) break;
    shown.push_back(printable(name.size() > kLongest ? name.substr(0, kLongest) + "..." : name));
  }
  return join(shown, ", ") + (names.size() > most ? text(" and {} more", names.size() - most) : "");
}

std::string counted(size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string capability_of(const Survey& survey) {
  return survey.files.empty() ? "" : image::capability_text(survey.capability());
}

std::string headline(const Survey& survey, const std::string& gpu) {
  const Verdict verdict = survey.findings.verdict();
  if (verdict == Verdict::kUnreadable) return "cannot be read";
  if (verdict == Verdict::kWillRun && survey.files.empty())
    return survey.replaced.empty() ? "no CUDA code found" : "Transom replaces its CUDA libraries";
  return text("{} on {} ({} with PTX, {} using CUDA){}",
              verdict == Verdict::kWillRun ? "will run" : "will not run", gpu,
              counted(survey.kernels, "kernel"), counted(survey.files.size(), "file"),
              survey.files.empty() ? "" : ", as compute capability " + capability_of(survey));
}

// Its input has been through printable().
std::string xml_escaped(std::string_view input) {
  std::string result;
  for (const char letter : input) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? text("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

// An input is a suite, with a case for each error; without errors, it has one case, which passes.
std::string junit_suite(const Survey& survey, const std::string& gpu) {
  const std::string input = xml_escaped(printable(survey.input));
  std::string cases;
  std::string remarks;
  int failures = 0;
  int errors = 0;
  for (const Finding& finding : survey.findings.sorted()) {
    const std::string details = xml_escaped(summarise(finding));
    if (finding.severity != Severity::kError) {
      remarks += details;
      continue;
    }
    const bool is_error = finding.kind == Kind::kUnreadable;
    ++(is_error ? errors : failures);
    cases += text(
        "    <testcase classname=\"{0}\" name=\"{1}: {2}\">\n"
        "      <{3} type=\"{1}\" message=\"{2}\">{4}</{3}>\n"
        "    </testcase>\n",
        input, label(finding.kind), xml_escaped(printable(finding.message)), is_error ? "error" : "failure",
        details);
  }
  if (cases.empty()) cases = text("    <testcase classname=\"{}\" name=\"will run on {}\"/>\n", input, gpu);
  return text(
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n{}"
      "    <system-out>{}</system-out>\n"
      "  </testsuite>\n",
      input, std::max(failures + errors, 1), failures, errors, cases, remarks);
}

}  // namespace

std::string summarise(const Finding& finding) {
  std::string lines =
      text("  {}: {}\n    in: {}{}\n", label(finding.severity), printable(finding.message),
           first_few(finding.files, 2), finding.place.empty() ? "" : text(" ({})", finding.place));
  const bool are_functions =
      finding.kind == Kind::kMissingFunction || finding.kind == Kind::kUnsupportedFunction;
  if (!finding.names.empty())
    lines += text("    for: {}\n", first_few(finding.names, are_functions ? 12 : 3));
  return lines + text("    remedy: {}\n", finding.remedy);
}

Verdict Report::verdict() const {
  Verdict worst = Verdict::kWillRun;
  for (const Survey& survey : surveys) worst = std::max(worst, survey.findings.verdict());
  return worst;
}

std::string Report::summary() const {
  constexpr size_t kMaxOfAKind = 8;
  std::string lines;
  for (const Survey& survey : surveys) {
    lines += text("{}: {}\n", printable(survey.input), headline(survey, gpu));
    std::map<Kind, size_t> counts;
    size_t left_out = 0;
    for (const Finding& finding : survey.findings.sorted()) {
      if (++counts[finding.kind] <= kMaxOfAKind) {
        lines += summarise(finding);
      } else {
        ++left_out;
      }
    }
    if (left_out != 0)
      lines += text("  and {} like these; --json lists them all\n", counted(left_out, "finding"));
  }
  return lines;
}

std::string Report::json() const {
  using Json = nlohmann::ordered_json;
  Json inputs = Json::array();
  for (const Survey& survey : surveys) {
    Json findings = Json::array();
    for (const Finding& finding : survey.findings.sorted()) {
      findings.push_back({{"severity", label(finding.severity)},
                          {"kind", label(finding.kind)},
                          {"message", printable(finding.message)},
                          {"remedy", finding.remedy},
                          {"files", printable_all(finding.files)},
                          {"names", printable_all(finding.names)},
                          {"place", finding.place}});
    }
    std::set<std::string> files;
    for (const CudaFile& file : survey.files) files.insert(file.name);
    inputs.push_back({{"path", printable(survey.input)},
                      {"verdict", label(survey.findings.verdict())},
                      {"files", printable_all(files)},
                      {"replaced_libraries", printable_all(survey.replaced)},
                      {"compute_capability", capability_of(survey)},
                      {"modules", survey.modules},
                      {"kernels", survey.kernels},
                      {"findings", findings}});
  }
  return Json{{"version", kFormatVersion}, {"verdict", label(verdict())}, {"gpu", gpu}, {"inputs", inputs}}
             .dump(2) +
         "\n";
}

std::string Report::junit() const {
  std::string suites;
  for (const Survey& survey : surveys) suites += junit_suite(survey, gpu);
  return text(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"transom check\">\n{}</testsuites>\n",
      suites);
}

}  // namespace transom::check
