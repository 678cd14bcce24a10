#include "check/survey.h"

#include <algorithm>
#include <deque>

#include "check/libraries.h"
#include "check/resolver.h"
#include "support/text.h"

namespace transom::check {
namespace {

constexpr const char* kTryARun = "`transom run --report FILE` records what a real run uses";

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool uses_cuda(const Binary& binary) {
  const auto is_nvidias = [](const std::string& name) { return role_of(file_name(name)) != Role::kOrdinary; };
  const auto is_api = [](const std::string& name) {
    return family_of(name) == "cuda" || family_of(name) == "cu";
  };
  return binary.has_device_code() || !binary.named_libraries.empty() ||
         std::ranges::any_of(binary.needed, is_nvidias) || std::ranges::any_of(binary.imports, is_api);
}

// It imports a whole API, whichever parts its users call.
bool is_binding(const Binary& binary) {
  constexpr size_t kFewestImports = 20;
  return binary.is_python_module && binary.imports.size() >= kFewestImports;
}

bool is_replaced_function(const std::string& function) {
  return std::ranges::any_of(replacements(),
                             [&](const auto& entry) { return entry.second.functions.contains(function); });
}

// The libraries of ours that the file names, or else any: an object file names none.
std::vector<const Replacement*> suppliers_of(const Binary& binary, std::string_view function,
                                             bool& is_linked) {
  std::vector<const Replacement*> linked;
  std::vector<const Replacement*> all;
  for (const auto& [soname, replacement] : replacements()) {
    if (replacement.family != family_of(function)) continue;
    all.push_back(&replacement);
    const auto is_it = [&](const std::string& name) { return soname_of(file_name(name)) == soname; };
    if (std::ranges::any_of(binary.needed, is_it)) linked.push_back(&replacement);
  }
  is_linked = !linked.empty();
  return is_linked ? linked : all;
}

// A package expects others beside it. So does an image without a C library, which is made to be copied from.
bool stands_alone(const Tree& tree) {
  if (tree.kind != Tree::Kind::kImage) return tree.kind == Tree::Kind::kFolder;
  return std::ranges::any_of(tree.nodes, [](const auto& entry) {
    return entry.first.ends_with("/libc.so.6") || file_name(entry.first).starts_with("ld-musl-");
  });
}

class Surveyor {
 public:
  Surveyor(Resolver& resolver, Survey& survey) : resolver_(resolver), survey_(survey) {}

  void survey_file(const File& file) {
    input_ = file.node;
    if (is_worth_reading(file_name(file.path)) || !file.node->error.empty())
      return follow(file, Severity::kError);
    note_library(survey_.input, file_name(file.path), Severity::kError);
  }

  // Any file of a tree may be run or loaded. NVIDIA's libraries count only where something needs them, unless
  // they are all that there is.
  void survey_tree(const Place& place) {
    std::vector<File> toolkit;
    const bool is_whole = stands_alone(*place.tree);
    const size_t files_before = survey_.files.size();
    for (const auto& [path, node] : place.tree->nodes) {
      const File file{&place, path, &node};
      if (!node.error.empty()) {
        // An image has a whole system in it, and a damaged file there may never be opened.
        note_error(file, place.tree->kind == Tree::Kind::kImage ? Severity::kWarning : Severity::kError);
      } else if (role_of(file_name(path)) != Role::kOrdinary) {
        if (node.link.empty() && !node.is_folder) toolkit.push_back(file);
      } else if (node.binary) {
        // A library may expect its program to have loaded what it needs.
        follow(file, is_whole && node.binary->is_program ? Severity::kError : Severity::kWarning);
      }
    }
    const bool is_alone = survey_.files.size() == files_before;
    for (const File& file : toolkit) {
      if (!file.node->binary) {
        note_library(file.name(), file_name(file.path), is_alone ? Severity::kError : Severity::kWarning);
      } else if (is_alone) {
        follow(file, Severity::kWarning);
      }
    }
  }

 private:
  void add(Severity severity, Kind kind, const std::string& file, std::string message, std::string remedy,
           std::set<std::string> names = {}) {
    survey_.findings.add({severity, kind, std::move(message), std::move(remedy), {file}, std::move(names)});
  }

  std::string name_of(const File& file) const { return file.node == input_ ? survey_.input : file.name(); }

  void note_error(const File& file, Severity severity) {
    add(severity, Kind::kUnreadable, name_of(file), file.node->error,
        "name an intact program, library, PTX, fatbin, folder, package or saved image");
  }

  void follow(const File& root, Severity if_missing) {
    const Closure closure = resolver_.closure_of(root);
    const bool is_cuda = std::ranges::any_of(
        closure.files, [](const File& file) { return file.node->binary && uses_cuda(*file.node->binary); });
    if (!is_cuda && root.place->tree != nullptr && root.place->tree->kind == Tree::Kind::kImage) return;
    for (const auto& [user, library] : closure.missing) {
      add(if_missing, Kind::kMissingLibrary, user == root.name() ? name_of(root) : user,
          text("{} was not found, so it is not checked", library),
          "install it, put its folder on LD_LIBRARY_PATH, or name its package as a further input");
    }
    unsigned capability = 0;
    for (const File& file : closure.files) {
      if (file.node->binary) capability = std::max(capability, file.node->binary->capability);
    }
    for (const File& file : closure.files) {
      if (!file.node->error.empty()) note_error(file, Severity::kError);
      const Binary* binary = file.node->binary.get();
      if (binary == nullptr) continue;
      if (!seen_.insert(binary).second) {
        const auto known = std::ranges::find(survey_.files, file.node->binary, &CudaFile::binary);
        if (known != survey_.files.end()) known->capability = std::max(known->capability, capability);
        continue;
      }
      if (uses_cuda(*binary)) {
        survey_.files.push_back({name_of(file), file.node->binary, capability});
        examine(name_of(file), *binary, closure);
      }
      if (uses_cuda(*binary) || file.node == input_ || !binary->has_sections)
        note_blind_spots(name_of(file), *binary);
    }
  }

  void examine(const std::string& file, const Binary& binary, const Closure& closure) {
    for (const std::string& library : binary.needed) note_library(file, file_name(library), Severity::kError);
    for (const std::string& library : binary.named_libraries) {
      if (role_of(library) != Role::kOtherRelease) note_library(file, library, Severity::kWarning);
    }
    note_static_libraries(file, binary);
    for (const std::string& function : binary.static_calls) check_function(file, binary, function, true);
    for (const std::string& function : binary.imports) {
      check_function(file, binary, function, std::ranges::any_of(closure.files, [&](const File& other) {
                       return other.node->binary && other.node->binary->exports.contains(function);
                     }));
    }
  }

  // These keep their kernels as SASS, and cuFFT hides them. A file that names the library only forwards to
  // it.
  void note_static_libraries(const std::string& file, const Binary& binary) {
    if (!binary.has_device_code()) return;
    for (const std::string_view family : {"cublas", "cufft", "cusolver", "cusparse"}) {
      const auto is_its = [&](const std::string& function) {
        return family_of(function) == family && is_replaced_function(function);
      };
      const auto names_it = [&](const std::string& library) {
        return library.starts_with(text("lib{}", family));
      };
      if (std::ranges::none_of(binary.definitions, is_its) ||
          std::ranges::any_of(binary.named_libraries, names_it))
        continue;
      const std::string preload =
          text("; or, since the file exports its functions, add Transom's {} to LD_PRELOAD",
               join(releases_of(text("lib{}.so", family)), " or "));
      add(Severity::kError, Kind::kUnsupportedLibrary, file,
          text("NVIDIA's lib{} is linked statically, so Transom's does not replace it", family),
          "get a build that uses the shared library" +
              (!binary.is_program && std::ranges::any_of(binary.exports, is_its) ? preload : ""));
    }
  }

  // A warning is for a library that is only named, or only lies there.
  void note_library(const std::string& file, const std::string& library, Severity severity) {
    const char* doubt = severity == Severity::kError ? "" : ", if it is ever loaded";
    const std::string soname = soname_of(library);
    switch (role_of(library)) {
      case Role::kReplaced: survey_.replaced.insert(soname); break;
      case Role::kOtherRelease:
        if (soname.ends_with(".so")) break;
        add(severity, Kind::kUnsupportedLibrary, file,
            text("Transom has {}, but no replacement for {}{}", join(releases_of(library), " and "), soname,
                 doubt),
            "get a build for CUDA 11, 12 or 13");
        break;
      case Role::kUnsupported:
        add(severity, Kind::kUnsupportedLibrary, file,
            text("NVIDIA's {} cannot work on AMD GPUs{}, and Transom has no replacement", soname, doubt),
            "get a build that does without it");
        break;
      case Role::kCompiler:
        add(Severity::kNote, Kind::kUnseen, file,
            "run-time compilation makes kernels that cannot be checked here",
            text("keep NVIDIA's compiler library installed; {}", kTryARun), {soname});
        break;
      default: break;
    }
  }

  void check_function(const std::string& file, const Binary& binary, const std::string& function,
                      bool is_defined_elsewhere) {
    bool is_linked = false;
    for (const Replacement* supplier : suppliers_of(binary, function, is_linked)) {
      const auto found = supplier->functions.find(function);
      if (found == supplier->functions.end()) continue;
      if (found->second.empty()) return;
      return add(is_binding(binary) ? Severity::kWarning : Severity::kError, Kind::kUnsupportedFunction, file,
                 text("a function returns \"not supported\": {}", found->second),
                 text("turn off the feature that calls it, or get a build without it; {}", kTryARun),
                 {function});
    }
    if (!is_linked || is_defined_elsewhere) return;
    add(Severity::kError, Kind::kMissingFunction, file,
        "Transom's libraries do not have a function that is imported",
        "get a build that does not use it, such as one for CUDA 11.8 to 13.0", {function});
  }

  void note_blind_spots(const std::string& file, const Binary& binary) {
    if (binary.is_foreign) {
      add(Severity::kError, Kind::kWrongMachine, file, "the host code is not for x86-64",
          "get a build for x86-64 Linux");
    }
    if (!binary.has_sections) {
      add(Severity::kWarning, Kind::kUnseen, file,
          "with no table of sections, the file shows neither kernels nor imports",
          "check a copy that has not been packed or stripped of it");
    }
    if (binary.uses_dlopen) {
      add(Severity::kNote, Kind::kUnseen, file,
          "what is loaded with dlopen, or looked up by name, is not followed",
          text("name plug-ins as further inputs; {}", kTryARun));
    }
    if (binary.hides_static_calls) {
      add(Severity::kNote, Kind::kUnseen, file,
          "without symbols, the calls into a static cudart cannot be seen", kTryARun);
    }
    const auto loads_code = [](const std::string& name) {
      return name.starts_with("cuModuleLoad") || name.starts_with("cuLinkAdd") ||
             name.find("LibraryLoad") != std::string::npos;
    };
    if (std::ranges::any_of(binary.imports, loads_code) ||
        std::ranges::any_of(binary.static_calls, loads_code)) {
      add(Severity::kNote, Kind::kUnseen, file,
          "kernels that are loaded from files or strings at run time are not seen",
          text("name the PTX or fatbin files as further inputs; {}", kTryARun));
    }
  }

  Resolver& resolver_;
  Survey& survey_;
  const Node* input_ = nullptr;
  std::set<const Binary*> seen_;
};

// The tree in a node, and those inside it.
void gather_places(const Node& node, const std::string& name, std::deque<Place>& places) {
  if (!node.archive) return;
  const char* separator = node.archive->root.empty() ? "!/" : name.ends_with('/') ? "" : "/";
  const Place& place = places.emplace_back(node.archive.get(), name + separator);
  for (const auto& [path, inner] : node.archive->nodes) {
    if (inner.archive) gather_places(inner, place.prefix + path, places);
  }
}

}  // namespace

unsigned Survey::capability() const {
  return files.empty() ? 0 : std::ranges::max_element(files, {}, &CudaFile::capability)->capability;
}

std::vector<Survey> survey(const std::vector<std::string>& inputs, std::optional<unsigned> capability) {
  Resolver resolver(capability);
  std::vector<File> files;
  std::vector<std::deque<Place>> places(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    files.push_back(resolver.on_host(inputs[index], Named::kYes));
    gather_places(*files.back().node, inputs[index], places[index]);
    for (const Place& place : places[index]) resolver.add(place);
  }
  std::vector<Survey> surveys;
  for (size_t index = 0; index < inputs.size(); ++index) {
    Surveyor surveyor(resolver, surveys.emplace_back(inputs[index]));
    if (places[index].empty()) surveyor.survey_file(files[index]);
    for (const Place& place : places[index]) surveyor.survey_tree(place);
  }
  return surveys;
}

}  // namespace transom::check
