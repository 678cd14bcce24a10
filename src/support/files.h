// Whole-file input and output. Failures throw std::system_error, naming the file.
#pragma once
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace transom {

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

// Throws for the current errno.
[[noreturn]] void throw_system_error(const std::string& what);

std::string read_all(int descriptor, const std::string& name);
void write_all(int descriptor, std::string_view bytes, const std::string& name);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

// A pipe, a terminal, or whatever else can only be written to the end of, such as /dev/stdout.
bool is_stream(const std::string& path);
FileDescriptor open_stream(const std::string& path);

// For files that several processes add to. Both create the file, and lock it against the others. To a
// stream, update_file writes what `change` makes of nothing.
FileDescriptor open_locked(const std::string& path);
void update_file(const std::string& path, const std::function<std::string(const std::string&)>& change);

}  // namespace transom
