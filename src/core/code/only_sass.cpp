#include "core/code/only_sass.h"

#include <dlfcn.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/host_threads.h"
#include "image/elf.h"
#include "image/known_builds.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

struct SassMessages {
  std::mutex mutex;
  std::set<std::string> reported, with_ptx;  // Origins.
  std::string held;
};

std::string exchange_held(std::string message) {
  SassMessages& messages = immortal<SassMessages>();
  const std::lock_guard lock(messages.mutex);
  return std::exchange(messages.held, std::move(message));
}

}  // namespace

std::string origin_of(const image::Image& image) {
  Dl_info found{};
  return !image.parts.empty() && dladdr(image.parts[0].data(), &found) != 0 ? found.dli_fname : "";
}

std::string describe_sass(const image::Image& image, const std::string& origin, std::string_view kernel,
                          const image::NoPtx& error) {
  std::string name(kernel);
  if (name.empty()) {
    try {
      if (const auto all = image::sass_kernels(image); !all.empty()) name = all[0];
    } catch (const image::Malformed& unreadable) {
      log::debug(unreadable.what());
    }
  }
  std::string message = image::with_known_remedy(error.what(), origin);
  if (origin.empty() && image.parts.size() == 1 && image::is_elf(image.parts[0])) {
    message +=
        ". If the program has just compiled it, it may take the driver to be too old for its PTX: give "
        "--driver-version the version of its toolkit";
  }
  const std::string place = origin.empty() ? "" : " in " + std::filesystem::path(origin).filename().string();
  return text("cannot run {}{}: {}", name.empty() ? "code" : demangled(name), place, message);
}

void note_ptx_from(const std::string& origin) {
  SassMessages& messages = immortal<SassMessages>();
  const std::lock_guard lock(messages.mutex);
  if (!origin.empty()) messages.with_ptx.insert(origin);
}

bool is_worth_reporting(const OnlySass& sass) {
  SassMessages& messages = immortal<SassMessages>();
  const std::lock_guard lock(messages.mutex);
  return !(sass.is_for_other_gpus && messages.with_ptx.contains(sass.origin)) &&
         messages.reported.insert(sass.origin).second;
}

void hold_sass_message(std::string message) {
  exchange_held(std::move(message));
  if (!run_after(std::chrono::seconds(1), release_sass_message)) release_sass_message();
}

void release_sass_message() {
  if (const std::string message = exchange_held(""); !message.empty()) log::once(log::Level::kError, message);
}

void drop_sass_message() { exchange_held(""); }

}  // namespace transom::core
