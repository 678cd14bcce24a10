// Finds the libraries that a file needs, as the loader would.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/tree.h"

namespace transom::check {

// A tree as the user knows it.
struct Place {
  const Tree* tree = nullptr;  // Null for the rest of this machine.
  std::string prefix;          // Of its files' names in a report.
};

struct File {
  const Place* place;
  std::string path;  // In the tree.
  const Node* node;

  std::string name() const { return place->prefix + path; }
};

// A file and all that it loads at its start. Libraries that Transom replaces or refuses are left out.
struct Closure {
  std::vector<File> files;
  std::vector<std::pair<std::string, std::string>> missing;  // A file's name, and what it needs.
};

class Resolver {
 public:
  explicit Resolver(std::optional<unsigned> capability);

  // Makes a tree's libraries known. The place must outlive the resolver.
  void add(const Place& place);
  File on_host(const std::filesystem::path& path, Named named);
  Closure closure_of(const File& root);

 private:
  std::optional<File> open(const Place& place, const std::string& path);
  std::optional<File> find(const std::string& name, const File& user, const std::vector<File>& rpath_owners);

  std::optional<unsigned> capability_;
  Place host_;
  std::vector<std::string> library_path_;
  std::vector<std::string> system_folders_;
  std::map<std::string, Node> host_nodes_;
  std::map<std::string, File> known_;  // By their real paths on this machine.
  std::multimap<std::string, std::pair<const Place*, std::string>> by_name_;
};

}  // namespace transom::check
