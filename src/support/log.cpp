#include "support/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "support/printable.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::log {
namespace {

constexpr size_t kMaxRemembered = 1000;

// Kept out of threshold(), which every call of the API passes through.
[[gnu::noinline]] Level chosen_level() {
  // The choices are in the order of Level.
  constexpr SettingName kLog("TRANSOM_LOG");
  const std::vector<std::string> names = split(kLog.row.value, '|');
  return static_cast<Level>(std::ranges::find(names, setting(kLog).value()) - names.begin());
}

Level threshold() {
  static const Level level = chosen_level();
  return level;
}

// Never destroyed: static destructors of the application may still call us.
spdlog::logger& logger() {
  static auto* const instance = [] {
    auto* made = new spdlog::logger("transom", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%n: %v");
    made->set_level(spdlog::level::trace);
    return made;
  }();
  return *instance;
}

}  // namespace

bool enabled(Level level) { return level >= threshold(); }

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  // Messages quote names from binaries, which must not control the terminal.
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  logger().log(static_cast<spdlog::level::level_enum>(level), printable(line));
}

void once(Level level, std::string_view message) {
  if (!enabled(level)) return;
  static std::mutex mutex;
  static auto* const seen = new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  if (seen->size() == kMaxRemembered) seen->clear();
  if (seen->emplace(message).second) write(level, message);
}

}  // namespace transom::log
