// Advice for libraries that often come with only SASS. It changes nothing but a message.
#pragma once
#include <string>
#include <string_view>

namespace transom::image {

// NoPtx's message, with a better remedy if one is known for the file.
std::string with_known_remedy(std::string_view message, std::string_view path);

}  // namespace transom::image
