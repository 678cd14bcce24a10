// The compiler's replies on disk, one file each. Trouble with the disk only ever costs a compilation.
#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace transom::jit {

class CodeCache {
 public:
  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };

  CodeCache(const std::filesystem::path& root, uint64_t max_bytes);
  // From TRANSOM_CACHE_DIR and TRANSOM_CACHE_MAX_MB. Nothing if the user has no place for one.
  static std::optional<CodeCache> from_settings();

  // Keys are digests. An entry that is damaged, or that another user could have written, is a miss.
  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view value) const;

  // Waits a while for any other thread or process that is making this entry, and has others wait until the
  // result ends. The ranks of a job all want the same kernels at once.
  std::shared_ptr<void> claim(const std::string& key) const;

  // Whether any store() of this process has been in vain.
  static bool has_failed_to_store();
  bool is_writable() const;

  // Removes the least recently used entries until the rest fit, and returns what is left.
  Usage trim(uint64_t max_bytes) const;
  Usage usage() const { return trim(UINT64_MAX); }

  const std::filesystem::path& folder() const { return folder_; }
  uint64_t max_bytes() const { return max_bytes_; }

 private:
  std::filesystem::path folder_;
  uint64_t max_bytes_;
};

}  // namespace transom::jit
