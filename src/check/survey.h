// Follows what the inputs load, and finds what their host code would lack under Transom.
#pragma once
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "check/binary.h"
#include "check/findings.h"

namespace transom::check {

struct CudaFile {
  std::string name;
  std::shared_ptr<const Binary> binary;
  unsigned capability = 0;  // What the process that loads it is told.

  std::span<const Module> modules() const {
    return binary->modules.empty() ? std::span<const Module>() : binary->modules.at(capability);
  }
};

struct Survey {
  std::string input;
  Findings findings;
  std::vector<CudaFile> files;     // Those that use CUDA.
  std::set<std::string> replaced;  // The sonames of Transom's libraries that they ask for.
  size_t modules = 0;              // These two count PTX, once record_kernels() has run.
  size_t kernels = 0;

  // The greatest that its programs are told; 0 if none uses CUDA.
  unsigned capability() const;
};

// One survey for each input. A library in one input may serve another.
std::vector<Survey> survey(const std::vector<std::string>& inputs, std::optional<unsigned> capability);

}  // namespace transom::check
