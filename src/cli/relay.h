// `transom run` usually becomes the program. It stays behind only if it has something to do once the program
// has ended: to pass a record on to a pipe, to show a profile, or to give a run with a memory error its
// status.
#pragma once
#include <functional>
#include <vector>

#include "support/files.h"

namespace transom::cli {

class Relay {
 public:
  // Points the settings that name a pipe at files in memory, which all of the run's processes can add to.
  Relay();

  bool is_needed() const { return !records_.empty() || checks_memory_ || profiles_; }
  // `start` becomes the program, or returns a status. Returns the run's status, or dies of the program's
  // signal.
  int run(const std::function<int()>& start) const;

 private:
  struct Record {
    FileDescriptor collected;
    FileDescriptor destination;  // None if only we read it.
    std::string name;
  };

  void collect(const char* variable, FileDescriptor destination, const std::string& name);

  const bool checks_memory_;
  const bool profiles_;
  std::vector<Record> records_;
};

}  // namespace transom::cli
