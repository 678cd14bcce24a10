// The kernel behind copies and fills. `transom precompile` needs it too.
#pragma once
#include <string>
#include <string_view>

namespace transom::core {

inline constexpr std::string_view kTransferName = "__transom_transfer";
inline constexpr size_t kTransferParameterBytes = 88;

std::string transfer_ptx();

}  // namespace transom::core
