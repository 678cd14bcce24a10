#include "image/known_builds.h"

#include "support/text.h"

namespace transom::image {
namespace {

// By a part of the path.
constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
    {"libtorch_cuda",
     "PyTorch from PyPI has no PTX, but conda-forge's build works (conda install -c conda-forge "
     "pytorch-gpu)"},
    {"torchvision/_C",
     "torchvision from PyPI has no PTX; take it and PyTorch from conda-forge, whose build of PyTorch works"},
    {"libonnxruntime_providers_cuda",
     "ONNX Runtime has had no PTX since 1.30, but onnxruntime-gpu 1.26 works"},
};

}  // namespace

std::string with_known_remedy(std::string_view message, std::string_view path) {
  for (const auto& [part, remedy] : kRemedies) {
    if (path.find(part) != std::string_view::npos)
      return text("{}; {}", message.substr(0, message.find("; ")), remedy);
  }
  return std::string(message);
}

}  // namespace transom::image
