#pragma once
#include <string>
#include <string_view>

namespace transom {

// Bytes from a file as one line of UTF-8 that is safe in a terminal, JSON and XML. Control characters, marks
// that reorder text, and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view bytes);

}  // namespace transom
