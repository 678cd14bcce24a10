// What a check has found. One finding stands for every file and name that has the same cause.
#pragma once
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace transom::check {

enum class Severity { kError, kWarning, kNote };

enum class Kind {
  kUnreadable,
  kWrongMachine,
  kMissingLibrary,
  kUnsupportedLibrary,
  kMissingFunction,
  kUnsupportedFunction,
  kNoPtx,
  kInvalidPtx,
  kUnsupportedInstruction,
  kUnresolvedSymbol,
  kLimit,
  kCompilerFailed,
  kUnseen,
};

struct Finding {
  Severity severity;
  Kind kind;
  std::string message;
  std::string remedy;
  std::set<std::string> files;
  std::set<std::string> names;  // Of functions, kernels or libraries.
  std::string place;            // In the PTX, of one instance.
};

// In the order of the exit statuses.
enum class Verdict { kWillRun, kWillNotRun, kUnreadable };

class Findings {
 public:
  void add(Finding finding);
  // The gravest come first.
  std::vector<Finding> sorted() const;
  Verdict verdict() const;

 private:
  std::map<std::pair<Kind, std::string>, Finding> by_cause_;
};

}  // namespace transom::check
