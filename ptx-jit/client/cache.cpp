#include "ptx-jit/client/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <thread>
#include <tuple>
#include <vector>

#include "ptx-jit/client/digest.h"
#include "support/file_size_limit.h"
#include "support/files.h"
#include "support/host.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::jit {
namespace {

// An entry is this line, the digest of its key and value, and the value.
constexpr std::string_view kEntryHeading = "transom code cache 1\n";
constexpr off_t kLargestEntry = 1 << 30;
constexpr std::string_view kUnfinished = ".XXXXXX";
constexpr time_t kLongestWrite = 3600;  // In seconds. After that, the writer must have been killed.

std::atomic<bool> has_lost_an_entry = false;

bool is_trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool is_trusted(const std::filesystem::path& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && is_trusted(status);
}

// Nothing else is ever removed, wherever the folder's path may lead.
bool is_entry_name(std::string_view name) {
  return name.size() == kDigestLength && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_unfinished_name(std::string_view name) {
  return name.size() == kDigestLength + kUnfinished.size() && name[kDigestLength] == '.' &&
         is_entry_name(name.substr(0, kDigestLength));
}

void create_private_folder(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder.parent_path());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_system_error("cannot create " + folder.string());
  }
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  check_file_size_limit(bytes.size());
  std::string temporary = path.string().append(kUnfinished);
  const FileDescriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw_system_error("cannot write in " + path.parent_path().string());
  try {
    write_all(file.get(), bytes, path.parent_path());
    fchmod(file.get(), 0644);  // The folder keeps it private, so opening the folder shares the cache.
    std::filesystem::rename(temporary, path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

CodeCache::CodeCache(const std::filesystem::path& root, uint64_t max_bytes)
    : folder_(root / "code-v1"), max_bytes_(max_bytes) {}

std::optional<CodeCache> CodeCache::from_settings() {
  const auto root = cache_directory();
  if (!root) return std::nullopt;
  return CodeCache(*root, uint64_t{count_setting("TRANSOM_CACHE_MAX_MB").value()} << 20);
}

std::optional<std::string> CodeCache::load(const std::string& key) const {
  const FileDescriptor file(open((folder_ / key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kLargestEntry)
    return std::nullopt;
  if (!is_trusted(status) || !is_trusted(folder_)) {
    log::once(log::Level::kWarning,
              text("ignoring compiled kernels in {} that another user could have written", folder_.string()));
    return std::nullopt;
  }
  std::string bytes;
  try {
    bytes = read_all(file.get(), key);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  const size_t header = kEntryHeading.size() + kDigestLength;
  if (bytes.size() < header || !bytes.starts_with(kEntryHeading)) return std::nullopt;
  std::string value = bytes.substr(header);
  if (bytes.compare(kEntryHeading.size(), kDigestLength, digest_of({key, value})) != 0) return std::nullopt;
  futimens(file.get(), nullptr);
  return value;
}

void CodeCache::store(const std::string& key, std::string_view value) const {
  try {
    create_private_folder(folder_);
    if (!is_trusted(folder_)) throw std::system_error(EPERM, std::generic_category());
    replace_file(folder_ / key, text("{}{}{}", kEntryHeading, digest_of({key, value}), value));
    // Listing the folder is slow, so only one key in sixteen does it, and any entry that is large.
    if (key.ends_with('0') || value.size() > max_bytes_ / 256) trim(max_bytes_);
  } catch (const std::system_error& error) {
    has_lost_an_entry = true;
    log::once(log::Level::kWarning, text("cannot keep compiled kernels in {}: {}; set TRANSOM_CACHE_DIR to a "
                                         "folder that only you can write",
                                         folder_.string(), error.code().message()));
  }
}

// A lock on one byte of a file beside the folder. The wait is limited, since its holder may have been
// stopped.
std::shared_ptr<void> CodeCache::claim(const std::string& key) const {
  using namespace std::chrono_literals;
  std::error_code unwritable;
  std::filesystem::create_directories(folder_.parent_path(), unwritable);
  const auto file =
      std::make_shared<FileDescriptor>(open((folder_.parent_path() / "compiling.lock").c_str(),
                                            O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
  if (file->get() <= STDERR_FILENO) return nullptr;
  const auto set = [file, byte = static_cast<off_t>(std::hash<std::string>()(key) >> 2)](short type) {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(file->get(), F_OFD_SETLK, &range) == 0;
  };
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (!set(F_WRLCK) && errno == EAGAIN && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(10ms);
  // Closing would not do, if the application has forked meanwhile.
  return {nullptr, [set](void*) { set(F_UNLCK); }};
}

bool CodeCache::has_failed_to_store() { return has_lost_an_entry; }

bool CodeCache::is_writable() const {
  std::error_code error;
  auto existing = std::filesystem::absolute(folder_);
  if (std::filesystem::exists(existing, error) && !is_trusted(folder_)) return false;
  while (!std::filesystem::exists(existing, error)) existing = existing.parent_path();
  return std::filesystem::is_directory(existing, error) && access(existing.c_str(), W_OK) == 0;
}

CodeCache::Usage CodeCache::trim(uint64_t max_bytes) const {
  std::vector<std::tuple<time_t, long, uint64_t, std::string>> files;
  Usage usage;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder_, error), end; file != end; file.increment(error)) {
    struct stat status{};
    if (lstat(file->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const std::string name = file->path().filename();
    if (is_unfinished_name(name) && (max_bytes == 0 || time(nullptr) - status.st_mtime > kLongestWrite))
      unlink(file->path().c_str());
    if (!is_entry_name(name)) continue;
    files.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, file->path());
    usage = {usage.entries + 1, usage.bytes + status.st_size};
  }
  std::ranges::sort(files);
  for (const auto& [seconds, nanoseconds, size, path] : files) {
    if (usage.bytes <= max_bytes && max_bytes != 0) break;
    if (unlink(path.c_str()) == 0) usage = {usage.entries - 1, usage.bytes - size};
  }
  return usage;
}

}  // namespace transom::jit
