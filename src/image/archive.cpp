#include "image/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <utility>

#include "support/arithmetic.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::image {
namespace {

using namespace std::string_view_literals;

// docs/check.md lists these. Real packages expand less than tenfold.
constexpr uint64_t kMaxExpansion = 200;
constexpr uint64_t kFreeBytes = 512 << 20;
constexpr uint64_t kMaxMembers = 1 << 21;
constexpr unsigned kDeepestNesting = 8;
constexpr size_t kLongestPath = 4096;

constexpr size_t kChunk = 1 << 16;

// On first use, because with its dependencies it would slow the start of every `transom run`.
void* archive_library() {
  static void* const library = [] {
    std::setlocale(LC_CTYPE, "C.UTF-8");  // It converts names to the locale's encoding.
    void* loaded = dlopen("libarchive.so.13", RTLD_NOW);
    if (loaded == nullptr) throw std::runtime_error(text("archives cannot be read: {}", dlerror()));
    return loaded;
  }();
  return library;
}

#define ARCHIVE(name)                                                         \
  ([] {                                                                       \
    static void* const function = dlsym(archive_library(), "archive_" #name); \
    return reinterpret_cast<decltype(&archive_##name)>(function);             \
  }())

std::string path_of(const char* name) {
  std::string path = name == nullptr ? "" : name;
  if (path.size() > kLongestPath)
    throw PastLimit(text("a name in the archive has more than {} bytes", kLongestPath));
  return path;
}

}  // namespace

bool is_archive(std::string_view head) {
  constexpr size_t kTarMagic = 257;
  constexpr std::string_view kMagics[] = {"PK\3\4", "PK\5\6",          "\x1f\x8b", "\x28\xb5\x2f\xfd",
                                          "BZh",    "\xfd\x37zXZ\0"sv, "!<arch>\n"};
  return std::ranges::any_of(kMagics, [&](auto magic) { return head.starts_with(magic); }) ||
         (head.size() > kTarMagic && head.substr(kTarMagic).starts_with("ustar"));
}

bool is_static_library(std::string_view head) {
  return head.starts_with("!<arch>\n") && !head.starts_with("!<arch>\ndebian-binary");
}

std::string normal_path(std::string_view path) {
  std::vector<std::string> kept;
  for (std::string& part : split(path, '/')) {
    if (part == ".." && !kept.empty()) kept.pop_back();
    if (!part.empty() && part != "." && part != "..") kept.push_back(std::move(part));
  }
  return join(kept, "/");
}

Archive::Archive(std::shared_ptr<Allowance> allowance, unsigned depth)
    : reader_(ARCHIVE(read_new)(), ARCHIVE(read_free)), allowance_(std::move(allowance)), depth_(depth) {
  if (depth > kDeepestNesting)
    throw PastLimit(text("archives are nested more than {} deep", kDeepestNesting));
  if (!reader_) throw std::bad_alloc();
  for (auto* support :
       {ARCHIVE(read_support_filter_gzip), ARCHIVE(read_support_filter_bzip2),
        ARCHIVE(read_support_filter_xz), ARCHIVE(read_support_filter_zstd), ARCHIVE(read_support_format_tar),
        ARCHIVE(read_support_format_zip), ARCHIVE(read_support_format_ar)}) {
    support(reader_.get());
  }
}

std::unique_ptr<Archive> Archive::open_file(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw_system_error("cannot read the archive");
  const Allowance allowance{kFreeBytes + kMaxExpansion * status.st_size, kMaxMembers};
  std::unique_ptr<Archive> opened(new Archive(std::make_shared<Allowance>(allowance), 1));
  if (!opened->has_opened(ARCHIVE(read_open_fd)(opened->reader_.get(), descriptor, kChunk))) return nullptr;
  return opened;
}

std::unique_ptr<Archive> Archive::open_member() {
  const auto supply = [](archive*, void* context, const void** bytes) -> la_ssize_t {
    auto& inner = *static_cast<Archive*>(context);
    Archive& outer = *inner.outer_;
    try {
      if (!std::exchange(outer.is_buffer_new_, false)) {
        outer.buffer_.clear();
        outer.append(kChunk);
      }
      *bytes = outer.buffer_.data();
      return outer.buffer_.size();
    } catch (...) {
      inner.outer_failure_ = std::current_exception();
      return -1;
    }
  };
  std::unique_ptr<Archive> inner(new Archive(allowance_, depth_ + 1));
  inner->outer_ = this;
  if (!inner->has_opened(ARCHIVE(read_open)(inner->reader_.get(), inner.get(), nullptr, supply, nullptr)))
    return nullptr;
  return inner;
}

bool Archive::has_opened(int status) {
  if (status >= ARCHIVE_WARN) return true;
  // This is libarchive's code for a format that it does not recognise.
  if (outer_failure_ || ARCHIVE(errno)(reader_.get()) != EILSEQ) fail();
  return false;
}

void Archive::fail() {
  if (outer_failure_) std::rethrow_exception(outer_failure_);
  const char* cause = ARCHIVE(error_string)(reader_.get());
  throw Malformed(text("the archive is damaged: {}", cause == nullptr ? "no reason given" : cause));
}

void Archive::spend(uint64_t bytes) {
  if (bytes > allowance_->bytes) {
    throw PastLimit(text("the archive expands past the limit of {} MiB plus {} times its size",
                         kFreeBytes >> 20, kMaxExpansion));
  }
  allowance_->bytes -= bytes;
}

size_t Archive::append(size_t max_bytes) {
  char chunk[kChunk];
  const la_ssize_t count = ARCHIVE(read_data)(reader_.get(), chunk, max_bytes);
  if (count < 0) fail();
  // The stated size is paid for already, but a header may lie.
  const uint64_t paid = std::max(stated_size_, size_read_);
  size_read_ += count;
  if (size_read_ > paid) spend(size_read_ - paid);
  buffer_.append(chunk, count);
  return count;
}

std::optional<Archive::Member> Archive::next() {
  // Skipping a member of unknown size expands it, which has to be counted.
  while (stated_size_ == 0 && size_read_ != 0 && append(kChunk) != 0) buffer_.clear();
  archive_entry* entry = nullptr;
  const int status = ARCHIVE(read_next_header)(reader_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  if (allowance_->members-- == 0) throw PastLimit(text("the archive has more than {} members", kMaxMembers));

  Member member{.path = normal_path(path_of(ARCHIVE(entry_pathname)(entry)))};
  const auto type = ARCHIVE(entry_filetype)(entry);
  if (const char* original = ARCHIVE(entry_hardlink)(entry)) {
    member.kind = Member::Kind::kHardLink;
    member.target = normal_path(path_of(original));
  } else if (type == AE_IFLNK) {
    member.kind = Member::Kind::kSymbolicLink;
    member.target = path_of(ARCHIVE(entry_symlink)(entry));
  } else if (type == AE_IFREG || type == AE_IFDIR) {
    member.kind = type == AE_IFREG ? Member::Kind::kFile : Member::Kind::kFolder;
  }

  stated_size_ = std::max<la_int64_t>(ARCHIVE(entry_size)(entry), 0);
  spend(saturating_sum(stated_size_, member.path.size() + member.target.size()));
  size_read_ = 0;
  buffer_.clear();
  is_buffer_new_ = true;
  if (member.kind == Member::Kind::kFile) append(kHeadBytes);
  return member;
}

std::optional<std::string> Archive::read(uint64_t max_bytes) {
  if (stated_size_ > max_bytes) return std::nullopt;
  buffer_.reserve(stated_size_);
  while (append(kChunk) != 0) {
    if (buffer_.size() > max_bytes) return std::nullopt;
  }
  return std::exchange(buffer_, {});
}

}  // namespace transom::image
