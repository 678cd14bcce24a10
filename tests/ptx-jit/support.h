// What the translator's tests share.
#pragma once
#include <fcntl.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "ptx-jit/client/translator.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::jit::testing {

using Catch::Matchers::ContainsSubstring;

inline constexpr const char* kTargets[] = {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"};
// Three lines.
inline const std::string kHeader = ".version 8.7\n.target sm_89\n.address_size 64\n";

// A kernel with registers of each size, in which %a and %b are distinct addresses for each thread.
inline std::string kernel(const std::string& body, const std::string& name = "k") {
  return text(
      ".entry {}(.param .u64 a, .param .u64 b) {{\n"
      ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>; .reg .b64 %d<8>, %a, %b, %t; .reg .b128 %q<8>;\n"
      "mov.u32 %r0, %tid.x; mul.wide.u32 %t, %r0, 64;\n"
      "ld.param.u64 %a, [a]; add.u64 %a, %a, %t; ld.param.u64 %b, [b]; add.u64 %b, %b, %t;\n"
      "{}\nret;\n}}\n",
      name, body);
}

inline std::string assembly(const std::string& ptx, const std::string& gpu,
                            std::vector<std::string> kernels = {"k"}) {
  return translate(Source(kHeader + ptx),
                   {.gpu = gpu, .kernels = std::move(kernels), .output = Output::kAssembly})
      .bytes;
}

inline size_t occurrences(const std::string& code, const std::string& part) {
  size_t count = 0;
  for (size_t at = 0; (at = code.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

inline Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  FAIL("no error was thrown");
  std::abort();
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "transom test XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// What an action writes to standard error, where dumps and times go.
inline std::string standard_error_of(const std::function<void()>& action) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "errors";
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT, 0600));
  struct Restore {
    const FileDescriptor original{dup(STDERR_FILENO)};
    ~Restore() { dup2(original.get(), STDERR_FILENO); }
  } const restore;
  dup2(file.get(), STDERR_FILENO);
  action();
  return read_file(path);
}

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace transom::jit::testing
