// Reads tar, zip and ar archives, compressed or not, as a stream. Nothing is ever unpacked to disk.
#pragma once
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "image/bytes.h"

struct archive;

namespace transom::image {

// Ends the reading of an archive and of all those around it.
class PastLimit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Enough of a file's start to tell its kind.
inline constexpr size_t kHeadBytes = 4096;

bool is_archive(std::string_view head);
bool is_static_library(std::string_view head);

// A path inside an archive, without `.`, `..` or a leading slash. `..` stops at the archive's root.
std::string normal_path(std::string_view path);

// Throws Malformed or PastLimit.
class Archive {
 public:
  struct Member {
    enum class Kind { kFile, kFolder, kSymbolicLink, kHardLink, kOther };
    Kind kind = Kind::kOther;
    std::string path;
    std::string target;  // Of a link.
  };

  // Null if the bytes hold no archive, as in a compressed text.
  static std::unique_ptr<Archive> open_file(int descriptor);
  std::unique_ptr<Archive> open_member();

  std::optional<Member> next();

  // Of the member that next() returned.
  std::string_view head() const { return buffer_; }
  std::optional<std::string> read(uint64_t max_bytes);

 private:
  // What nested archives may still hold, between them.
  struct Allowance {
    uint64_t bytes;
    uint64_t members;
  };

  Archive(std::shared_ptr<Allowance> allowance, unsigned depth);
  bool has_opened(int status);
  void spend(uint64_t bytes);
  size_t append(size_t max_bytes);
  [[noreturn]] void fail();

  std::unique_ptr<archive, int (*)(archive*)> reader_;
  std::shared_ptr<Allowance> allowance_;
  unsigned depth_;
  std::exception_ptr outer_failure_;  // It cannot pass through libarchive.
  Archive* outer_ = nullptr;
  std::string buffer_;
  bool is_buffer_new_ = false;
  uint64_t stated_size_ = 0;  // Zero if the member's header does not say.
  uint64_t size_read_ = 0;
};

}  // namespace transom::image
