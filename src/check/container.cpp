// Saved container images, as `docker save` writes them and as the OCI image layout.
#include <nlohmann/json.hpp>

#include "check/tree.h"
#include "image/bytes.h"
#include "support/text.h"

namespace transom::check {
namespace {

using nlohmann::json;
using Layers = std::vector<std::string>;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
constexpr size_t kMaxManifests = 256;
constexpr size_t kMaxLayers = 1024;  // In all the images of a file.

const Node* node_at(const Tree& files, std::string_view path) {
  const auto found = files.find(path);
  return found == files.nodes.end() ? nullptr : &found->second;
}

// A discarded value if the file is missing or is not JSON.
json parse_manifest(const Tree& files, std::string_view path) {
  const Node* node = node_at(files, path);
  return json::parse(node == nullptr ? "" : node->manifest, nullptr, false);
}

std::string blob_of(const json& descriptor) {
  std::string digest = descriptor.at("digest");
  std::ranges::replace(digest, ':', '/');
  return "blobs/" + digest;
}

// An index also lists other machines' images, and attestations, whose architecture is "unknown".
bool is_for_this_machine(const json& descriptor) {
  return !descriptor.contains("platform") || descriptor["platform"].value("architecture", "amd64") == "amd64";
}

std::vector<Layers> oci_images(const Tree& files) {
  std::vector<Layers> images;
  std::vector<std::string> paths{"index.json"};
  for (size_t next = 0; next < paths.size(); ++next) {
    if (paths.size() > kMaxManifests)
      throw image::Malformed(text("the image has more than {} manifests", kMaxManifests));
    const json manifest = parse_manifest(files, paths[next]);
    if (!manifest.is_object())
      throw image::Malformed(text("the image's manifest {} is missing or damaged", paths[next]));
    if (manifest.contains("layers")) {
      images.emplace_back();
      for (const json& layer : manifest["layers"]) images.back().push_back(blob_of(layer));
      continue;
    }
    for (const json& descriptor : manifest.at("manifests")) {
      if (is_for_this_machine(descriptor)) paths.push_back(blob_of(descriptor));
    }
  }
  if (images.empty()) throw image::Malformed("the file has no image for amd64");
  return images;
}

std::vector<Layers> images_in(const Tree& files) try {
  const json docker = parse_manifest(files, "manifest.json");
  if (!docker.is_array() || docker.empty() || !docker[0].contains("Layers"))
    return files.nodes.contains("oci-layout") ? oci_images(files) : std::vector<Layers>();
  std::vector<Layers> images;
  for (const json& image : docker) images.push_back(image.at("Layers").get<Layers>());
  return images;
} catch (const json::exception& error) {
  throw image::Malformed(text("the image's manifest is damaged: {}", error.what()));
}

// `folder` ends with a slash, or is empty for the root.
void erase_below(Tree& tree, const std::string& folder) {
  auto node = tree.nodes.lower_bound(folder);
  while (node != tree.nodes.end() && node->first.starts_with(folder)) node = tree.nodes.erase(node);
}

void apply_layer(const Tree& layer, Tree& image) {
  const auto name_in = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  // Whiteouts hide only what lies below, so they go first.
  for (const auto& [path, node] : layer.nodes) {
    const std::string name = name_in(path);
    const std::string folder = path.substr(0, path.size() - name.size());
    if (name == kOpaque) {
      erase_below(image, folder);
    } else if (!node.is_folder) {
      const std::string hidden = name.starts_with(kWhiteout) ? folder + name.substr(kWhiteout.size()) : path;
      image.nodes.erase(hidden);
      erase_below(image, hidden + "/");
    }
  }
  for (const auto& [path, node] : layer.nodes) {
    if (!name_in(path).starts_with(kWhiteout)) image.nodes[path] = node;
  }
}

Tree stack_layers(const Tree& files, const Layers& layers) {
  Tree image{Tree::Kind::kImage};
  for (const std::string& path : layers) {
    const Node* layer = node_at(files, path);
    if (layer == nullptr) throw image::Malformed(text("the image's layer {} is missing", path));
    if (!layer->error.empty())
      throw image::Malformed(text("in the image's layer {}, {}", path, layer->error));
    // An empty layer is all zeros, so nothing marks it as an archive.
    if (layer->archive) apply_layer(*layer->archive, image);
  }
  return image;
}

}  // namespace

bool is_image_part(std::string_view path) {
  constexpr size_t kDigits = 64;
  return path == "manifest.json" || path == "index.json" || path.starts_with("blobs/") ||
         path.ends_with("/layer.tar") || path.find_first_not_of("0123456789abcdef") == kDigits;
}

std::optional<Tree> assemble_image(const Tree& files) {
  const std::vector<Layers> images = images_in(files);
  if (images.empty()) return std::nullopt;
  size_t layers = 0;
  for (const Layers& image : images) layers += 1 + image.size();
  if (layers > kMaxLayers) throw image::Malformed(text("the image has more than {} layers", kMaxLayers));
  if (images.size() == 1) return stack_layers(files, images[0]);
  Tree several;
  for (size_t index = 0; index < images.size(); ++index) {
    several.nodes[text("image {}", index + 1)].archive =
        std::make_shared<Tree>(stack_layers(files, images[index]));
  }
  return several;
}

}  // namespace transom::check
