#include "ptx-jit/client/cache.h"

#include <iostream>

#include "cli/commands.h"
#include "support/printable.h"
#include "support/text.h"

namespace transom::cli {

std::string describe_cache() {
  const auto cache = jit::CodeCache::from_settings();
  if (!cache) return "none, so every run compiles again; set TRANSOM_CACHE_DIR";
  const jit::CodeCache::Usage usage = cache->usage();
  return text("{} ({} entries, {} KiB, at most {} MiB{})", cache->folder().parent_path().string(),
              usage.entries, usage.bytes >> 10, cache->max_bytes() >> 20,
              cache->is_writable() ? "" : "; not writable, so new kernels are compiled on every run");
}

int show_cache() {
  std::cout << printable(describe_cache()) << '\n';
  return 0;
}

int clear_cache() {
  const auto cache = jit::CodeCache::from_settings();
  if (!cache) return show_cache();
  const jit::CodeCache::Usage before = cache->usage();
  const jit::CodeCache::Usage left = cache->trim(0);
  if (left.entries != 0)
    throw std::runtime_error(
        text("cannot remove {} entries from {}", left.entries, cache->folder().string()));
  std::cout << text("Removed {} entries, {} KiB\n", before.entries, before.bytes >> 10);
  return 0;
}

}  // namespace transom::cli
