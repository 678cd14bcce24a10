// The bytes that pass between the client and transom-jit. The cache stores replies as they are.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "ptx-jit/client/translator.h"

namespace transom::jit {

inline constexpr uint32_t kProtocolVersion = 1;

enum class Task { kDescribe, kTranslate, kCheck, kVersion, kFuse };

struct Job {
  uint32_t version = kProtocolVersion;
  Task task = Task::kVersion;
  Request request;
  bool keeps_lines = false;             // For TRANSOM_MEMCHECK.
  std::string passes;                   // TRANSOM_PASSES.
  std::vector<std::string_view> texts;  // When decoded, these point into the encoded bytes.
};

struct Reply {
  bool failed = false;
  Error::Kind error = Error::Kind::kCompilerFailed;
  std::string message;  // The error, or the version.
  std::string report;   // The dumps and times that TRANSOM_PASSES asks for.
  ModuleInterface module;
  Translation translation;
  std::vector<KernelProblem> problems;
};

std::string encode(const Job& job);
std::string encode(const Reply& reply);
// These throw Error if the bytes are cut short or left over.
Job decode_job(std::string_view bytes);
Reply decode_reply(std::string_view bytes);

}  // namespace transom::jit
