// Messages for the user, one line each, on standard error. TRANSOM_LOG sets the level.
#pragma once
#include <string_view>

namespace transom::log {

enum class Level { kTrace, kDebug, kInfo, kWarning, kError, kOff };

bool enabled(Level level);
void write(Level level, std::string_view message);
// Drops a message that this process has already written.
void once(Level level, std::string_view message);

inline void debug(std::string_view message) { write(Level::kDebug, message); }
inline void info(std::string_view message) { write(Level::kInfo, message); }
inline void warning(std::string_view message) { write(Level::kWarning, message); }
inline void error(std::string_view message) { write(Level::kError, message); }

}  // namespace transom::log
