// The files of a folder, a package or a container image, with the code among them inspected.
#pragma once
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "check/binary.h"

namespace transom::check {

struct Tree;

// At most one of these says what the file is.
struct Node {
  bool is_folder = false;
  std::string link;
  std::shared_ptr<const Binary> binary;
  std::shared_ptr<const Tree> archive;
  std::string manifest;  // JSON that may describe a container image.
  std::string error;
};

struct Tree {
  enum class Kind { kFolder, kPackage, kImage };

  // Follows symbolic links, which cannot lead out of the tree. The end of `nodes` if there is no such file.
  std::map<std::string, Node>::const_iterator find(std::string_view path) const;

  Kind kind = Kind::kPackage;
  std::filesystem::path root;  // Of a folder.
  std::map<std::string, Node> nodes;
};

// Whether the user has named a file, or we have come across it. Only a named one must be of a known kind.
enum class Named { kNo, kYes };

// Reads a file or a folder. What goes wrong is left in the node that it concerns.
Node read_path(const std::filesystem::path& path, Named named, std::optional<unsigned> capability);

// The names under which saved images keep their manifests and layers.
bool is_image_part(std::string_view path);

// If the files are a saved image, the file system that its layers make; with several, a tree of those.
// Throws image::Malformed.
std::optional<Tree> assemble_image(const Tree& files);

}  // namespace transom::check
