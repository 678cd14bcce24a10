// Finds the PTX in whatever an application or a user hands us.
#pragma once
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "image/bytes.h"
#include "image/fatbin.h"

namespace transom::image {

// The image holds code, but none that we can translate. The message has the remedy.
class NoPtx : public std::runtime_error {
 public:
  explicit NoPtx(const std::string& message, bool is_for_other_gpus = false)
      : std::runtime_error(message), is_for_other_gpus(is_for_other_gpus) {}

  bool is_for_other_gpus;  // One of NVIDIA's with our compute capability could not run its SASS either.
};

// The code of one module: PTX text, a fatbin, a cubin, or the result of link_image. With separate
// compilation there is one part for each object file.
struct Image {
  std::vector<std::string_view> parts;
};

// The driver API passes an image, or nvcc's wrapper around one, by its address alone.
Image image_at(const void* address);

// The modules in a file: besides the above, an executable, a library or an object file.
std::vector<Image> images_in_file(std::string_view bytes);

bool is_ptx_text(std::string_view part);

// Whether this is the PTX of NVIDIA's libcudadevrt.a, which never runs: the translator has its own.
bool is_device_runtime(std::string_view ptx);

// One PTX text of a module. It points into the image.
struct Ptx {
  Payload payload;
  std::optional<size_t> index_in_cubin;  // Set if the payload is a cubin.

  std::string read() const;
};

// The best PTX of each part that has any. Throws NoPtx rather than return nothing.
std::vector<Ptx> choose_ptx(const Image& image, unsigned capability);
// Whether the capability may change that choice.
bool has_several_targets(const Image& image);

// The kernels for which the image has SASS.
std::vector<std::string> sass_kernels(const Image& image);

// What cuLinkComplete returns. Applications store it, so docs/formats.md fixes its layout.
std::string link_image(const std::vector<std::string>& ptx_texts);

}  // namespace transom::image
