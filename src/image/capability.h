// Which compute capability to report, so that no PTX is for a later GPU than its program has been told of.
#pragma once
#include <array>
#include <string>
#include <string_view>

#include "image/image.h"

namespace transom::image {

// Those between would promise wgmma or tcgen05, and 227 KiB of shared memory.
inline constexpr std::array<unsigned, 3> kCapabilities{89, 120, 121};

// The first of them that admits PTX for this target, or the first of all if none does.
unsigned capability_for_target(unsigned target);
// Likewise for a module's fatbins. Its other parts do not count.
unsigned capability_for_image(const Image& image);
// Likewise for a program, a library, or a file of device code. Throws Malformed.
unsigned capability_for_file(std::string_view bytes);

// "8.9" for 89.
std::string capability_text(unsigned capability);
// What lets PTX for this target run.
std::string capability_flag(unsigned target);

}  // namespace transom::image
