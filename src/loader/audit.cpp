// An LD_AUDIT library, which decides what the loader opens when a program asks for one of NVIDIA's libraries,
// whether by name, through an RPATH or by its full path:
//
//   - A library that has a namesake beside this one is replaced by it.
//   - A library that has a namesake in layers/ is loaded below that layer, as NAME.original.
//
// It runs inside the loader, with no C library, so it neither allocates nor throws.
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string_view>

#include "loader/nvcc.h"
#include "loader/soname.h"
#include "loader/static_tls.h"
#include "support/system_call.h"

namespace {

using Path = std::array<char, PATH_MAX>;
using std::string_view;
using transom::raw_system_call;
using namespace transom::loader;

constexpr string_view kOriginalSuffix = ".original";

// The loader's lock guards these.
Program program;
bool is_starting = true;
Path own_folder;
Path answer;
struct Original {
  std::array<char, NAME_MAX> soname;
  Path path;
};
std::array<Original, 8> originals;

string_view soname_of(string_view file, std::array<char, NAME_MAX>& storage) {
  const auto [stem, ending] = soname_parts(file);
  return join(storage, {stem, ending});
}

bool is_ours(string_view subfolder, string_view soname) {
  return raw_system_call(SYS_access, join(answer, {own_folder.data(), subfolder, soname}), R_OK) == 0;
}

// Follows the links that a path ends in. Returns false if there is no such file.
bool resolve(const char* name, Path& real) {
  if (raw_system_call(SYS_access, name, F_OK) != 0) return false;
  join(real, {name});
  constexpr int kMaxLinks = 40;
  Path target{};
  for (int links = 0; links < kMaxLinks; ++links) {
    const long size = raw_system_call(SYS_readlink, real.data(), target.data(), target.size());
    if (size <= 0) break;
    join(real, {target[0] == '/' ? "" : folder_of(real.data()), {target.data(), size_t(size)}});
  }
  return true;
}

Original& original_for(string_view soname) {
  return *std::find_if(originals.begin(), originals.end() - 1, [&](const Original& original) {
    return original.soname[0] == '\0' || original.soname.data() == soname;
  });
}

[[gnu::constructor]] void start(int /*count*/, char** arguments, char** environment) {
  program = {arguments, environment};
  const string_view auditors = program.value_of("LD_AUDIT");
  const string_view up_to_us = before(auditors, auditors.find("libtransom-loader.so"));
  join(own_folder, {after(up_to_us, up_to_us.rfind(':') + 1)});
  read_static_tls_room(program);
  keep_ptx_in_cubins(program);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) { return version; }

extern "C" [[gnu::visibility("default")]] unsigned la_objopen(link_map* object, Lmid_t space,
                                                              uintptr_t* /*cookie*/) {
  if (is_starting && space == LM_ID_BASE && string_view(object->l_name).find('/') != string_view::npos)
    make_static_tls_room(program, object->l_name);
  return 0;
}

// The first time, all of the program's own libraries are there, and none has been initialised.
extern "C" [[gnu::visibility("default")]] void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
  if (flag == LA_ACT_CONSISTENT) is_starting = false;
}

extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                             unsigned flag) {
  auto* const unchanged = const_cast<char*>(name);
  const string_view path = name;
  const string_view file = file_name(path);
  if (!file.starts_with("libcu") && !file.starts_with("libnv")) return unchanged;
  if (file.ends_with(kOriginalSuffix)) {
    Original& original = original_for(before(file, file.size() - kOriginalSuffix.size()));
    return original.path[0] != '\0' ? original.path.data() : unchanged;
  }

  std::array<char, NAME_MAX> storage{};
  string_view soname = soname_of(file, storage);
  if (file == path) return flag == LA_SER_ORIG && is_ours("", soname) ? answer.data() : unchanged;

  // With the file in hand, a name without a version shows which one is meant.
  Path real{};
  if (!resolve(name, real)) return unchanged;
  if (soname.ends_with(".so")) soname = soname_of(file_name(real.data()), storage);
  if (is_ours("", soname)) return answer.data();
  if (!is_ours("layers/", soname)) return unchanged;
  Original& original = original_for(soname);
  join(original.soname, {soname});
  // The loader files the layer under the path that it was trying, so the original needs another spelling.
  join(original.path, {folder_of(path), "./", file});
  return answer.data();
}
