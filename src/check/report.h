// The three forms of a check's result. docs/check.md describes them.
#pragma once
#include <string>
#include <vector>

#include "check/survey.h"

namespace transom::check {

struct Report {
  std::string gpu;
  std::vector<Survey> surveys;

  Verdict verdict() const;
  std::string summary() const;
  std::string json() const;
  std::string junit() const;
};

// A finding's lines in the summary.
std::string summarise(const Finding& finding);

}  // namespace transom::check
