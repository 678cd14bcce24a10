// Reads the settings of settings_table.h, and other environment variables.
#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/settings_table.h"

namespace transom {

// An empty variable counts as unset.
std::optional<std::string> environment(const char* variable);

// Made from the name of a variable, which does not compile unless the table has it.
struct SettingName {
  consteval SettingName(const char* variable)
      : row(kSettings.at(std::ranges::find(kSettings, std::string_view(variable), &Setting::variable) -
                         kSettings.begin())) {}

  const Setting& row;
};

// Each gives the default if the variable is unset, and throws ApiError if it is not understood.
std::optional<std::string> setting(SettingName name);
bool is_switched_on(SettingName name);
std::optional<double> seconds_setting(SettingName name);
std::optional<uint32_t> count_setting(SettingName name);
// In tenths: 89 for 8.9.
std::optional<unsigned> version_setting(SettingName name);

// Throws ApiError if any setting is not understood.
void check_settings();
// Warns of each variable that has no effect, being misspelt or lenient and bad. Returns their names.
std::vector<std::string> warn_of_idle_settings();

}  // namespace transom
