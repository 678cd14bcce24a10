// Each reader of untrusted files, as one function. Bad input must end in the reader's own kind of error.
#pragma once
#include <string_view>

namespace transom::fuzz {

void elf(std::string_view bytes);
void fatbin(std::string_view bytes);
void archive(std::string_view bytes);
void ptx(std::string_view bytes);

}  // namespace transom::fuzz
