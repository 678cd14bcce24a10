#include "check/findings.h"

#include <algorithm>

namespace transom::check {

void Findings::add(Finding finding) {
  const auto [entry, is_new] = by_cause_.try_emplace({finding.kind, finding.message}, finding);
  if (is_new) return;
  Finding& known = entry->second;
  known.severity = std::min(known.severity, finding.severity);
  known.files.merge(finding.files);
  known.names.merge(finding.names);
}

std::vector<Finding> Findings::sorted() const {
  std::vector<Finding> all;
  for (const Severity severity : {Severity::kError, Severity::kWarning, Severity::kNote}) {
    for (const auto& [cause, finding] : by_cause_) {
      if (finding.severity == severity) all.push_back(finding);
    }
  }
  return all;
}

Verdict Findings::verdict() const {
  Verdict verdict = Verdict::kWillRun;
  for (const auto& [cause, finding] : by_cause_) {
    if (finding.severity != Severity::kError) continue;
    verdict =
        std::max(verdict, finding.kind == Kind::kUnreadable ? Verdict::kUnreadable : Verdict::kWillNotRun);
  }
  return verdict;
}

}  // namespace transom::check
