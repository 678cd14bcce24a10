#include "support/settings.h"

#include <unistd.h>

#include <charconv>
#include <cstdlib>

#include "support/api_error.h"
#include "support/log.h"
#include "support/text.h"

namespace transom {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view written) {
  Number number{};
  const auto [stop, error] = std::from_chars(written.begin(), written.end(), number);
  return stop == written.end() && error == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<double> parse_seconds(std::string_view written) {
  constexpr double kMaxSeconds = 1e9;
  const auto seconds = parse_number<double>(written);
  return seconds > 0 && seconds <= kMaxSeconds ? seconds : std::nullopt;
}

std::optional<unsigned> parse_version(std::string_view written) {
  const std::vector<std::string> parts = split(written, '.');
  if (parts.size() != 2 || parts[1].size() != 1) return std::nullopt;
  const auto major = parse_number<unsigned>(parts[0]), minor = parse_number<unsigned>(parts[1]);
  return major >= 1 && major <= 99 && minor ? std::optional(*major * 10 + *minor) : std::nullopt;
}

std::optional<std::string> written_value(const Setting& row) {
  auto written = environment(row.variable);
  if (row.kind == Setting::kMode && written == "0") return "off";
  if (row.kind == Setting::kMode && (written == "1" || written == "on")) return row.fallback;
  return written;
}

// What the value must be, if it is not.
std::optional<std::string> unmet_rule(const Setting& row, const std::string& value) {
  if (row.kind == Setting::kVersion && !parse_version(value))
    return text("a version such as {}", row.fallback != nullptr ? row.fallback : "8.9");
  if (row.kind == Setting::kSeconds && !parse_seconds(value)) return "a positive number of seconds";
  if (row.kind == Setting::kCount && !parse_number<uint32_t>(value)) return "a whole number";
  if (row.kind != Setting::kChoice && row.kind != Setting::kMode) return std::nullopt;
  std::vector<std::string> choices = split(row.value, '|');
  if (std::ranges::count(choices, value) != 0) return std::nullopt;
  const std::string last = choices.back();
  choices.pop_back();
  return join(choices, ", ") + " or " + last;
}

std::optional<std::string> complaint_about(const Setting& row) {
  const auto value = written_value(row);
  const auto rule = value ? unmet_rule(row, *value) : std::nullopt;
  if (!rule) return std::nullopt;
  const std::string flag = row.flag != nullptr ? text("{} or ", row.flag) : "";
  return text("{}{} is '{}', and must be {}", flag, row.variable, *value, *rule);
}

}  // namespace

std::optional<std::string> environment(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> setting(SettingName name) {
  const Setting& row = name.row;
  const auto complaint = complaint_about(row);
  if (complaint && !row.is_lenient) fail(kInvalidValue, *complaint);
  if (auto value = written_value(row); value && !complaint) return value;
  if (row.fallback == nullptr) return std::nullopt;
  return row.fallback;
}

bool is_switched_on(SettingName name) { return setting(name).value_or("0") != "0"; }

std::optional<double> seconds_setting(SettingName name) { return parse_seconds(setting(name).value_or("")); }

std::optional<uint32_t> count_setting(SettingName name) {
  return parse_number<uint32_t>(setting(name).value_or(""));
}

std::optional<unsigned> version_setting(SettingName name) {
  return parse_version(setting(name).value_or(""));
}

void check_settings() {
  for (const Setting& row : kSettings) {
    if (const auto complaint = complaint_about(row); complaint && !row.is_lenient)
      fail(kInvalidValue, *complaint);
  }
}

std::vector<std::string> warn_of_idle_settings() {
  const std::vector<std::string> ignored = split(setting("TRANSOM_IGNORED").value_or(""), ',');
  std::vector<std::string> idle;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string name(assignment.substr(0, assignment.find('=')));
    if (!name.starts_with("TRANSOM_")) continue;
    const auto* row = std::ranges::find(kSettings, name, &Setting::variable);
    std::string warning = text("{} is not one of Transom's settings, which `transom manual` lists", name);
    if (row != kSettings.end()) {
      const auto complaint = complaint_about(*row);
      if (!complaint || !row->is_lenient) continue;
      warning = text("{}; using {}", *complaint, row->fallback);
    }
    if (std::ranges::count(ignored, name) == 0) log::once(log::Level::kWarning, warning);
    idle.push_back(name);
  }
  return idle;
}

}  // namespace transom
