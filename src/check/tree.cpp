#include "check/tree.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "check/libraries.h"
#include "image/archive.h"
#include "image/image.h"
#include "loader/soname.h"
#include "support/files.h"
#include "support/mapping.h"
#include "support/text.h"

namespace transom::check {
namespace {

namespace fs = std::filesystem;
using image::Archive;

constexpr uint64_t kLargestMember = uint64_t{3} << 30;  // It has to fit in memory.
constexpr uint64_t kLargestManifest = 4 << 20;
constexpr int kMaxLinks = 40;

bool is_manifest(std::string_view path, std::string_view head) {
  const size_t start = head.find_first_not_of(" \t\r\n");
  return is_image_part(path) && start != std::string_view::npos && (head[start] == '{' || head[start] == '[');
}

bool is_wanted_code(std::string_view path, std::string_view head) {
  return looks_like_code(path, head) && is_worth_reading(loader::file_name(path));
}

// Static libraries never run, and often hold NVIDIA's code that nothing uses.
bool is_wanted_archive(std::string_view head) {
  return image::is_archive(head) && !image::is_static_library(head);
}

class Reader {
 public:
  explicit Reader(std::optional<unsigned> capability) : capability_(capability) {}

  Node read_host_path(const fs::path& path, std::string_view name, Named named) const try {
    const fs::file_status status = fs::status(path);
    if (fs::is_directory(status)) return read_folder(path);
    if (fs::exists(status) && !fs::is_regular_file(status))
      return {.error = "it is neither a file nor a folder"};
    return read_host_file(path, name, named);
  } catch (const std::bad_alloc&) {
    return {.error = "there is not enough memory to read it"};
  } catch (const std::runtime_error& error) {
    return {.error = error.what()};
  }

 private:
  Node read_code(std::string_view bytes) const {
    return {.binary = std::make_shared<Binary>(inspect(bytes, capability_))};
  }

  static Node node_of(Tree tree) {
    std::optional<Tree> image = assemble_image(tree);
    return {.archive = std::make_shared<Tree>(std::move(image ? *image : tree))};
  }

  Node read_host_file(const fs::path& path, std::string_view name, Named named) const {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) throw_system_error("cannot open it");
    std::string head(image::kHeadBytes, '\0');
    head.resize(std::max<ssize_t>(pread(file.get(), head.data(), head.size(), 0), 0));
    const auto mapped = [&] { return Mapping(file.get(), status.st_size); };

    if (named == Named::kYes ? image::is_archive(head) : is_wanted_archive(head)) {
      if (const auto archive = Archive::open_file(file.get())) return read_archive(*archive, name);
    } else if (is_wanted_code(name, head)) {
      return read_code(mapped().bytes());
    }
    if (named == Named::kNo) {
      const bool is_kept = is_manifest(name, head) && uint64_t(status.st_size) <= kLargestManifest;
      return {.manifest = is_kept ? std::string(mapped().bytes()) : ""};
    }
    if (head.empty()) return {.error = "the file is empty"};
    if (head.starts_with("#!"))
      return {.error = "it is a script; name the programs, packages or folder that it uses"};
    const Mapping mapping = mapped();
    const auto has = [&](std::string_view word) {
      return mapping.bytes().find(word) != std::string_view::npos;
    };
    const bool is_ptx =
        name.ends_with(".ptx") || (head.find('\0') == std::string::npos && has(".version") && has(".target"));
    if (is_ptx || !image::is_ptx_text(head)) return read_code(mapping.bytes());
    return {.error = "it is not an ELF file, PTX, a fatbin, or a tar, zip or ar archive"};
  }

  Node read_folder(const fs::path& path) const {
    Tree tree{Tree::Kind::kFolder, fs::canonical(path)};
    for (fs::recursive_directory_iterator file(tree.root), end; file != end; ++file) {
      const std::string name = file->path().lexically_relative(tree.root);
      std::error_code error;
      if (file->is_symlink()) {
        const std::string target = fs::canonical(*file, error).lexically_relative(tree.root);
        if (error) continue;
        if (!target.starts_with("../")) {
          tree.nodes[name].link = "/" + target;
          continue;
        }
      }
      if (file->is_regular_file(error)) tree.nodes[name] = read_host_path(*file, name, Named::kNo);
      if (file->is_directory(error) && access(file->path().c_str(), R_OK | X_OK) != 0) {
        tree.nodes[name].error = "no permission to read this folder";
        file.disable_recursion_pending();
      }
    }
    return node_of(std::move(tree));
  }

  Node read_member(Archive& archive, const std::string& path, bool is_in_layer) const try {
    if (is_wanted_code(path, archive.head())) {
      if (const auto bytes = archive.read(kLargestMember)) return read_code(*bytes);
      throw image::PastLimit(text("{} has more than {} GiB; unpack the archive, and check the folder", path,
                                  kLargestMember >> 30));
    }
    // What is packed inside an image does not run there.
    if (is_in_layer) return {};
    if (is_manifest(path, archive.head())) return {.manifest = archive.read(kLargestManifest).value_or("")};
    const auto inner = is_wanted_archive(archive.head()) ? archive.open_member() : nullptr;
    return inner ? read_archive(*inner, path) : Node{};
  } catch (const image::Malformed& error) {
    return {.error = error.what()};
  }

  Node read_archive(Archive& archive, std::string_view name) const {
    using Kind = Archive::Member::Kind;
    Tree tree;
    while (const auto member = archive.next()) {
      Node node{.is_folder = member->kind == Kind::kFolder};
      if (member->kind == Kind::kFile) node = read_member(archive, member->path, is_image_part(name));
      if (member->kind == Kind::kSymbolicLink) node.link = member->target;
      if (member->kind == Kind::kHardLink) node.link = "/" + member->target;
      // A hard link's file outlives its first name, which a later layer may remove.
      if (member->kind == Kind::kHardLink && tree.nodes.contains(member->target) &&
          tree.nodes[member->target].binary) {
        node = tree.nodes[member->target];
      }
      tree.nodes[member->path] = std::move(node);
    }
    return node_of(std::move(tree));
  }

  std::optional<unsigned> capability_;
};

}  // namespace

std::map<std::string, Node>::const_iterator Tree::find(std::string_view path) const {
  std::vector<std::string> pending;
  const auto push = [&](std::string_view parts) {
    const std::vector<std::string> names = split(parts, '/');
    pending.insert(pending.end(), names.rbegin(), names.rend());
  };
  push(path);
  std::string reached;
  for (int links = 0; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name.empty() || name == ".") continue;
    if (name == "..") {
      const size_t slash = reached.rfind('/');
      reached.resize(slash == std::string::npos ? 0 : slash);
      continue;
    }
    std::string next = reached.empty() ? name : text("{}/{}", reached, name);
    const auto node = nodes.find(next);
    if (node == nodes.end() || node->second.link.empty()) {
      reached = std::move(next);
      continue;
    }
    if (++links > kMaxLinks) return nodes.end();
    if (node->second.link.starts_with('/')) reached.clear();
    push(node->second.link);
  }
  return nodes.find(reached);
}

Node read_path(const fs::path& path, Named named, std::optional<unsigned> capability) {
  return Reader(capability).read_host_path(path, path.filename().string(), named);
}

}  // namespace transom::check
