#include "check/resolver.h"

#include <glob.h>

#include <set>

#include "check/libraries.h"
#include "support/files.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::check {
namespace {

namespace fs = std::filesystem;

// The folders in a file such as /etc/ld.so.conf.
void read_loader_folders(const fs::path& pattern, int depth, std::vector<std::string>& folders) {
  constexpr std::string_view kInclude = "include ";
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  const std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  for (const std::string& file : files) {
    if (access(file.c_str(), R_OK) != 0) continue;
    for (const std::string& line : split(read_file(file), '\n')) {
      if (line.starts_with('/')) folders.push_back(line.substr(0, line.find_first_of(" \t#")));
      if (line.starts_with(kInclude) && depth > 0)
        read_loader_folders(fs::path(file).parent_path() / line.substr(kInclude.size()), depth - 1, folders);
    }
  }
}

bool is_on_host(const Place& place) {
  return place.tree == nullptr || place.tree->kind == Tree::Kind::kFolder;
}

bool is_compiler(const fs::path& path) { return role_of(path.filename().string()) == Role::kCompiler; }

bool is_image(const Place& place) { return place.tree != nullptr && place.tree->kind == Tree::Kind::kImage; }

std::vector<std::string> folders_in(const std::string& list, const File& owner) {
  const fs::path root = owner.place->tree == nullptr ? "" : owner.place->tree->root;
  std::vector<std::string> folders = split(list, ':');
  for (std::string& folder : folders) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin)) folder.replace(0, origin.size(), (root / owner.path).parent_path());
    }
  }
  return folders;
}

}  // namespace

Resolver::Resolver(std::optional<unsigned> capability)
    : capability_(capability), library_path_(split(environment("LD_LIBRARY_PATH").value_or(""), ':')) {
  read_loader_folders("/etc/ld.so.conf", 4, system_folders_);
  system_folders_.insert(system_folders_.end(), {"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu",
                                                 "/lib64", "/usr/lib64", "/lib", "/usr/lib"});
}

void Resolver::add(const Place& place) {
  for (const auto& [path, node] : place.tree->nodes) {
    if (!node.binary && node.link.empty() && !is_compiler(path)) continue;
    by_name_.emplace(fs::path(path).filename(), std::pair(&place, path));
    if (node.binary && is_on_host(place)) known_.emplace(place.tree->root / path, File{&place, path, &node});
  }
}

File Resolver::on_host(const fs::path& path, Named named) {
  std::error_code error;
  std::string real = fs::canonical(path, error);
  if (error) real = path;
  if (const auto file = known_.find(real); file != known_.end()) return file->second;
  const Node& node = host_nodes_[real] = read_path(real, named, capability_);
  return known_.emplace(real, File{&host_, real, &node}).first->second;
}

// Like the loader, it passes over what is not a library for this machine.
std::optional<File> Resolver::open(const Place& place, const std::string& path) {
  std::optional<File> file;
  std::error_code error;
  if (!is_on_host(place)) {
    const auto found = place.tree->find(path);
    if (found != place.tree->nodes.end()) file = {&place, found->first, &found->second};
  } else if (fs::is_regular_file(path, error)) {
    file = on_host(path, Named::kNo);
  }
  if (!file || !file->node->error.empty() || is_compiler(path)) return file;
  const Binary* binary = file->node->binary.get();
  return binary != nullptr && binary->is_host_code && !binary->is_foreign ? file : std::nullopt;
}

std::optional<File> Resolver::find(const std::string& name, const File& user,
                                   const std::vector<File>& rpath_owners) {
  const Place& home = *user.place;
  if (name.find('/') != std::string::npos) return open(home, folders_in(name, user)[0]);

  std::vector<std::pair<const Place*, std::string>> paths;
  const auto add = [&](const Place& place, const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) paths.emplace_back(&place, fs::path(folder) / name);
  };
  const std::string& runpath = user.node->binary->runpath;
  for (const File& owner : rpath_owners) {
    if (runpath.empty()) add(*owner.place, folders_in(owner.node->binary->rpath, owner));
  }
  if (is_on_host(home)) add(host_, library_path_);
  add(home, folders_in(runpath, user));
  if (is_image(home)) add(home, system_folders_);
  // A start-up script or an installer can put any of the inputs' libraries on the path. An image is alone.
  for (auto [other, end] = by_name_.equal_range(name); other != end; ++other) {
    const auto& [place, path] = other->second;
    if (place == &home || (!is_image(home) && !is_image(*place)))
      paths.emplace_back(place, place->tree->root / path);
  }
  if (!is_image(home)) add(host_, system_folders_);

  for (const auto& [place, path] : paths) {
    if (auto file = open(*place, path)) return file;
  }
  return std::nullopt;
}

Closure Resolver::closure_of(const File& root) {
  Closure closure{{root}};
  std::vector<size_t> loaded_by{0};
  std::set<std::string> names;
  std::set<const Node*> nodes{root.node};
  for (size_t next = 0; next < closure.files.size(); ++next) {
    const File user = closure.files[next];
    if (!user.node->binary) continue;
    // An RPATH, unlike a RUNPATH, also serves the libraries that its owner loads.
    std::vector<File> rpath_owners;
    for (size_t index = next;; index = loaded_by[index]) {
      if (closure.files[index].node->binary->runpath.empty()) rpath_owners.push_back(closure.files[index]);
      if (index == 0) break;
    }
    for (const std::string& name : user.node->binary->needed) {
      const bool is_loaded = is_worth_reading(fs::path(name).filename().string()) || is_compiler(name);
      if (!is_loaded || !names.insert(name).second) continue;
      const std::optional<File> library = find(name, user, rpath_owners);
      if (!library) closure.missing.emplace_back(user.name(), name);
      if (!library || !nodes.insert(library->node).second) continue;
      closure.files.push_back(*library);
      loaded_by.push_back(next);
    }
  }
  return closure;
}

}  // namespace transom::check
