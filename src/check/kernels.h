// Puts the surveyed files' PTX through the translator.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/survey.h"

namespace transom::check {

struct Analysis {
  const Module* module;
  unsigned target = 0;
  std::vector<jit::KernelInterface> kernels;
  std::vector<Finding> findings;  // They name no file.
};

// By the digest of their source: a module that several files share is analysed once.
using Analyses = std::map<std::string, Analysis>;

// Parses every module, the largest first. Given a GPU, it also lowers each kernel, but generates no code.
Analyses analyse_modules(const std::vector<Survey>& surveys, const jit::Gpu* gpu, unsigned jobs);

// Adds the modules' findings to the survey, with the kernels that have no PTX.
void record_kernels(const Analyses& analyses, Survey& survey);

// `kernel` is empty if the whole module has failed.
Finding finding_of(const jit::Error& error, const std::string& kernel);

}  // namespace transom::check
